"""Every walker gives `link(base + total / divisor)`, for a rule that is no average."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.trees import reference
from weald.trees.contributions import base_rate, contributions, node_values
from weald.trees.cover import count_leaves
from weald.trees.marginalisation import MarginalForest, average_branches
from weald.trees.out_of_bag import out_of_bag_predictions
from weald.trees.prediction import predict
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer

N_TREES = 5
pytestmark = pytest.mark.parametrize(("n_classes", "link"), [(0, "identity"), (3, "softmax")])


@cache
def grown(n_classes, link):
    matrix, target = reference.random_table(0, n_classes, n_rows=60, weighted=False)
    trainer = ForestTrainer.prepare(matrix, target, Bagging(), seed=1)
    forest = trainer.grow_forest(TreeSettings(4, min_rows_in_leaf=3), range(N_TREES))
    cover = count_leaves(forest, matrix, np.ones(matrix.n_rows))
    return reference.with_odd_rule(forest, link, cover), matrix, trainer


def test_prediction(n_classes, link):
    ensemble, matrix, _ = grown(n_classes, link)
    assert_allclose(predict(ensemble, matrix), reference.outputs(ensemble, matrix), rtol=1e-12)


def test_out_of_bag_trees_stand_for_all_the_trees(n_classes, link):
    ensemble, matrix, trainer = grown(n_classes, link)
    unseen = np.transpose([trainer.times_drawn(tree) == 0 for tree in range(N_TREES)])
    expected = np.full((matrix.n_rows, ensemble.forest.n_outputs), np.nan)
    for at in np.flatnonzero(unseen.any(axis=1)):
        trees = np.flatnonzero(unseen[at])
        leaves = [reference.tree_output(ensemble.forest, tree, matrix.values[at]) for tree in trees]
        expected[at] = reference.by_rule(ensemble.rule, N_TREES * np.mean(leaves, axis=0))
    assert_allclose(out_of_bag_predictions(ensemble, matrix, trainer), expected, rtol=1e-12)


def test_marginalising_a_blank_row_averages_the_training_rows_before_the_link(n_classes, link):
    ensemble, matrix, _ = grown(n_classes, link)
    forest, blank = ensemble.forest, np.full((1, len(ensemble.forest.used_features)), np.nan)
    leaves = np.array(
        [[reference.tree_output(forest, tree, row) for row in matrix.values] for tree in range(N_TREES)]
    )
    unit = 1.0 if n_classes else 4.0
    [outputs], [variance] = average_branches(MarginalForest.of(ensemble, 0.0), blank, np.isnan(blank), unit)
    assert_allclose(outputs, reference.by_rule(ensemble.rule, leaves.mean(axis=1).sum(axis=0)))
    alone = N_TREES * leaves / ensemble.rule.divisor / unit
    assert_allclose(variance, alone.var(axis=1).sum(axis=1).mean(), rtol=1e-6)


def test_contributions_add_up_before_the_link(n_classes, link):
    ensemble, matrix, _ = grown(n_classes, link)
    trees, output = MarginalForest.of(ensemble), ensemble.forest.n_outputs - 1
    raw = reference.outputs(reference.with_odd_rule(ensemble.forest, "identity"), matrix)[:, output]
    values, cells = node_values(trees, output), matrix.values[:, ensemble.forest.used_features]
    effects = contributions(trees, values, cells, np.zeros(cells.shape, bool))
    assert_allclose(base_rate(trees, values, output), raw.mean())
    assert_allclose(effects.sum(axis=1), raw - raw.mean(), atol=1e-9)
