"""The target as the tests see it, and how much evidence its rows amount to."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.target import Target

MOST_BINS = 32


def usual_bins(n_rows: int) -> int:
    """The cube root, which balances the detail of a histogram against its noise."""
    return int(np.clip(np.cbrt(n_rows + 0.5), 3, MOST_BINS))


@dataclass(frozen=True, eq=False)
class WeightedTarget:
    """Rows with weights that sum to 1. A numeric target also has classes: bins of about equal size."""

    classes: Ints  # from 0, with no number unused
    weights: Floats
    contrasts: Floats  # (rows, k) with mean 0: the standardised number, or a scaled flag for each class
    freedom: int  # the dimensions that the contrasts span
    repetition: float = 1.0  # how many rows it takes to say as much as one independent row

    @classmethod
    def of(cls, target: Target) -> Self:
        """Every row of `target` must have some weight."""
        weights = target.relative_weights / target.relative_weights.sum()
        values = target.values if target.n_classes else _quantile_bins(target.values)
        classes = np.unique(values, return_inverse=True)[1]
        if target.n_classes:
            shares = np.bincount(classes, weights)
            contrasts = ((classes[:, None] == np.arange(len(shares))) - shares) / np.sqrt(shares)
            freedom = len(shares) - 1
        else:
            freedom = int(classes.any())
            centred = target.standardised - weights @ target.standardised
            contrasts = freedom * centred[:, None] / (np.sqrt(weights @ centred**2) or 1.0)
        return cls(classes, weights, contrasts, freedom, _repetition(contrasts, weights, target.groups))

    @property
    def shares(self) -> Floats:
        return np.bincount(self.classes, self.weights).astype(np.float64)

    @property
    def size(self) -> float:
        """The number of independent, equally weighted rows that would say as much."""
        return max(float(1 / (self.weights @ self.weights) / self.repetition), 1.0)


def _quantile_bins(values: Floats) -> Ints:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(counts) <= (n_bins := usual_bins(len(values))):
        return places
    middles = (np.cumsum(counts) - counts / 2) / len(values)
    return np.asarray((middles * n_bins).astype(np.intp)[places])


def _repetition(contrasts: Floats, weights: Floats, groups: Ints | None) -> float:
    """The design effect for a column that is constant within each group, which is the worst case."""
    if groups is None:
        return 1.0
    terms = contrasts * weights[:, None]
    together = sum(float((np.bincount(groups, term) ** 2).sum()) for term in terms.T)
    return max(together / (float((terms**2).sum()) or 1.0), 1.0)
