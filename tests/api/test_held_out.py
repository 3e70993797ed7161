"""Each row's held-out answer, and the warning for answers that are not held out."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import weald
from weald.evaluation.overlap import Fingerprint

QUICK = {"learner": "linear", "threads": 1}


def table(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    y = np.where(x + rng.normal(size=rows) > 0.3, "yes", "no")
    return pl.DataFrame(
        {"id": [f"r{seed}-{n}" for n in range(rows)], "x": x, "z": rng.normal(size=rows), "y": y}
    )


def with_gaps(data):
    return data.with_columns(y=pl.when(pl.int_range(pl.len()) % 7 != 2).then("y"))


@pytest.fixture(scope="module")
def model():
    return weald.fit(table(), "y", **QUICK)


@pytest.mark.parametrize("options", [{}, {"repeats": 2}, {"time": "z"}, {"min_handled": "70%"}], ids=str)
def test_the_rows_join_to_the_data_and_give_the_models_figures(options):
    data = with_gaps(table())
    model = weald.fit(data, "y", **QUICK, **options)
    held, figures = model.held_out(), model.evaluation.metrics
    assert held.columns == ["row", "fold", "truth", *model.predict(table(3, seed=1)).columns]
    assert held.select("id", "truth").rows() == data[held["row"]].select("id", "y").rows()
    assert held["row"].is_sorted()
    assert held.height == model.evaluation.rows * options.get("repeats", 1)
    decided = held.drop_nulls("decision")
    assert (decided["decision"] == decided["truth"]).mean() == pytest.approx(figures["accuracy"].value)
    assert metrics.roc_auc_score(held["truth"], held["p_yes"]) == pytest.approx(figures["auc"].value)


def test_with_a_test_file_the_rows_are_its_own():
    test = with_gaps(table(40, seed=1))
    held = (model := weald.fit(table(), "y", test=test, **QUICK)).held_out()
    assert held["fold"].null_count() == held.height == model.evaluation.rows
    assert held.drop("row", "fold", "truth").equals(model.predict(test)[held["row"]])


def test_a_number_in_a_table_that_was_already_cut():
    data = table().rename({"id": "row"})
    model = weald.fit(weald.read(data).take(slice(50, None)), "x", **QUICK)
    held = model.held_out()
    assert held.select("row_input", "truth").rows() == data[50:][held["row"]].select("row", "x").rows()
    assert metrics.r2_score(held["truth"], held["prediction"]) == pytest.approx(
        model.evaluation.metrics["r2"].value
    )


def test_a_saved_model_keeps_no_rows_but_knows_them_again(model, tmp_path, caplog):
    model.save(tmp_path / "m.weald")
    for copy in (weald.load(tmp_path / "m.weald"), pickle.loads(pickle.dumps(model))):
        with pytest.raises(weald.WealdError, match="does not keep"):
            copy.held_out()
        caplog.clear()
        copy.predict(table(seed=1))
        assert not caplog.text
        copy.predict(pl.concat([table(), table(seed=1)]))
        assert "About 50% of these rows were in the training data" in caplog.text
        assert "held_out()" in caplog.text


def test_training_rows_are_noticed_in_any_batch(model, monkeypatch, caplog):
    monkeypatch.setattr("weald.io.request.BATCH_CELLS", 1)
    model.predict(pl.concat([table(450, seed=1), table()]))
    assert "flatter" in caplog.text


def test_rows_that_repeat_by_chance_raise_no_alarm_even_in_small_batches():
    rng = np.random.default_rng(0)
    for kinds, fresh in rng.integers([5, 4], [2_000, 30], (1_000, 2)):
        training = Fingerprint.of(rng.integers(kinds, size=500))
        assert not training.share_seen(rng.integers(kinds, size=fresh), beyond_doubt=True)
