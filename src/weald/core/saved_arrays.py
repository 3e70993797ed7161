"""Arrays from a model file, which may hold anything at all. Kernels do not check their indices."""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np

from weald.core.arrays import Array
from weald.core.errors import CorruptModelError


def checked_array(
    arrays: Mapping[str, Array],
    name: str,
    shape: tuple[int | None, ...],
    kinds: str = "f",
    *,
    least: float = -math.inf,
    below: float = math.inf,
    finite: bool | Literal["allow-nan"] = True,
) -> Array:
    """The array `name`, if it has that shape and one of NumPy's `kinds`. None is any length."""
    array = arrays.get(name, np.empty((), object))
    require(array.dtype.kind in kinds and (array.dtype.kind != "f" or array.itemsize in (4, 8)), name)
    require(array.ndim == len(shape), name)
    require(all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)), name)
    values = array[~np.isnan(array)] if finite == "allow-nan" else array
    if finite and values.size:
        low, high = values.min().item(), values.max().item()
        require(math.isfinite(low) and least <= low and high < below, name)
    return array


def require(holds: object, name: str) -> None:
    if not holds:
        raise CorruptModelError(f"its array '{name}' is missing or does not fit the others")
