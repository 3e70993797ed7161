"""A user's estimator or transformer, through `weald.fit`."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, TargetEncoder
from sklearn.svm import SVC

import weald
from tests.learners.samples import mixed, skill
from tests.workflow.samples import churn_table, spend_table
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.learners.factory import make_learner


def fit(estimator, matrix, target, seed=0, **options):
    return make_learner(estimator, n_rows=matrix.n_rows, n_columns=4, **options).fit(matrix, target, seed)


@pytest.mark.parametrize(("estimator", "as_sparse"), [(SVC(), False), (GaussianNB(), True)])
def test_scores_line_up_with_the_classes_when_one_is_absent(estimator, as_sparse):
    matrix, target = mixed(n_classes=2, as_sparse=as_sparse)
    target = Target(2 * target.values, 3)
    scores = fit(estimator, matrix, target).predict(matrix)
    assert skill(scores, target) > 0.8
    assert not scores[:, 1].any()
    assert fit(estimator, matrix, Target(np.ones(240, int), 3)).predict(matrix)[0].tolist() == [0, 1, 0]


def test_counts_are_not_centred_for_an_estimator_that_needs_them_positive():
    counts = np.random.default_rng(0).poisson([[1, 6], [6, 1]], (50, 2, 2)).reshape(100, 2)
    matrix, target = FeatureMatrix.numeric(counts.astype(float)), Target(np.arange(100) % 2, 2)
    assert skill(fit(MultinomialNB(), matrix, target).predict(matrix), target) > 0.9


def test_a_clone_is_seeded_however_deep():
    matrix, target = mixed()
    estimator = make_pipeline(ExtraTreesClassifier(2, max_depth=3))
    first, again, other = (fit(estimator, matrix, target, seed).predict(matrix) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()
    assert estimator[0].random_state is None


def test_an_estimator_without_weights_can_be_bagged_but_not_weighted():
    matrix, target = mixed()
    assert skill(fit(KNeighborsClassifier(), matrix, target, bag=3).predict(matrix), target) > 0.8
    with pytest.raises(weald.WealdError, match="takes no sample_weight"):
        fit(KNeighborsClassifier(), matrix, replace(target, weights=np.linspace(1, 2, 240)))


def test_an_outside_estimator_predicts_but_cannot_be_saved(tmp_path):
    model = weald.fit(spend_table(), "spend", learner=Ridge(), folds=2)
    assert model.evaluation.metrics["r2"].value > 0.5
    with pytest.raises(weald.WealdError, match="holds a Ridge cannot be saved"):
        model.save(tmp_path / "model.weald")
    assert not list(tmp_path.iterdir())
    with pytest.raises(weald.WealdError, match="Ridge is a regressor"):
        weald.fit(churn_table(), "churn", learner=Ridge())


@pytest.mark.parametrize(
    "estimator",
    [
        weald.ForestClassifier(10, max_depth=4),
        weald.ForestRegressor(10),
        weald.TreeClassifier(max_depth=2),
        weald.TreeRegressor(max_depth=4),
        weald.NetworkRegressor(4, max_iter=40),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_wealds_own_estimators_can_be_saved(estimator, tmp_path):
    table, target = (
        (churn_table(), "churn") if hasattr(estimator, "predict_proba") else (spend_table(), "spend")
    )
    model = weald.fit(table, target, learner=estimator, folds=2)
    model.save(tmp_path / "model.weald")
    loaded = weald.load(tmp_path / "model.weald")
    assert loaded.predict(table).equals(model.predict(table))
    assert loaded.explain().beats_luck


def holes(pixels):
    paper = np.pad(pixels.reshape(-1, 8, 8) < 8, ((0, 0), (1, 1), (1, 1)), constant_values=True)
    return np.array([[ndimage.label(image)[1] - 1] for image in paper])


def test_counting_holes_tells_an_eight_from_a_one():
    digits = load_digits()
    table = pl.DataFrame(digits.data).with_columns(digit=digits.target).filter(pl.col("digit").is_in([1, 8]))
    model = weald.fit(table, "digit", learner="linear", transformer=FunctionTransformer(holes), folds=2)
    assert len(model.columns) == 64  # the blank corners too
    assert model.evaluation.metrics["accuracy"].value > 0.9
    assert (model.predict(table)["decision"] == table["digit"].cast(str)).mean() > 0.9
    assert model.explain().importances["column_0"] == 0 < max(model.explain().importances.values())
    with pytest.raises(weald.WealdError, match="select would remove"):
        weald.fit(table, "digit", transformer=FunctionTransformer(holes), select="auto")


def test_a_transformer_that_sees_labels_voids_out_of_bag_scores():
    matrix, target = mixed(n_classes=2)
    assert fit("knn", matrix, target).out_of_bag is not None
    assert fit("knn", matrix, target, transformer=TargetEncoder()).out_of_bag is None


def test_a_faulty_transformer_is_named():
    with pytest.raises(weald.WealdError, match="FunctionTransformer failed: it must give the same columns"):
        fit("linear", *mixed(), transformer=FunctionTransformer(lambda rows: rows[:3]))
