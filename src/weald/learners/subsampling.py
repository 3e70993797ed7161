"""Spending no more rows on a job than it needs."""

import numpy as np

from weald.core.arrays import Ints
from weald.core.target import Target
from weald.evaluation.folds import Fold, folds_for

_ENOUGH_OF_A_CLASS = 100


def sample_of_rows(target: Target, most: int, seed: int) -> Ints:
    """At most `most` rows that have a weight, at random and in the table's order."""
    rows = np.flatnonzero(target.row_weights())
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, most, replace=False))


def enough_folds(target: Target, count: int, n_tested: int, seed: int) -> list[Fold]:
    """As many of `count` folds as it takes to test `n_tested` rows, and a fair number of each class."""
    n_rows, folds = len(target.values), folds_for(target, count, seed)
    if target.n_classes:
        counts = np.bincount(target.values)
        n_tested = max(n_tested, _ENOUGH_OF_A_CLASS * n_rows // int(counts[counts > 0].min()))
    # In folds by time, the last learn from the most rows, as the final model will.
    folds = [fold for fold in reversed(folds) if len(fold.train) and len(fold.test)]
    tested = np.cumsum([len(fold.test) for fold in folds])
    return folds[: int(tested.searchsorted(n_tested)) + 1]
