from functools import cache

import numpy as np
import pytest

from tests.trees import reference
from weald.core.matrix import FeatureMatrix
from weald.core.tasks import Threads
from weald.trees import prediction
from weald.trees.ensemble import TreeEnsemble
from weald.trees.importance import permutation_importances
from weald.trees.out_of_bag import out_of_bag_predictions
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer

N_TREES = 9


@cache
def trained(n_classes):
    matrix, target = reference.random_table(0, n_classes)
    trainer = ForestTrainer.prepare(matrix, target, Bagging(), seed=1)
    return trainer.grow_forest(TreeSettings(4, min_rows_in_leaf=2), range(N_TREES)), matrix, trainer


def new_rows(n_rows):
    matrix = reference.random_table(1, 2, n_rows=n_rows)[0]
    matrix.values[::7, -1], matrix.values[1::7, -2], matrix.values[2::7, 5] = (
        3,
        -1,
        np.nan,
    )  # none seen in training
    return matrix


def slow_outputs(forest, X):
    return np.array(
        [[reference.tree_output(forest, tree, row) for tree in range(forest.n_trees)] for row in X]
    )


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("convert", [lambda matrix: matrix, reference.as_sparse], ids=["dense", "sparse"])
def test_predictions_match_a_plain_walk(n_classes, convert):
    forest, matrix = trained(n_classes)[0], new_rows(150)
    expected = slow_outputs(forest, matrix.values).mean(axis=1)
    np.testing.assert_allclose(
        prediction.predict(TreeEnsemble.mean_of(forest), convert(matrix)), expected, rtol=1e-12
    )


@pytest.mark.parametrize("n_rows", [1, 400, 3000])
def test_sharing_rows_or_trees_gives_the_same_bits(n_rows, monkeypatch):
    forest, matrix = trained(0)[0], new_rows(n_rows)
    alone = prediction.predict(TreeEnsemble.mean_of(forest), matrix)
    monkeypatch.setattr(prediction, "_WALKS_WORTH_THREADS", 0)
    monkeypatch.setattr(prediction, "_WALKS_AT_ONCE", 1000)
    for workers in (1, 2, 4):
        assert (prediction.predict(TreeEnsemble.mean_of(forest), matrix, Threads(workers)) == alone).all()


def test_leaves_proximities_and_quantiles():
    forest, matrix = trained(0)[0], new_rows(40)
    leaves = np.array(
        [[reference.walk(forest, tree, row) for tree in range(N_TREES)] for row in matrix.values]
    )
    assert (prediction.apply(forest, matrix) + forest.starts[:-1] == leaves).all()
    shared = (leaves[:, None] == leaves[None, :10]).mean(axis=2)
    np.testing.assert_allclose(prediction.proximities(forest, matrix, matrix.take(slice(10))), shared)
    draws = np.sort(forest.values[forest.leaves[leaves], 1])
    assert np.isin(draws, trained(0)[2].target.values).all()
    np.testing.assert_allclose(prediction.quantiles(forest, matrix, [0.1, 0.5]), draws[:, [0, 4]])


@pytest.mark.parametrize("n_classes", [0, 5])
def test_out_of_bag_predictions_use_only_the_trees_that_did_not_draw_the_row(n_classes):
    forest, matrix, trainer = trained(n_classes)
    unseen = np.array([trainer.times_drawn(tree) == 0 for tree in range(N_TREES)]).T[:, :, None]
    with np.errstate(invalid="ignore"):
        expected = (slow_outputs(forest, matrix.values) * unseen).sum(axis=1) / unseen.sum(axis=1)
    np.testing.assert_allclose(
        out_of_bag_predictions(TreeEnsemble.mean_of(forest), matrix, trainer, Threads(2)),
        expected,
        rtol=1e-12,
    )


def test_times_drawn_are_the_counts_that_the_tree_was_grown_on():
    matrix, target = reference.random_table(0, 2, weighted=False)
    trainer = ForestTrainer.prepare(matrix, target, Bagging(), seed=1)
    tree = trainer.grow_tree(TreeSettings(4))
    weights = trainer.times_drawn(0)
    leaves = prediction.apply(tree.forest, matrix)[:, 0]
    is_leaf = ~tree.forest.is_split
    np.testing.assert_allclose(
        np.bincount(leaves, weights, len(is_leaf))[is_leaf], tree.node_stats.weights[is_leaf]
    )


def test_shuffling_sparse_columns_equals_shuffling_dense_ones():
    forest, matrix, trainer = trained(0)
    groups, original = [np.array([0]), np.array([1, 2]), np.array([3])], matrix.values.copy()
    dense = permutation_importances(forest, matrix, trainer, groups)
    np.testing.assert_array_equal(matrix.values, original)
    np.testing.assert_allclose(
        permutation_importances(forest, reference.as_sparse(matrix), trainer, groups), dense
    )
    assert dense[0] > 0
    assert dense[2] == 0  # a constant


def test_float32_rows_are_compared_in_float64():
    forest, matrix = trained(2)[0], new_rows(150)
    single = FeatureMatrix(matrix.values.astype(np.float32), matrix.levels)
    double = FeatureMatrix(single.values.astype(np.float64), matrix.levels)
    assert (prediction.apply(forest, single) == prediction.apply(forest, double)).all()
