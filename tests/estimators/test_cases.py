"""Small inputs that have broken other tools, and the worked examples of the methods."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_digits

from weald import ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor, WealdError

WHOLE = {"bootstrap": False, "n_estimators": 3}
CLASSIFIERS = {
    "tree": TreeClassifier,
    "forest": lambda: ForestClassifier(**WHOLE),
    "exact forest": lambda: ForestClassifier(max_bins=None, **WHOLE),
}
every_classifier = pytest.mark.parametrize("make", CLASSIFIERS.values(), ids=CLASSIFIERS)


def column(*values):
    return np.array(values, dtype=float)[:, None]


def test_the_gains_of_the_worked_example():
    people = pd.DataFrame({"glasses": list("FTFFTTFF"), "hat": list("TFFFTTTF")})
    gender = list("MMMMFFFF")
    root = TreeClassifier().fit(people, gender).nodes_[0]
    assert (root.feature, root.gain) == (1, pytest.approx(0.1887219, abs=1e-7))
    assert TreeClassifier().fit(people[["glasses"]], gender).nodes_[0].gain == pytest.approx(
        0.0487949, abs=1e-7
    )


@every_classifier
@pytest.mark.parametrize("dtype", [float, np.int64])
def test_epoch_seconds(make, dtype):
    X, y = (1_700_000_000 + np.arange(60)[:, None]).astype(dtype), np.arange(60) >= 30
    assert make().fit(X, y).score(X, y) == 1


@every_classifier
@pytest.mark.parametrize("low", [1.0, np.nextafter(1, 2), 0.0, -5e-324, 1.7e308, -1.7e308, np.float32(1)])
def test_adjacent_floats(make, low):
    X = np.array([[low], [np.nextafter(low, type(low)(np.inf))]])
    assert make().fit(X, [0, 1]).predict(X).tolist() == [0, 1]


def test_a_value_equal_to_the_threshold_goes_left():
    tree = TreeClassifier().fit(column(0.1, 0.2), ["low", "high"])
    threshold = tree.nodes_[0].threshold
    assert tree.predict(column(threshold, np.nextafter(threshold, 1))).tolist() == ["low", "high"]


@every_classifier
def test_a_split_on_being_missing(make):
    model = make().fit(column(5, 5, 5, np.nan, np.nan), [0, 0, 0, 1, 1])
    assert model.predict(column(5, np.nan, -100, 1e300)).tolist() == [0, 1, 0, 0]


@every_classifier
def test_a_split_with_no_gain_can_still_be_needed(make):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert make().fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("kind", [ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor])
def test_rows_of_weight_zero_are_as_if_removed(kind):
    X, y, weights = column(*range(10)), np.arange(10) % 2, np.zeros(10)
    weights[[2, 7]] = 1
    weighted, removed = (
        kind(random_state=0).fit(X, y, weights),
        kind(random_state=0).fit(X[[2, 7]], y[[2, 7]]),
    )
    assert (weighted.apply(X) == removed.apply(X)).all()
    assert (weighted.predict(X) == removed.predict(X)).all()
    with pytest.raises(WealdError, match="sample_weight is zero for every row"):
        kind().fit(X, y, np.zeros(10))


def test_rows_never_out_of_bag_are_left_out_and_counted():
    X = np.random.default_rng(0).standard_normal((200, 1))
    with pytest.warns(UserWarning, match="of 200 rows were never out of bag"):
        forest = ForestClassifier(2, oob_score=True, random_state=0).fit(X, X[:, 0] > 0)
    assert 50 < forest.n_never_out_of_bag_ == np.isnan(forest.oob_decision_function_[:, 0]).sum() < 110
    assert forest.oob_score_ > 0.97


@pytest.mark.parametrize(
    "model", [ForestClassifier(), ForestClassifier(bootstrap=False), ForestRegressor(), TreeClassifier()]
)
def test_a_shuffled_row_number_is_not_important(model):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    X = np.column_stack([np.where(rng.random(1000) < 0.7, y, 1 - y), rng.permutation(1000)])
    importances = model.set_params(random_state=0).fit(X, y).feature_importances_
    assert importances[0] > 0.8
    assert importances.sum() == pytest.approx(1)


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_near_tied_votes_sum_to_one_and_give_the_label(voting):
    rng = np.random.default_rng(0)
    X, new = rng.random((2, 700, 3))
    forest = ForestClassifier(14, min_samples_leaf=3, voting=voting, random_state=0).fit(
        X, np.arange(700) % 7
    )
    probabilities = forest.predict_proba(new)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-14)
    assert (forest.predict(new) == probabilities.argmax(axis=1)).all()
    assert np.allclose(probabilities * 14, (probabilities * 14).round()) == (voting == "hard")


@pytest.mark.parametrize(
    ("kind", "load"), [(ForestClassifier, load_digits), (ForestRegressor, load_diabetes)]
)
def test_one_seed_gives_the_same_bits_on_any_threads(kind, load):
    X, y = load(return_X_y=True)

    def results(n_jobs):
        forest = kind(40, oob_score=True, n_jobs=n_jobs, random_state=7).fit(X, y)
        outputs = getattr(forest, "predict_proba", forest.predict)(X)
        return outputs.tobytes(), forest.oob_score_, forest.feature_importances_.tobytes()

    assert results(1) == results(2) == results(4)


@pytest.mark.parametrize("model", [TreeRegressor(), ForestRegressor(**WHOLE)])
@pytest.mark.parametrize(("offset", "scale"), [(1.7e9, 1), (0, 1e-200), (0, 1e200)])
def test_targets_of_any_scale(model, offset, scale):
    X = column(*range(40))
    y = offset + scale * (np.arange(40) // 4)
    np.testing.assert_allclose(model.fit(X, y).predict(X) - offset, y - offset, rtol=1e-6)
