import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from weald import PercentileCoder, TableCoder, ThermometerCoder, WealdError

SIZES = ["S", "M", "L", "XL"]


@parametrize_with_checks([TableCoder(), PercentileCoder(), ThermometerCoder()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("column", "categories"),
    [
        (pd.DataFrame({"x": SIZES}), {"x": SIZES}),
        (np.array(SIZES)[:, None], [SIZES]),
        (pd.DataFrame({"x": pd.Categorical(SIZES, SIZES, ordered=True)}), "auto"),
        (pl.DataFrame({"x": pl.Series(SIZES, dtype=pl.Enum(SIZES))}), "auto"),
        (np.array([[1], [5], [7], [20]]), "auto"),
    ],
)
def test_the_worked_examples(column, categories):
    rows = np.repeat(range(4), [10, 40, 30, 20])
    training = column.iloc[rows] if isinstance(column, pd.DataFrame) else column[rows]
    assert PercentileCoder(categories).fit(training).transform(column).ravel().tolist() == [
        0.1,
        0.5,
        0.8,
        1.0,
    ]
    assert ThermometerCoder(categories).fit(training).transform(column).tolist() == np.tri(4, 3, -1).tolist()


def test_values_between_and_beyond_the_levels():
    coder = PercentileCoder().fit([[1], [2], [np.nan]])
    np.testing.assert_array_equal(coder.transform([[0], [1.5], [9], [np.nan]]).ravel(), [0, 0.5, 1, np.nan])


def test_an_order_is_never_guessed_from_the_alphabet():
    with pytest.raises(WealdError, match="never guessed"):
        ThermometerCoder().fit(pd.DataFrame({"x": SIZES}))
    with pytest.raises(WealdError, match="leave out 'XL'"):
        ThermometerCoder([SIZES[:3]]).fit(pd.DataFrame({"x": SIZES}))


@pytest.fixture
def raw():
    rng = np.random.default_rng(0)
    spend, plan = rng.uniform(0, 3000, 90), rng.choice(["basic", "plus", "gold"], 90)
    frame = pd.DataFrame(
        {"id": [f"k{n}" for n in range(90)], "spend": [f"${x:,.2f}" for x in spend], "plan": plan}
    )
    return frame, (spend > 1500) | (plan == "gold")


def test_a_raw_frame_goes_through_a_pipeline(raw):
    assert cross_val_score(make_pipeline(TableCoder(), LogisticRegression(C=100)), *raw, cv=3).mean() > 0.9


def test_features_map_back_to_columns_which_are_found_by_name(raw):
    frame, _ = raw
    coder = TableCoder().fit(frame)
    assert coder.get_feature_names_out().tolist() == ["spend", "plan = basic", "plan = gold", "plan = plus"]
    assert coder.columns_.tolist() == ["spend", "plan", "plan", "plan"]
    np.testing.assert_array_equal(coder.transform(frame[["plan", "spend"]]), coder.transform(frame))


def test_trees_get_their_categories_as_categories(raw):
    frame, _ = raw
    assert TableCoder("trees").fit_transform(frame)["plan"].dtype == "category"
    assert TableCoder("trees").fit_transform(pl.from_pandas(frame))["plan"].dtype == pl.Enum


def test_a_sparse_matrix_stays_sparse():
    matrix = sparse.random_array((50, 300), density=0.05, rng=0, format="csr")
    scaled = TableCoder().fit_transform(matrix)
    assert scaled.nnz == matrix.nnz
    np.testing.assert_allclose(scaled.toarray().std(axis=0), matrix.toarray().any(axis=0))


def test_ordered_coders_take_dates_with_gaps_and_mixed_lists():
    frame = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", None, "2024-02-01"]), "n": [1, 1, 1]})
    for X in (frame, frame[["day"]], frame[["day"]].to_numpy()):
        np.testing.assert_array_equal(PercentileCoder().fit_transform(X)[:, 0], [0.5, np.nan, 1])
    coded = ThermometerCoder([[1, 2], ["a", "b"]]).fit_transform([[1, "b"], [2, "a"]])
    assert coded.tolist() == [[0, 1], [1, 0]]


def test_a_series_and_an_array_of_objects_are_coded_like_their_frame():
    frame = pd.DataFrame({"k": ["x", "y", "x", np.nan]})
    expected = TableCoder().fit_transform(frame)
    for X in (frame["k"], frame.to_numpy()):
        coder = TableCoder().fit(X)
        assert coder.get_feature_names_out()[-1].endswith("(no value)")
        np.testing.assert_array_equal(coder.transform(X), expected)
