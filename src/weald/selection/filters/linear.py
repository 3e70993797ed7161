"""How much of the target a straight line through one feature explains. A category gets a mean for each level.

A missing number counts as the column's mean, so a column that is mostly missing cannot score by luck.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import fdtrc

from weald.core.arrays import Floats
from weald.core.matrix import FeatureMatrix, InfiniteValueError
from weald.core.tasks import INLINE, Executor, spans
from weald.selection.filters.ranks import dense_ranks, sparse_ranks
from weald.selection.filters.weighted_target import WeightedTarget

_CELLS_IN_TASK = 1 << 18
_ROUNDING = 1e-26  # a constant's variance, once its largest value has been scaled to 1


@dataclass(frozen=True, eq=False)
class LinearFits:
    """One figure for each feature. With several classes the test is Pillai's, which for a number is ANOVA."""

    r_squared: Floats  # for a category, less what its number of levels explains by chance
    f: Floats
    p_values: Floats


def fit_lines(
    matrix: FeatureMatrix, sample: WeightedTarget, executor: Executor = INLINE, *, ranked: bool = False
) -> LinearFits:
    explained = (correlations(matrix, sample.contrasts, sample.weights, executor, ranked=ranked) ** 2).sum(
        axis=1
    )
    freedom = np.ones(matrix.n_features)
    for feature in np.flatnonzero(matrix.levels):
        levels = matrix.values[:, [feature]]
        explained[feature], freedom[feature] = _of_category(
            (levels.toarray() if matrix.is_sparse else levels)[:, 0], sample
        )
    return _tested(explained, freedom, sample)


def correlations(
    matrix: FeatureMatrix,
    contrasts: Floats,
    weights: Floats,
    executor: Executor = INLINE,
    *,
    ranked: bool = False,
) -> Floats:
    """(features, contrasts): each standardised feature's covariance with each centred contrast."""
    weighted = contrasts * weights[:, None]
    if matrix.is_sparse:
        return _of_sparse(matrix.values, weighted, weights, ranked)
    parts = spans(matrix.n_features, 1 + matrix.values.size // _CELLS_IN_TASK)
    return np.concatenate(
        list(executor.map(partial(_of_dense, matrix.values, weighted, weights, ranked), parts))
    )


def _tested(explained: Floats, freedom: Floats, sample: WeightedTarget) -> LinearFits:
    shared, spare = np.minimum(freedom, sample.freedom), sample.size - 1 - np.maximum(freedom, sample.freedom)
    testable = (shared > 0) & (spare > 1e-6)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.minimum(explained / shared, 1)
        above, below = freedom * sample.freedom, shared * spare
        f = np.where(testable, share / above / ((1 - share) / below), 0)
        adjusted = np.where(freedom > 1, 1 - (1 - share) * (sample.size - 1) / spare, share)
    r_squared = np.where(testable, np.maximum(adjusted, 0), 0)
    return LinearFits(r_squared, f, np.where(testable, fdtrc(above, below, f), 1))


def _of_dense(values: Any, weighted: Floats, weights: Floats, ranked: bool, features: range) -> Floats:
    block = np.array(values[:, features.start : features.stop], np.float64)
    largest = _checked(np.fmax.reduce(np.abs(block), axis=0, initial=0), features.start)
    block = dense_ranks(block) if ranked else np.divide(block, largest, out=block)
    missing = np.isnan(block)
    block[missing] = 0
    block -= weights @ block / (np.maximum(weights @ ~missing, 1e-300) if missing.any() else 1)
    block[missing] = 0
    products = block.T @ weighted
    return _standardised(products, weights @ np.square(block, out=block))


def _of_sparse(values: Any, weighted: Floats, row_weights: Floats, ranked: bool) -> Floats:
    columns = sparse.csc_array(values, dtype=np.float64, copy=True)
    columns.sum_duplicates()
    n_rows, n_features = columns.shape
    owners = np.repeat(np.arange(n_features), np.diff(columns.indptr))
    total = partial(np.bincount, owners, minlength=n_features)
    largest, missing, weights = np.zeros(n_features), np.isnan(columns.data), row_weights[columns.indices]
    np.fmax.at(largest, owners, np.abs(columns.data))
    largest = _checked(largest, 0)
    data = sparse_ranks(columns, owners) if ranked else columns.data / largest[owners]
    means = total(np.where(missing, 0, data) * weights) / np.maximum(1 - total(missing * weights), 1e-300)
    columns.data = np.where(missing, means[owners], data)
    zeros = np.where(np.diff(columns.indptr) < n_rows, 1 - total(weights), 0)
    variances = total(weights * (columns.data - means[owners]) ** 2) + zeros * means**2
    return _standardised(columns.T @ weighted, variances)


def _checked(largest: Floats, first_feature: int) -> Floats:
    """What to divide each feature by, so that its squares neither overflow nor vanish."""
    if np.isinf(largest).any():
        raise InfiniteValueError(first_feature + int(largest.argmax()))
    return np.where(largest > 0, largest, 1)


def _standardised(products: Floats, variances: Floats) -> Floats:
    return np.asarray(products / np.sqrt(np.where(variances > _ROUNDING, variances, np.inf))[:, None])


def _of_category(levels: Floats, sample: WeightedTarget) -> tuple[float, int]:
    places = np.unique(levels, return_inverse=True)[1]  # missing values make one level
    shares = np.bincount(places, sample.weights)
    sums = np.array([np.bincount(places, sample.weights * contrast) for contrast in sample.contrasts.T])
    return float((sums**2 / shares).sum()), len(shares) - 1
