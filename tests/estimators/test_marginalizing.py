import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from weald import ForestClassifier, MarginalizingClassifier, TreeClassifier, WealdError


@parametrize_with_checks(
    [MarginalizingClassifier(TreeClassifier()), MarginalizingClassifier(LogisticRegression())]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_column_names_follow_scikit_learn():
    check_dataframe_column_names_consistency(
        "MarginalizingClassifier", MarginalizingClassifier(TreeClassifier())
    )


def customers(n_rows=300):
    spend = np.random.default_rng(n_rows).normal(size=n_rows)
    plan = np.array(["basic", "plus", "gold"])[np.digitize(spend, [-0.5, 0.5])]
    return pd.DataFrame({"plan": plan, "spend": spend}), np.where(spend > 0.5, "stay", "leave")


def by_name():
    coder = make_column_transformer((OneHotEncoder(), ["plan"]), remainder="passthrough")
    return make_pipeline(coder, LogisticRegression())


def by_type():
    texts = make_column_selector(dtype_exclude="number")
    return make_pipeline(
        make_column_transformer((OneHotEncoder(), texts), remainder="passthrough"), LinearSVC()
    )


@pytest.mark.parametrize("method", ["auto", "gaussian"])
@pytest.mark.parametrize("estimator", [None, by_name(), by_type(), LogisticRegression()])
def test_any_classifier_copes_with_text_gaps_and_unseen_levels(estimator, method):
    model = MarginalizingClassifier(estimator, method=method, random_state=0).fit(*customers())
    X, y = customers(120)
    X.index = X.index[::-1]
    X.iloc[:40, 1], X.iloc[40:60, 0], X.iloc[60:80, 0] = np.nan, None, "platinum"
    assert model.score(X, y) > 0.9
    blank = pd.DataFrame({"plan": [None], "spend": [None]})
    assert model.predict_proba(blank)[0, 1] == pytest.approx((customers()[1] == "stay").mean())


def test_complete_rows_get_the_estimators_own_answers():
    X, y = customers()
    for frame in (X, pl.DataFrame({name: X[name].tolist() for name in X})):
        model = MarginalizingClassifier(by_name()).fit(frame, y)
        assert np.array_equal(model.predict_proba(frame), by_name().fit(frame, y).predict_proba(frame))


class Spy(DummyClassifier):
    def predict_proba(self, X):
        self.given = X
        return super().predict_proba(X)


def test_the_estimator_gets_the_types_that_it_was_fitted_on():
    days = pd.to_datetime(["2024-01-31", "2024-02-29", "2024-03-31"]).as_unit("us")
    X = pd.DataFrame(
        {
            "size": pd.Categorical(["S", None, "L"], ["S", "M", "L"], ordered=True),
            "day": days,
            "local": days.tz_localize("Europe/Paris"),
            "wait": days - days[0],
        }
    )
    model = MarginalizingClassifier(Spy()).fit(X, [0, 1, 0])
    model.predict(X)
    pd.testing.assert_frame_equal(model.estimator_.given, X)

    cells = np.array([["a", 1.5], ["b", 2.5]], object)
    model = MarginalizingClassifier(Spy(), categorical_features=[0]).fit(cells, [0, 1])
    model.predict(np.array([[None, 2.5]], object))
    assert model.estimator_.given.tolist() == [["b", 2.5]]


def test_gaps_in_training_keep_their_meaning_for_an_estimator_that_refuses_them():
    X = np.random.default_rng(0).normal(size=(300, 2))
    X[:100, 0] = np.nan
    y = np.arange(300) < 100
    assert MarginalizingClassifier(LogisticRegression()).fit(X, y).score(X, y) == 1


def test_a_pipeline_that_cannot_be_fitted_gives_its_own_complaint():
    X, y = customers()
    X.iloc[0, 1] = np.nan
    with pytest.raises(ValueError, match="contains NaN"):
        MarginalizingClassifier(by_name()).fit(X, y)


def test_both_branches_keeps_no_rows_and_needs_our_trees():
    X, y = customers()
    model = MarginalizingClassifier(ForestClassifier(20, random_state=0), method="branches").fit(X, y)
    assert model.n_donors_ == 0
    assert model.score(X.assign(plan=None), y) > 0.9
    with pytest.raises(WealdError, match="not LogisticRegression"):
        MarginalizingClassifier(LogisticRegression(), method="branches").fit(X, y)
    with pytest.raises(WealdError, match="must be a scikit-learn classifier"):
        MarginalizingClassifier("forest").fit(X, y)
