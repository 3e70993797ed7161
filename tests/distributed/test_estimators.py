import logging
import pickle

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB

import weald
from tests.distributed.samples import same_trees, table


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_out_of_bag_shares_are_the_same_with_weights_and_a_warm_start(client, voting):
    X, y = table()
    labels, weights = np.digitize(y, [-1, 1]), np.abs(X[:, 3]) + 0.1
    forest = weald.ForestClassifier(
        25, min_samples_leaf=7, oob_score=True, warm_start=True, voting=voting, random_state=0
    )
    alone = clone(forest).set_params(n_estimators=40).fit(X, labels, sample_weight=weights)
    weald.dask.fit(client, forest, X, labels, sample_weight=weights)
    weald.dask.fit(client, forest.set_params(n_estimators=40), X, labels, sample_weight=weights)
    assert same_trees(forest, alone)
    assert forest.oob_decision_function_.tobytes() == alone.oob_decision_function_.tobytes()


@pytest.mark.parametrize("shards", [None, 2])
def test_all_rows_on_one_worker_beside_an_empty_partition_give_every_tree(client, shards):
    X, y = table()
    one = next(iter(client.nthreads()))
    lazy = client.persist(da.from_array(X, ((700, 0, 800), (4, 2))), workers=[one])
    forest = weald.ForestClassifier(21, random_state=0)
    fitted = weald.dask.fit(client, clone(forest), lazy, da.from_array(y > 0, 400), shards=shards)
    assert fitted.apply(X).shape == (len(X), 21)
    assert same_trees(fitted, forest.fit(X, y > 0)) == (shards is None)
    answers = weald.dask.predict(client, fitted, lazy, method="predict_proba")
    assert np.array_equal(client.compute(answers).result(), fitted.predict_proba(X))
    assert np.array_equal(weald.dask.predict(client, fitted, X), fitted.predict(X))


def test_a_sorted_frame_on_shards_learns_late_levels_and_classes(client, caplog):
    X, y = table(4_000)
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).assign(town="old", y=np.where(y > 0, "up", "down"))
    frame.loc[:99, ["town", "y"]] = "new", "wild"
    frame = frame.sort_values("y", ignore_index=True)
    frame.loc[:999, "c"] = np.nan
    lazy = dd.from_pandas(frame, npartitions=4)
    with caplog.at_level(logging.WARNING, "weald"):
        forest = weald.dask.fit(
            client, weald.ForestClassifier(20, random_state=0), lazy.drop(columns="y"), lazy["y"], shards=4
        )
    assert "one of 4 shards" in caplog.text
    forest, (X, y) = pickle.loads(pickle.dumps(forest)), table(seed=5)
    fresh = pd.DataFrame(X[:, :3], columns=list("abc"))
    assert list(forest.classes_) == ["down", "up", "wild"]
    assert (forest.predict(fresh.assign(town="new")) == "wild").mean() > 0.9
    assert forest.score(fresh.assign(town="old"), np.where(y > 0, "up", "down")) > 0.75
    assert forest.feature_importances_.sum() == pytest.approx(1)
    answers = weald.dask.predict(client, forest, lazy.drop(columns="y"))
    assert np.array_equal(client.compute(answers).result(), forest.predict(frame.drop(columns="y")))


@pytest.mark.parametrize("shards", [None, 1])
def test_a_shuffled_frame_keeps_its_labels_on_a_client_that_is_not_the_default(client, shards):
    x = table()[0][:, 0]
    frame = pd.DataFrame({"key": np.arange(len(x)) % 50, "x": x, "y": x > 0})
    lazy, forest = dd.from_pandas(frame, npartitions=4).shuffle("key"), weald.ForestClassifier(2)
    weald.dask.fit(client, forest, lazy[["x"]], lazy["y"], shards=shards)
    assert forest.score(frame[["x"]], frame["y"]) > 0.98


def test_a_sparse_table_stays_sparse(client):
    X = sparse.random_array((300, 200_000), density=1e-4, format="csr", rng=0)
    y, forest = np.arange(300) % 2, weald.ForestClassifier(4, random_state=0)
    alone = clone(forest).fit(X, y)  # first, so that the workers find the kernels compiled
    assert same_trees(weald.dask.fit(client, forest, X, y), alone)


def test_a_wrappers_candidates_are_tried_on_the_workers(client):
    X, y = table(200)
    X[:, 1:] = np.abs(X[:, 1:])  # the estimator refuses the first column
    selector = weald.StepwiseSelector(MultinomialNB(), n_features_to_select=2, cv=2)
    before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    with pytest.warns(FitFailedWarning, match="The estimator failed on"):
        alone = clone(selector).fit(X, y > 0)
    with pytest.warns(FitFailedWarning, match="The estimator failed on"):
        weald.dask.fit(client, selector, X, y > 0)
    assert np.array_equal(selector.get_support(), alone.get_support())
    assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before + 12


@pytest.mark.parametrize(
    ("estimator", "keywords", "message"),
    [
        (LogisticRegression(), {}, "holds none"),
        (weald.TreeClassifier(), {"shards": 2}, "Only a forest"),
        (weald.ForestClassifier(oob_score=True), {"shards": 2}, "oob_score does not work on shards"),
        (weald.ForestClassifier(), {"shards": 2, "sample_weight": 1}, "sample_weight does not work"),
        (weald.ForestClassifier(3), {"shards": 4}, "would leave rows unused"),
        (weald.ForestClassifier(), {"shards": 90}, "Ask for fewer"),
        (weald.ForestClassifier(), {"shards": 0}, "at least 1"),
    ],
)
def test_what_cannot_work_is_refused(client, estimator, keywords, message):
    X, y = table()
    with pytest.raises(weald.WealdError, match=message):
        weald.dask.fit(client, estimator, da.from_array(X), y > 0, **keywords)


def test_only_two_names_are_public():
    assert dir(weald.dask) == ["fit", "predict"]
