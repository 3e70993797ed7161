import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as Discriminant
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.selection.stepwise.samples import exclusive_or, noise
from weald import ForestClassifier, StepwiseSelector, TreeClassifier, WealdError

X = noise(90, 6)
NUMBER = X[:, 4] + X[:, 1] / 2 + noise(90, 1, 1)[:, 0] / 2
CLASSES = np.where(NUMBER > 0, "yes", "no")


def kept(estimator, X, y, fit=None, **options):
    return StepwiseSelector(estimator, **options).fit(X, y, **fit or {}).get_support(indices=True).tolist()


@parametrize_with_checks([StepwiseSelector(Ridge(), n_features_to_select=1, cv=2, n_jobs=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "y", "options"),
    [
        (KNeighborsClassifier(), CLASSES, {}),
        (Discriminant(), CLASSES, {"direction": "backward", "n_features_to_select": 0.4}),
        (GaussianNB(), CLASSES, {"tol": 0.01}),
        (LinearRegression(), NUMBER, {"direction": "backward", "tol": -0.05, "cv": TimeSeriesSplit(3)}),
        (Ridge(), X[:, [2, 5]], {"n_features_to_select": 2}),
        (KMeans(2, n_init=1, random_state=0), None, {"n_features_to_select": 1}),
    ],
)
def test_picks_what_scikit_learn_picks(estimator, y, options):
    options = {"cv": 3, **options}
    theirs = SequentialFeatureSelector(estimator, **options).fit(X, y)
    assert kept(estimator, X, y, **options) == theirs.get_support(indices=True).tolist()


@pytest.mark.parametrize("direction", ["floating", "add-drop", "exhaustive"])
def test_shortcuts_change_no_step_of_the_path(direction):
    options = {"direction": direction, "n_features_to_select": "best", "cv": 2, "pairs": False}
    fast, slow = (
        StepwiseSelector(Ridge(), shortcuts=s, **options).fit(X[:, 1:], NUMBER) for s in (True, False)
    )
    assert [step["columns"] for step in fast.path_] == [step["columns"] for step in slow.path_]
    assert [step["score"] for step in fast.path_] == pytest.approx([step["score"] for step in slow.path_])


def test_none_and_all_are_outcomes():
    options = {"n_features_to_select": "best", "tol": 0.05}
    assert kept(LinearRegression(), X, noise(90, 1, 5)[:, 0], **options) == []
    assert kept(LinearRegression(), X, X.sum(axis=1), **options) == list(range(6))


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(), ForestClassifier(30)])
def test_forward_finds_an_exclusive_or(estimator):
    wide = noise(200, 60)
    y = exclusive_or(wide, 11, 47)
    assert kept(estimator, wide, y, n_features_to_select=2) == [11, 47]
    assert kept(estimator, wide, y, n_features_to_select=2, pairs=False) != [11, 47]


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(), TreeClassifier(), ForestClassifier(30)])
def test_a_frame_with_text_and_gaps(estimator):
    frame = pd.DataFrame(
        {"a": X[:, 0], "town": list("pqr") * 30, "b": np.where(X[:, 1] > 1, np.nan, X[:, 2])}
    )
    selector = StepwiseSelector(estimator, n_features_to_select=2, force=["b"], cv=2)
    assert selector.fit_transform(frame, frame["town"] == "q").equals(frame[["town", "b"]])
    assert selector.selected_.tolist() == [2, 1]


def test_sparse_input_weights_and_groups():
    assert kept(Ridge(), sparse.csr_array(X), NUMBER, n_features_to_select=1, cv=2) == [4]
    y, weights = np.where(np.arange(90) % 3, X[:, 0], X[:, 3]), np.where(np.arange(90) % 3, 0.01, 1)
    assert kept(Ridge(), X, y, n_features_to_select=1) == [0]
    assert kept(Ridge(), X, y, {"sample_weight": weights}, n_features_to_select=1) == [3]
    # Column 0 only tells who the patient is.
    patients, labels = np.tile(np.arange(30), 3), np.tile(CLASSES[:30], 3)
    visits = np.column_stack([X[patients, 0], NUMBER[patients] + X[:, 2] / 2])
    assert kept(KNeighborsClassifier(1), visits, labels) == [0]
    assert kept(KNeighborsClassifier(1), visits, labels, {"groups": patients}) == [1]


def test_rows_of_weight_0_are_as_if_removed():
    kept_rows = np.arange(90) % 4 > 0
    weighted = StepwiseSelector(KNeighborsClassifier()).fit(X, CLASSES, sample_weight=kept_rows * 1.0)
    assert (
        weighted.path_ == StepwiseSelector(KNeighborsClassifier()).fit(X[kept_rows], CLASSES[kept_rows]).path_
    )


def test_ctrl_c_leaves_the_best_set_so_far():
    def impatient(estimator, X, y):
        if X.shape[1] == 3:
            raise KeyboardInterrupt
        return estimator.score(X, y)

    selector = StepwiseSelector(Ridge(), n_features_to_select=4, scoring=impatient, cv=2)
    with pytest.raises(KeyboardInterrupt):
        selector.fit(X, NUMBER)
    assert selector.selected_.tolist() == [4, 1]


def test_a_set_that_the_estimator_fails_on_is_passed_over():
    def fussy(estimator, part, y):
        if np.isin(part, X[:, 4]).any():
            raise ArithmeticError("not that one")
        return estimator.score(part, y)

    with pytest.warns(FitFailedWarning, match="not that one"):
        assert kept(Ridge(), X, NUMBER, n_features_to_select=1, scoring=fussy, cv=2) == [1]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_folds_of_one_row_need_a_score_that_one_row_has():
    with pytest.raises(WealdError, match="scoring suits the folds"):
        kept(Ridge(), X[:12], NUMBER[:12], cv=12)
    options = {"cv": 90, "n_features_to_select": 1, "scoring": "neg_mean_squared_error"}
    assert kept(Ridge(), X, NUMBER, **options) == [4]


@pytest.mark.parametrize(
    ("estimator", "width", "options", "message"),
    [
        (Ridge(), 40, {"direction": "exhaustive"}, "689,232,644,100 fits.*floating.*n_features_to_select=5"),
        (GaussianNB(), 2000, {"direction": "backward"}, "7,502,500 fits.*ImportanceSelector"),
        (Discriminant(), 500, {"direction": "backward"}, "limit is 200,000"),
        (Ridge(), 6, {"direction": "backward", "max_fits": 10}, "75 fits"),
        (Ridge(), 6, {"direction": "forwards"}, "Did you mean"),
        (Ridge(), 6, {"n_features_to_select": 7}, "from 1 to n_features=6"),
        (Ridge(), 6, {"n_features_to_select": 1, "force": [0, 1]}, "force holds 2"),
        (Ridge(), 6, {"tol": -1}, "must not be negative"),
        (Ridge(), 6, {"scoring": "best"}, "scoring is not valid"),
        (Ridge(), 6, {"cv": 100}, "cv is not valid"),
        (Ridge(alpha=-1), 6, {}, "could be scored.*alpha"),
        (Ridge, 6, {}, "must be a scikit-learn estimator"),
    ],
)
def test_refusals(estimator, width, options, message):
    with pytest.raises(WealdError, match=message):
        StepwiseSelector(estimator, **options).fit(noise(90, width), np.arange(90) % 2)
