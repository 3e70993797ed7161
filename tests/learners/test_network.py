import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from weald import NetworkClassifier, NetworkRegressor, WealdError
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.core.tasks import Threads
from weald.learners.mlp import Objective, TrainingRows, Weights
from weald.learners.network import NetworkLearner
from weald.learners.standardisation import Standardiser

ESTIMATORS = [NetworkClassifier(5, max_iter=30), NetworkRegressor(5, max_iter=30)]


@pytest.mark.parametrize("activation", ["tanh", "logistic", "relu"])
@pytest.mark.parametrize(("n_classes", "storage"), [(0, np.asarray), (3, np.asarray), (2, sparse.csr_array)])
def test_the_gradient_matches_finite_differences(activation, n_classes, storage):
    random = np.random.default_rng(0)
    targets = random.integers(n_classes, size=20) if n_classes else random.normal(size=20)
    objective = Objective(
        TrainingRows(storage(random.normal(size=(20, 4))), targets, random.random(20)), activation, 0.7
    )
    start = Weights.initial((4, 3, max(n_classes, 1)), seed=1)
    flat, step = start.flattened(), 1e-6

    def loss(at):
        return objective.with_gradient(start.filled_from(at))[0]

    expected = [(loss(flat + move) - loss(flat - move)) / (2 * step) for move in step * np.eye(len(flat))]
    np.testing.assert_allclose(objective.with_gradient(start)[1], expected, atol=1e-8)


def test_blocks_of_rows_sum_alike_on_any_number_of_threads():
    random = np.random.default_rng(0)
    rows = TrainingRows(random.normal(size=(40_000, 3)), random.normal(size=40_000), np.ones(40_000))
    objective, weights = Objective(rows, "tanh", 0.0), Weights.initial((3, 2, 1), 0)
    (loss, alone), (_, shared) = (
        objective.with_gradient(weights),
        objective.with_gradient(weights, Threads(3)),
    )
    np.testing.assert_array_equal(alone, shared)
    assert loss == pytest.approx(np.mean((weights.scores(rows.inputs, "tanh")[:, 0] - rows.targets) ** 2) / 2)


@pytest.mark.parametrize("n_inputs", [10, 10_000])
def test_units_start_with_summed_inputs_of_variance_near_one(n_inputs):
    raw = FeatureMatrix.numeric(np.random.default_rng(0).uniform(0, 255, (100, n_inputs)))
    coded, weights = Standardiser.fit(raw).apply(raw), Weights.initial((n_inputs, 100, 1), seed=0)
    assert np.var(coded @ weights.first + weights.first_biases) == pytest.approx(1, abs=0.15)
    assert weights.saturation(coded, "tanh") < 0.05


def test_it_learns_exclusive_or_from_text_columns_and_converges():
    frame = pl.DataFrame({"a": ["no", "no", "yes", "yes"], "b": [0.0, 1e6, 0.0, 1e6]})
    labels = ["same", "differ", "differ", "same"]
    network = NetworkClassifier(random_state=0).fit(frame, labels)
    assert network.predict(frame).tolist() == labels
    assert network.converged_
    assert [part.shape for part in network.coefs_] == [(3, 100), (100, 2)]
    assert network.loss_curve_[0] > network.loss_


def test_a_failed_optimisation_can_be_told_from_a_poor_model():
    random = np.random.default_rng(0)
    X = random.uniform(-3, 3, (200, 1))
    y = np.sin(3 * X[:, 0])
    with pytest.warns(ConvergenceWarning, match="still improving after 3 iterations"):
        hurried = NetworkRegressor(max_iter=3, random_state=0).fit(X, y)
    shackled = NetworkRegressor(alpha=1e3, random_state=0).fit(X, y)
    assert max(hurried.score(X, y), shackled.score(X, y)) < 0.3
    assert (hurried.converged_, shackled.converged_) == (False, True)
    assert NetworkRegressor(20, max_iter=1000, tol=1e-6, random_state=0).fit(X, y).score(X, y) > 0.95


def test_saturation_is_reported():
    X = np.linspace(-1, 1, 200)[:, None]
    with pytest.warns(ConvergenceWarning, match="saturated"):
        network = NetworkRegressor(1, alpha=0, random_state=0).fit(X, np.sign(X[:, 0]))
    assert network.saturation_ > 0.5


def test_held_out_rows_stop_it_from_learning_noise():
    random = np.random.default_rng(0)
    matrix, target = FeatureMatrix.numeric(random.normal(size=(300, 20))), Target(random.normal(size=300))
    free, stopped = (
        NetworkLearner(20, 0.01, iterations=60, folds=n).fit(matrix, target, 0) for n in (None, 5)
    )
    assert stopped.to_dict()["stop"] == "early"
    assert stopped.predict(matrix).var() < 0.3 < 0.8 < free.predict(matrix).var()


def test_two_hidden_layers_are_refused():
    with pytest.raises(WealdError, match="one hidden layer"):
        NetworkRegressor((5, 5)).fit([[0], [1]], [0, 1])


def expected_failures(estimator):
    reason = "the standard scores and the held-out rows count a row once, whatever its weight"
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_column_names_follow_scikit_learn(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
