from fractions import Fraction
from functools import reduce
from operator import add

import numpy as np
import pytest

from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.trees.ensemble import TreeEnsemble
from weald.trees.leaf_sums import LeafSums
from weald.trees.prediction import apply
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_sums_are_exact_and_so_the_same_in_any_order(scale):
    random, rows = np.random.default_rng(0), np.arange(60)
    matrix, target = FeatureMatrix.numeric(random.random((60, 3))), Target(scale * random.standard_normal(60))
    forest = ForestTrainer.prepare(matrix, target, Bagging(), 0).grow_forest(
        TreeSettings(2, min_rows_in_leaf=3), range(32)
    )
    found, parts = (apply(forest, matrix) + forest.starts[:-1]).T.copy(), []
    for leaves in found:
        parts.append(LeafSums.empty(target))
        parts[-1].add(forest, rows, leaves)
    exact = [float(sum(map(Fraction, values)) / 32) for values in forest.values[forest.leaves[found], 0].T]
    ensemble = TreeEnsemble.mean_of(forest)
    forwards = reduce(add, parts).predictions(ensemble)
    assert forwards.tobytes() == reduce(add, random.permutation(parts)).predictions(ensemble).tobytes()
    np.testing.assert_allclose(forwards[:, 0], exact, rtol=2**-52, atol=scale * 2**-62)
