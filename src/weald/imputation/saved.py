"""Arrays from a model file, which may hold anything at all."""

from collections.abc import Mapping

import numpy as np

from weald.core.arrays import Array
from weald.core.errors import CorruptModelError


def checked(
    arrays: Mapping[str, Array], name: str, kinds: str, *shape: int | None, gaps: bool = False
) -> Array:
    """The array `name`, if it is finite, of one of NumPy's `kinds`, and of this shape. None is any length."""
    array = arrays.get(name, np.empty((), object))
    require(array.dtype.kind in kinds and array.ndim == len(shape), name)
    require(all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)), name)
    require(not np.isinf(array).any() and (gaps or not np.isnan(array).any()), name)
    return array


def require(holds: object, name: str) -> None:
    if not holds:
        raise CorruptModelError(f"its array '{name}' for missing inputs is absent or does not fit the others")
