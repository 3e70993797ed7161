import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from tests.selection.problems import three_matter
from weald import FilterSelector, ForestClassifier, ImportanceSelector, ShadowSelector, WealdError

SELECTORS = [
    FilterSelector(k=1),
    FilterSelector("f-test", 1),
    ImportanceSelector(1, n_estimators=4),
    ShadowSelector(max_iter=8, n_estimators=4, force=0),
]


def expected_failures(selector):
    if getattr(selector, "method", "") != "mutual-info":
        return {}
    reason = "the bins count a row of weight 2 as one row, and two copies of it as two"
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks(SELECTORS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_column_names_follow_scikit_learn():
    check_dataframe_column_names_consistency("FilterSelector", FilterSelector(k=1))


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("selector", [FilterSelector(), ImportanceSelector(2), ShadowSelector()], ids=str)
def test_a_category_is_chosen_whole_and_reaches_the_next_step_as_one(library, selector):
    random = np.random.default_rng(0)
    town, age = random.choice(["Ayr", "Ely", "Rye", None], 200), random.normal(size=200)
    frame = library.DataFrame({"noise": random.normal(size=200), "town": town.tolist(), "age": age})
    y = np.where((town == "Ely") | (age > 0.5), "yes", "no")
    pipeline = make_pipeline(selector.set_params(random_state=0), ForestClassifier(10, random_state=0))
    assert pipeline.fit(frame, y).score(frame, y) > 0.95
    assert pipeline[0].get_feature_names_out().tolist() == ["town", "age"]


def test_what_was_found_is_kept_for_each_column():
    X, y = three_matter(numeric=True)
    regression = FilterSelector("regression").fit(X, y)
    assert regression.scores_[1] == pytest.approx(np.corrcoef(X[:, 1], y)[0, 1] ** 2)
    assert regression.pvalues_[[1, 4, 7]].max() < 1e-9
    assert np.flatnonzero(ImportanceSelector(3, random_state=0).fit(X, y).importances_).tolist() == [1, 4, 7]
    shadow = ShadowSelector(max_iter=3, random_state=0).fit(X, y)
    assert shadow.hits_[[1, 4, 7]].tolist() == [3, 3, 3]
    assert shadow.support_weak_.all()
    assert "12 more stayed in doubt" in shadow.reason_


def test_sparse_input_stays_sparse_and_all_means_all():
    X, y = three_matter()
    assert sparse.issparse(FilterSelector("mutual_info", 2).fit_transform(sparse.csr_array(X), y))
    assert FilterSelector(k="all").fit(X, y).support_.all()


def test_task_overrides_the_guess_about_whole_numbers():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = np.where(X[:, 0] > 0, 1, np.where(X[:, 1] > 0, 0, 2))  # column 0 marks the middle value
    assert FilterSelector("f-test", 1).fit(X, y).selected_ == [0]
    assert FilterSelector("f-test", 1, task="regress").fit(X, y).selected_ == [1]


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (FilterSelector("pearsons"), "Did you mean 'pearson'"),
        (FilterSelector(k=0), "k must be a whole number"),
        (FilterSelector(fdr=5), "fdr must be a float"),
        (FilterSelector(force=["age"]), "force holds 'age'"),
        (FilterSelector(task="cluster"), "task must be"),
        (ImportanceSelector(step=1), "step must be"),
        (ShadowSelector(max_iter=None), "max_iter must be"),
    ],
)
def test_bad_parameters_are_named(selector, message):
    with pytest.raises(WealdError, match=message):
        selector.fit(*three_matter(20))
