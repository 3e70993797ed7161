"""What fitted learners have in common, and how their parts go into a model file and come back checked."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from weald.core.arrays import Array, Floats
from weald.core.errors import CorruptModelError
from weald.learners.protocol import Fitted

Settings: TypeAlias = Mapping[str, Any]
Arrays: TypeAlias = Mapping[str, Array]
Archive: TypeAlias = tuple[dict[str, Any], dict[str, Array]]


@dataclass(frozen=True, eq=False, kw_only=True)
class BaseFitted:
    """The parts of `Fitted` that do not depend on the learner."""

    importances: Floats | None = None
    out_of_bag: Floats | None = None  # not saved
    cautions: tuple[str, ...] = ()

    @property
    def stored_rows(self) -> int:
        return 0

    def _archive(self, settings: Settings, arrays: Arrays) -> Archive:
        importances = {} if self.importances is None else {"importances": self.importances}
        return {**settings, "cautions": list(self.cautions)}, {**arrays, **importances}


def inner_text(fitted: Fitted) -> str:
    """Its description, to follow other words."""
    text = fitted.describe()
    return text[0].lower() + text[1:]


def under(prefix: str, arrays: Arrays) -> dict[str, Array]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Arrays) -> dict[str, Array]:
    """The inverse of `under`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


def checked_array(
    arrays: Arrays,
    name: str,
    shape: tuple[int | None, ...],
    *,
    whole: bool = False,
    least: float = -math.inf,
    below: float = math.inf,
) -> Array:
    """A finite array of that shape, in which None is any length."""
    array = arrays.get(name, np.empty(()))
    if not (
        array.ndim == len(shape)
        and all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True))
        and (array.dtype.kind == "i" if whole else array.dtype in (np.float32, np.float64))
        and (np.isfinite(array) & (array >= least) & (array < below)).all()
    ):
        raise CorruptModelError(f"its learner's array '{name}' is missing or does not fit the others")
    return array
