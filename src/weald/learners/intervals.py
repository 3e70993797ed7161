"""Prediction intervals: a forest's own quantiles, moved in or out until held-out rows fit them.

This is conformalised quantile regression (Romano et al., 2019), with out-of-bag rows as the held-out ones.
"""

import numpy as np

from weald.core.arrays import Floats
from weald.core.tasks import Executor
from weald.forest.matrix import FeatureMatrix
from weald.forest.model import Forest
from weald.forest.out_of_bag import out_of_bag_leaves
from weald.forest.training import Trainer

COVERAGES = np.array(
    [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99, 0.995, 0.999, 1.0]
)
_ENOUGH_ROWS = 5000


def forest_margins(forest: Forest, matrix: FeatureMatrix, trainer: Trainer, executor: Executor) -> Floats:
    """For each of COVERAGES, how far beyond the forest's quantiles the interval must reach."""
    chosen = np.random.default_rng(trainer.seed).permutation(matrix.n_rows)[:_ENOUGH_ROWS]
    places = np.full(matrix.n_rows, len(chosen))  # the rows that were not chosen share a spare place
    places[chosen] = np.arange(len(chosen))
    draws = np.full((len(chosen) + 1, forest.n_trees), np.nan)
    for tree, (rows, leaves) in enumerate(out_of_bag_leaves(forest, matrix, trainer, executor)):
        draws[places[rows], tree] = forest.values[forest.leaves[leaves[0]], 1]
    return margins(draws[:-1], trainer.target.values[chosen])


def margins(draws: Floats, truth: Floats) -> Floats:
    """As `forest_margins`, from held-out `draws` (rows, any number) with NaN where there is none."""
    counts = (~np.isnan(draws)).sum(axis=1)
    draws, truth, counts = np.sort(draws[counts > 0], axis=1), truth[counts > 0], counts[counts > 0]
    if not len(truth):
        return np.zeros(len(COVERAGES))
    result = []
    for coverage in COVERAGES:
        lower, upper = (_quantile(draws, counts, (1 + sign * coverage) / 2) for sign in (-1, 1))
        misses = np.maximum(lower - truth, truth - upper)
        result.append(np.quantile(misses, coverage, method="weibull"))
    return np.array(result)


def _quantile(ordered: Floats, counts: Floats, level: float) -> Floats:
    """NumPy's "weibull" quantile of the first `counts` entries of each row; nanquantile loops in Python."""
    place, rows = np.clip(level * (counts + 1) - 1, 0, counts - 1), np.arange(len(ordered))
    below, above = (
        ordered[rows, np.floor(place).astype(np.intp)],
        ordered[rows, np.ceil(place).astype(np.intp)],
    )
    return np.asarray(below + (above - below) * (place % 1))
