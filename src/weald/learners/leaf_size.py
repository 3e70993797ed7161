"""Choosing a forest's leaf size by out-of-bag score."""

import math
from dataclasses import replace

import numpy as np

from weald.core.matrix import FeatureMatrix
from weald.core.progress import Progress, portion
from weald.core.tasks import Executor
from weald.trees.ensemble import TreeEnsemble
from weald.trees.forest import Forest
from weald.trees.out_of_bag import out_of_bag_predictions
from weald.trees.settings import TreeSettings
from weald.trees.training import ForestTrainer

LEAF_SIZES = (1, 3, 10, 30, 100, 300)
_PILOT_TREES = 60


def choose_leaf_size(
    trainer: ForestTrainer,
    matrix: FeatureMatrix,
    settings: TreeSettings,
    n_trees: int,
    executor: Executor,
    progress: Progress,
) -> tuple[TreeSettings, Forest]:
    """Try larger leaves while they help. Returns the best settings and the first trees grown with them."""
    sizes = [size for size in LEAF_SIZES if size == 1 or 10 * size <= matrix.n_rows]
    best: tuple[float, TreeSettings, Forest] | None = None
    for k, size in enumerate(sizes):
        trial = replace(settings, min_rows_in_leaf=size)
        step = portion(progress, k / len(sizes), (k + 1) / len(sizes))
        pilot = trainer.grow_forest(trial, range(min(n_trees, _PILOT_TREES)), executor, step)
        loss = _loss_at_full_size(pilot, matrix, trainer, n_trees, executor)
        if best and not loss < best[0]:
            break
        best = loss, trial, pilot
    assert best is not None
    return best[1:]


def _loss_at_full_size(
    pilot: Forest, matrix: FeatureMatrix, trainer: ForestTrainer, n_trees: int, executor: Executor
) -> float:
    """The squared error (for classes, the Brier score) to expect from `n_trees` such trees.

    A row's out-of-bag prediction averages few trees, and their noise would count against small leaves.
    The noises of two halves of the pilot are independent, so they cancel in the product of their errors.
    """
    target, half = trainer.target, pilot.n_trees // 2
    halves = range(half), range(half, pilot.n_trees)
    truth = (
        target.values[:, None] == np.arange(target.n_classes)
        if target.n_classes
        else target.standardised[:, None]
    )
    first, second = (
        target.standardise(
            out_of_bag_predictions(TreeEnsemble.mean_of(pilot), matrix, trainer, executor, trees)
        )
        - truth
        for trees in halves
    )
    noise_of_one_tree = (first - second) ** 2 / 2 * max(half / math.e, 1)
    losses = (first * second + noise_of_one_tree / n_trees).sum(axis=1)
    known = ~np.isnan(losses)
    return (
        float(np.average(losses[known], weights=target.relative_weights[known])) if known.any() else math.inf
    )
