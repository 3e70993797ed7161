import numpy as np
import pytest

from weald.core.errors import CorruptModelError
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.learners.fitted_forest import FittedForest
from weald.learners.forest import ForestLearner
from weald.learners.tree import TreeLearner


def table(n_rows, noise, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 3))
    return FeatureMatrix.numeric(X), Target(
        np.sin(6 * X[:, 0]) * X[:, 1] + noise * rng.standard_normal(n_rows)
    )


def test_noise_calls_for_large_leaves_and_its_absence_for_small():
    assert ForestLearner().fit(*table(2000, noise=0), seed=0).leaf_size == 1
    assert ForestLearner().fit(*table(2000, noise=1), seed=0).leaf_size >= 10


def test_choosing_the_leaf_size_gives_the_forest_that_naming_it_would():
    matrix, target = table(500, noise=0.5)
    chosen = ForestLearner().fit(matrix, target, seed=0)
    named = ForestLearner(leaf_size=chosen.leaf_size).fit(matrix, target, seed=0)
    assert (chosen.predict(matrix) == named.predict(matrix)).all()


@pytest.mark.parametrize("learner", [ForestLearner(), ForestLearner("bagging"), TreeLearner()])
@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_what_they_claim_and_survive_saving(learner, coverage):
    fitted = learner.fit(*table(3000, noise=0.3), seed=0, explain=True)
    restored, (matrix, target) = (
        FittedForest.from_archive(*fitted.to_archive()),
        table(3000, noise=0.3, seed=1),
    )
    lower, upper = restored.intervals(matrix, coverage)
    assert ((lower <= target.values) & (target.values <= upper)).mean() == pytest.approx(coverage, abs=0.035)
    assert (lower == fitted.intervals(matrix, coverage)[0]).all()
    assert restored.importances[2] < 0.03


def test_a_capped_target_does_not_upset_the_coverage():
    (matrix, target), (new, truth) = table(4000, noise=0.2), table(4000, noise=0.2, seed=1)
    fitted = ForestLearner().fit(matrix, Target(np.minimum(target.values, 0.6)), seed=0)
    lower, upper = fitted.intervals(new, 0.9)
    capped = np.minimum(truth.values, 0.6)
    assert ((lower <= capped) & (capped <= upper)).mean() == pytest.approx(0.9, abs=0.02)


def test_a_target_that_is_never_negative_gets_no_negative_bound():
    matrix, target = table(500, noise=0.5)
    fitted = TreeLearner().fit(matrix, Target(np.exp(3 * target.values)), seed=0)
    assert fitted.intervals(matrix, 0.9)[0].min() == 0


def test_every_real_split_of_a_small_tree_has_importance():
    X = np.random.default_rng(0).integers(2, size=(1000, 2)).astype(float)
    fitted = TreeLearner(leaf_size=200, pruning=None).fit(
        FeatureMatrix.numeric(X), Target(X @ [2, 1]), 0, explain=True
    )
    assert fitted.importances == pytest.approx([0.8, 0.2], abs=0.03)


@pytest.mark.parametrize("trees", [1, 2])
def test_very_few_trees_and_rows(trees):
    matrix, target = table(12, noise=0.1)
    assert np.isfinite(
        ForestLearner(trees=trees).fit(matrix, target, seed=0, explain=True).intervals(matrix, 0.9)
    ).all()


@pytest.mark.parametrize("name", ["interval_margins", "node_weights", "importances"])
def test_a_damaged_archive_is_refused(name):
    settings, arrays = TreeLearner().fit(*table(100, noise=0.1), seed=0, explain=True).to_archive()
    with pytest.raises(CorruptModelError, match=name):
        FittedForest.from_archive(settings, arrays | {name: arrays[name] * np.nan})
