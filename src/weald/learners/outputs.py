"""A target as the numbers that a linear model or a network aims at, and their outputs as predictions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from weald.core.arrays import Array, Floats, Ints
from weald.core.errors import CorruptModelError
from weald.core.saved_arrays import checked_array
from weald.core.target import Target
from weald.learners.base import Arrays


def average(target: Target) -> Floats:
    """The share of each class, or the mean."""
    shares = target.relative_weights / target.relative_weights.sum()
    if target.n_classes:
        totals = np.bincount(target.values, shares, target.n_classes)
        return np.asarray(totals / totals.sum())
    return np.array([shares @ target.values])


def unit_weights(target: Target) -> Floats:
    """Weights that average 1, so that their unit does not change the strength of a penalty."""
    return np.asarray(target.relative_weights / target.relative_weights.mean())


def spread_over(n_rows: int, rows: Ints, predictions: Floats) -> Floats:
    """`predictions` at `rows`, and NaN at the others."""
    spread = np.full((n_rows, predictions.shape[1]), np.nan)
    spread[rows] = predictions
    return spread


@dataclass(frozen=True, eq=False)
class OutputEncoding:
    """One output for each class that has rows, or one for a number's standard score."""

    n_classes: int
    present: Ints  # the classes that have rows
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def of(cls, target: Target) -> Self:
        if target.n_classes:
            return cls(target.n_classes, np.flatnonzero(np.bincount(target.values)))
        mean = float(average(target)[0])
        size = float(np.abs(target.values - mean).max()) or 1.0  # keeps the squares finite
        variance = np.average(((target.values - mean) / size) ** 2, weights=target.relative_weights)
        return cls(0, np.zeros(1, np.intp), mean, size * float(np.sqrt(variance)) or 1.0)

    @property
    def width(self) -> int:
        return len(self.present)

    def targets(self, target: Target) -> Array:
        """Each row's output number, or its standard score."""
        if self.n_classes:
            return self.present.searchsorted(target.values)
        return np.asarray((target.values - self.mean) / self.deviation)

    def predictions(self, scores: Floats) -> Floats:
        if not self.n_classes:
            return self.mean + self.deviation * scores
        shares = np.zeros((len(scores), self.n_classes))
        shares[:, self.present] = softmax(scores, axis=1)
        return shares

    def to_arrays(self) -> dict[str, Array]:
        has_rows = np.isin(np.arange(self.n_classes), self.present).astype(np.int8)
        return {"class_has_rows": has_rows, "target_scale": np.array([self.mean, self.deviation])}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        has_rows = checked_array(arrays, "class_has_rows", (None,), "i", least=0, below=2)
        if len(has_rows) and not has_rows.any():
            raise CorruptModelError("its learner knows no class")
        present = np.flatnonzero(has_rows) if len(has_rows) else np.zeros(1, np.intp)
        return cls(len(has_rows), present, *checked_array(arrays, "target_scale", (2,)).tolist())
