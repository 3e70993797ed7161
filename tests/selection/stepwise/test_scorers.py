"""Each fast scorer against fitting every candidate."""

from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Discriminant
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from tests.selection.stepwise.samples import noise, problem_of
from weald.core.tasks import INLINE, Threads
from weald.estimators.stepwise.recognition import exact_shortcut
from weald.estimators.stepwise.trials import EstimatorTrials, Inputs
from weald.evaluation.folds import Fold, folds_for
from weald.selection.stepwise.scorers import residuals
from weald.selection.stepwise.scorers.forests import OutOfBag
from weald.selection.stepwise.scorers.linear import Linear
from weald.selection.stepwise.scorers.refits import Refits
from weald.selection.stepwise.scorers.shortcut import DenseColumns, updated_losses
from weald.trees.binning import bin_matrix
from weald.trees.ensemble import TreeEnsemble
from weald.trees.out_of_bag import out_of_bag_predictions
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer

scaled = partial(make_pipeline, StandardScaler())
OWNERS = np.array([0, 1, 2, 1, 3, 4, 4, 5])
MOVES = [((), [0, 1]), ((0, 1), [2, 4, 5]), ((0, 1, 3, 5), [0, 1, 5])]


def scorers(estimator, scoring=None, *, X=None, n_classes=3, weighted=False, owners=OWNERS):
    X = noise(91, 8) * np.geomspace(1, 9, 8) + 50 if X is None else X
    y = X[:, 0] + X[:, 3] / 2 + noise(91, 1, 1)[:, 0]
    if is_classifier(estimator):
        y = np.digitize(y, np.quantile(y, [0.3, 0.55][: n_classes - 1]))
    weights = np.random.default_rng(2).random(91) if weighted else None
    problem = problem_of(X, y, owners=owners, weights=weights)
    trials = EstimatorTrials(
        estimator, scoring, Inputs(X, owners), y, weights, folds_for(problem.target, 3, 0)
    )
    refits = Refits(trials, INLINE)
    return exact_shortcut(trials, problem, refits, Threads(2)), refits


@pytest.mark.parametrize(
    ("estimator", "scoring", "options"),
    [
        (KNeighborsClassifier(), None, {}),
        (KNeighborsClassifier(4), "accuracy", {"weighted": True}),
        (scaled(KNeighborsClassifier(13, weights="distance")), "neg_brier_score", {"n_classes": 2}),
        (KNeighborsRegressor(1), None, {}),
        (KNeighborsRegressor(60, weights="distance"), "neg_mean_absolute_error", {}),
        (Discriminant(), None, {}),
        (Discriminant(), "neg_log_loss", {"weighted": True}),
        (scaled(Discriminant()), "roc_auc", {"n_classes": 2}),
        (Discriminant(), make_scorer(f1_score, average="macro"), {}),
        (LinearRegression(), None, {"weighted": True}),
        (scaled(LinearRegression()), "neg_mean_squared_error", {}),
        (Ridge(30), "r2", {"weighted": True}),
        (scaled(Ridge(30)), None, {}),
    ],
)
def test_an_update_equals_a_refit(estimator, scoring, options):
    shortcut, refits = scorers(estimator, scoring, **options)
    for base, changes in MOVES:
        fast = updated_losses(shortcut.model, shortcut.measure, base, np.array(changes))
        np.testing.assert_allclose(fast, refits.losses(base, np.array(changes)), rtol=1e-8, atol=1e-10)


def test_the_unbiased_discriminant_of_older_scikit_learn():
    X, y = noise(30, 2), np.arange(30) % 3 // 2
    fold = Fold(np.arange(20), np.arange(20, 30))
    model = Linear(DenseColumns.of(X, np.arange(2), 2), problem_of(X, y).target, [fold], unbiased=True)
    first, second = model.outputs((0,), np.array([1]))[0][:, 0, 0]
    means = np.array([X[:20][y[:20] == label].mean(axis=0) for label in (0, 1)])
    slopes = np.linalg.solve(np.cov((X[:20] - means[y[:20]]).T, ddof=2), means[1] - means[0])
    np.testing.assert_allclose(second - first, (X[20:] - means.mean(axis=0)) @ slopes + np.log(6 / 14))


@pytest.mark.parametrize("estimator", [Discriminant(), LinearRegression(), KNeighborsRegressor()])
def test_copies_constants_and_extreme_scales_are_left_to_refits(estimator):
    X = noise(91, 6)
    X[:, 1], X[:, 2], X[:, 4] = 2 * X[:, 0], 7.1, 1e9 * X[:, 4]
    shortcut, refits = scorers(estimator, X=X, owners=np.arange(6))
    for base, changes in [((0,), [1, 2, 3, 4]), ((0, 1, 3), [0, 3]), ((0, 3, 4), [0, 4]), ((0,), [0])]:
        np.testing.assert_allclose(
            *(s.losses(base, np.array(changes)) for s in (shortcut, refits)), atol=1e-8
        )


@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(p=1),
        KNeighborsClassifier(weights=np.exp),
        KNeighborsClassifier(80),
        make_pipeline(MinMaxScaler(), KNeighborsClassifier()),
        Discriminant(solver="lsqr", shrinkage=0.5),
        Discriminant(priors=[0.8, 0.1, 0.1]),
        LinearRegression(positive=True),
        Ridge(fit_intercept=False),
        type("Own", (Ridge,), {})(),
    ],
)
def test_other_settings_have_no_shortcut(estimator):
    assert scorers(estimator)[0] is None


def test_equally_near_rows_count_in_the_tables_order():
    X = np.random.default_rng(0).integers(0, 3, (91, 8)).astype(float)
    shortcut, refits = scorers(KNeighborsRegressor(7), X=X)
    predicted, y = shortcut.predictions((0, 2))[:, 0], refits.trials.y
    for fold in refits.trials.folds:
        squares = ((X[fold.test, None] - X[fold.train])[:, :, [0, 2]] ** 2).sum(axis=2)
        nearest = fold.train[np.argsort(squares, kind="stable")[:, :7]]
        np.testing.assert_allclose(predicted[fold.test], y[nearest].mean(axis=1))


def test_dropping_hopeless_candidates_keeps_the_winner_and_nothing_is_fitted_twice():
    table, fits = np.random.default_rng(0).random((40, 5)) ** 4, []

    class Trials:
        n_folds = 5

        def loss(self, columns, fold):
            fits.append((columns, fold))
            return table[columns[0], fold]

    refits = Refits(Trials(), Threads(2), floor=0.0)
    losses, again = (refits.losses((), np.arange(40)) for _ in range(2))
    assert (losses.argmin(), losses.min()) == (table.mean(axis=1).argmin(), table.mean(axis=1).min())
    assert np.array_equal(losses, again)
    assert len(set(fits)) == len(fits) < 150


def test_out_of_bag_on_shared_bins_equals_a_forest_of_its_own():
    X = noise(120, 5)
    X[:, 3], X[::7, 1] = np.arange(120) % 4, np.nan
    problem = problem_of(X, (X[:, 3] + X[:, 4] > 1), levels=[0, 0, 0, 4, 0], groups=np.arange(120) // 2)
    binned, matrix = bin_matrix(problem.matrix, 255), problem.matrix_of([1, 3, 4])
    shared = OutOfBag.of(problem, binned, Bagging(), 6, lambda _: TreeSettings(2), None, 5)
    trainer = ForestTrainer.prepare(matrix, problem.target, Bagging(), 5)
    own = out_of_bag_predictions(
        TreeEnsemble.mean_of(trainer.grow_forest(TreeSettings(2), range(6))), matrix, trainer
    )
    np.testing.assert_array_equal(shared.predictions((1, 3, 4)), own)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_the_residual_guess_equals_an_analysis_of_variance(layout):
    random = np.random.default_rng(0)
    X = random.integers(-1, 3, (200, 3)).astype(float)
    X[::9, 0], left, weights, cells = np.nan, noise(200, 2), random.random(200), random.integers(0, 3, 200)
    codes = residuals._codes_of(bin_matrix(problem_of(layout(X), X[:, 1]).matrix, 255))
    fast = residuals._best_gains(codes, [residuals._view(2, cells, left, weights)], np.arange(3))
    for feature, column in enumerate(X.T):
        bins, gain, variance = np.where(np.isnan(column), 2, column > 0), 0.0, 0.0
        for cell in (cells == number for number in range(3)):
            weighted = (left - np.average(left[cell], axis=0, weights=weights[cell])) * weights[:, None]
            parts = [cell & (bins == code) for code in np.unique(bins[cell])]
            by_chance, freedom = (weighted[cell] ** 2).sum() / weights[cell].sum(), len(parts) - 1
            gain += sum((weighted[part].sum(axis=0) ** 2).sum() / weights[part].sum() for part in parts)
            gain, variance = gain - freedom * by_chance, variance + 2 * freedom * by_chance**2
        assert fast[feature] == pytest.approx(gain - variance**0.5)
