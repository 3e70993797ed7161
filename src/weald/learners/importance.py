"""How much a learner that has no splits leans on each feature."""

from collections.abc import Callable

import numpy as np

from weald.core.arrays import Array, Floats
from weald.core.matrix import FeatureMatrix
from weald.learners.standardisation import Coded, Standardiser, variances

_MOST_ROWS, _FEWEST_ROWS = 500, 40
_MOST_FEATURES = 1_000
_MOST_WORK = 3e10  # multiplications: a few seconds


def as_shares(amounts: Array) -> Floats:
    total = amounts.sum()
    return amounts / total if total > 0 else np.zeros(len(amounts))


def of_coefficients(standardiser: Standardiser, coded: Coded, coefficients: Floats) -> Floats:
    """By the standard deviation of each feature's term in the sum."""
    terms = np.bincount(
        standardiser.sources, variances(coded) * (coefficients**2).sum(axis=1), len(standardiser.levels)
    )
    return as_shares(np.sqrt(terms))


def by_shuffling(
    predict: Callable[[FeatureMatrix], Floats], matrix: FeatureMatrix, work_a_row: float, seed: int
) -> Floats | None:
    """By the mean squared change in the predictions when a feature is shuffled among some of the rows.

    `work_a_row` is about how many multiplications one prediction takes. None if it would take too long.
    """
    n_rows = min(_MOST_ROWS, int(_MOST_WORK / max(work_a_row * matrix.n_features, 1)))
    if n_rows < _FEWEST_ROWS or matrix.n_features > _MOST_FEATURES:
        return None
    rows = matrix.take(np.random.default_rng(seed).permutation(matrix.n_rows)[:n_rows])
    values = rows.values.toarray() if rows.is_sparse else rows.values
    usual, changes = predict(FeatureMatrix(values, matrix.levels)), np.zeros(matrix.n_features)
    size = float(np.abs(usual).max()) or 1.0  # keeps the squares finite
    for feature in range(matrix.n_features):
        shuffled = values.copy()
        shuffled[:, feature] = np.roll(values[:, feature], 1)  # the rows are in random order
        changes[feature] = (((predict(FeatureMatrix(shuffled, matrix.levels)) - usual) / size) ** 2).sum()
    return as_shares(changes)
