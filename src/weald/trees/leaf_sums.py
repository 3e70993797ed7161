"""Sums of leaves that come out the same in any order, so that machines can add them up pairwise.

Each value is scaled to under 2 and cut into a multiple of 2**-32 and a multiple of 2**-65. Up to a million
of either add without rounding. What the cut drops is under 2**-65 of the largest target.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.core.kernels import kernel
from weald.core.spans import after, flat
from weald.core.target import Target
from weald.trees.ensemble import TreeEnsemble
from weald.trees.forest import Forest

# Adding one of these, and taking it away again, rounds to its last bit.
_COARSE, _FINE = 1.5 * 2.0**20, 1.5 * 2.0**-13


@dataclass(frozen=True, eq=False)
class LeafSums:
    totals: Floats  # (rows, outputs, 2): the coarse parts and the fine ones
    counts: Ints
    scale: float  # a power of two, which changes no digit

    @classmethod
    def empty(cls, target: Target) -> Self:
        n_rows, largest = len(target.values), 0.5 if target.n_classes else float(np.abs(target.values).max())
        scale = math.ldexp(1.0, -min(max(math.frexp(largest)[1], -1022), 1023))
        return cls(np.zeros((n_rows, target.n_outputs, 2)), np.zeros(n_rows, np.int32), scale)

    def add(self, forest: Forest, rows: Ints, found: Ints) -> None:
        """Add the leaf of one tree that was `found` for each of the `rows`."""
        _add(forest.leaves, forest.values, found, rows, self.scale, self.totals, self.counts)

    def __add__(self, other: Self) -> Self:
        return type(self)(self.totals + other.totals, self.counts + other.counts, self.scale)

    def predictions(self, ensemble: TreeEnsemble) -> Floats:
        """(rows, outputs), with each row's leaves standing for all the trees; NaN if it has none."""
        means: Floats = self.totals[..., 0] + self.totals[..., 1]
        means /= np.where(self.counts > 0, self.counts, np.nan)[:, None]
        means /= self.scale
        return ensemble.rule_for_means.apply(means)


@kernel
def _add(
    leaves: Array, values: Array, found: Array, rows: Array, scale: float, totals: Array, counts: Array
) -> None:
    width, n_outputs = values.shape[1], totals.shape[1]
    leaves, values, found, rows, totals = flat(leaves), flat(values), flat(found), flat(rows), flat(totals)
    for i in range(len(rows)):
        leaf, total = leaves[found[i]], after(totals, rows[i] * 2 * n_outputs)
        counts[rows[i]] += 1
        if leaf < 0:
            total[2 * ~leaf] += 1.0
        else:
            for output in range(n_outputs):
                value = values[leaf * width + output] * scale
                coarse = (value + _COARSE) - _COARSE
                total[2 * output] += coarse
                total[2 * output + 1] += ((value - coarse) + _FINE) - _FINE
