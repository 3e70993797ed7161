"""Costs, the reject option and certificates, through `weald.fit`."""

import logging
import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer

import weald
from tests.workflow.samples import churn_table, spend_table
from weald.pipeline.training_pipeline import TrainingPipeline

QUICK = {"trees": 30, "leaf_size": 5, "folds": 2}


def error_and_share(model, table, **rule):
    made = model.predict(table, **rule)
    assert made["decision"].is_null().equals(made["rejected"], check_names=False)
    return (made["decision"] != table["churn"]).mean(), 1 - made["rejected"].mean()


@pytest.fixture(scope="module")
def fresh():
    return churn_table(6000, seed=1)


@pytest.fixture(scope="module")
def promised():
    return weald.fit(churn_table(3000), "churn", max_error="8%", **QUICK)


@pytest.fixture(scope="module")
def plain():
    return weald.fit(churn_table(1500), "churn", **QUICK)


def test_a_certified_promise_holds_for_the_saved_model(promised, fresh, tmp_path):
    promised.save(tmp_path / "model.weald")
    loaded = weald.load(tmp_path / "model.weald")
    error, share = error_and_share(loaded, fresh)
    assert loaded.certificate == promised.certificate
    assert loaded.certificate.certified
    assert error <= 0.08
    assert 0.3 < share < 1
    assert loaded.predict(fresh).equals(promised.predict(fresh))
    assert str(loaded) == str(promised)


def test_no_step_learns_from_the_rows_that_certify(monkeypatch):
    learned, learn = [], TrainingPipeline._learn
    monkeypatch.setattr(
        TrainingPipeline,
        "_learn",
        lambda self, table, *rest: learned.append(table.lines) or learn(self, table, *rest),
    )
    table = churn_table(1200)
    model = weald.fit(table, "churn", max_error=0.1, test=churn_table(50, seed=2), **QUICK | {"folds": None})
    unseen = table.filter(~pl.int_range(1, pl.len() + 1).is_in(learned[0].tolist()))
    made, certificate = model.predict(unseen), model.certificate
    assert certificate.rows == unseen.height == 300
    assert certificate.handled == (~made["rejected"]).sum()
    assert certificate.errors == (made["decision"] != unseen["churn"]).sum()


def test_a_share_is_handled_with_no_certificate(fresh):
    model = weald.fit(churn_table(1500), "churn", min_handled="70%", **QUICK | {"trees": 100})
    assert model.certificate is None
    assert error_and_share(model, fresh)[1] == pytest.approx(0.7, abs=0.04)
    assert model.evaluation.metrics["handled"].value == pytest.approx(0.7, abs=0.04)


def test_without_a_certificate_the_threshold_is_called_an_estimate(fresh, caplog):
    model = weald.fit(churn_table(200), "churn", max_error="5%", **QUICK)
    assert not model.certificate.certified
    assert "estimate" in str(model)
    with caplog.at_level(logging.WARNING, "weald"):
        assert error_and_share(model, fresh)[1] < 1
    assert "not certified" in caplog.text


def test_the_loss_counts_what_referring_costs(fresh):
    model = weald.fit(churn_table(600), "churn", costs={"Yes": {"No": 5}}, reject_cost=0.4, **QUICK)
    made = model.predict(fresh)
    assert made["rejected"].equals(made["expected_loss"] >= 0.4, check_names=False)
    wrong, churns = (made["decision"] != fresh["churn"]).cast(float), (fresh["churn"] == "Yes").cast(float)
    losses = (wrong * (1 + 4 * churns)).fill_null(0.4)
    assert model.evaluate(fresh).metrics["loss"].value == pytest.approx(losses.mean())


def test_new_costs_give_what_a_refit_would(plain, fresh):
    rule = {"costs": {"Yes": {"No": 9, "call": 0.7}, "No": {"call": 0.7}}, "action": "call"}
    refitted = weald.fit(churn_table(1500), "churn", **rule, **QUICK)
    assert plain.predict(fresh, **rule).equals(refitted.predict(fresh))
    assert refitted.predict(fresh, costs={"Yes": {"No": 1}}).equals(plain.predict(fresh))


def test_other_costs_void_a_certificate(promised, fresh, caplog):
    with caplog.at_level(logging.WARNING, "weald"):
        promised.predict(fresh.head(5), costs={"Yes": {"No": 1}})
        assert "does not cover" not in caplog.text
        promised.predict(fresh.head(5), costs={"Yes": {"No": 5}})
    assert "does not cover" in caplog.text


def test_other_costs_are_said_to_move_the_share_referred(promised, fresh, caplog):
    with caplog.at_level(logging.WARNING, "weald"):
        promised.predict(fresh.head(5), costs={"Yes": {"No": 5}}, reject_cost=0.5)
        assert "different share" not in caplog.text
        promised.predict(fresh.head(5), costs={"Yes": {"No": 5}})
    assert "different share" in caplog.text


def test_fresh_rows_certify_a_threshold_for_a_model_that_has_none(plain, fresh):
    evaluation = plain.evaluate(fresh, max_error="6%")
    certificate = evaluation.certificate
    assert certificate.certified
    typed = certificate.statement.rpartition("min_probability='")[2].removesuffix("'.")
    error, share = error_and_share(plain, fresh, min_probability=typed)
    assert (error, share) == pytest.approx(
        (evaluation.metrics["error"].value, evaluation.metrics["handled"].value)
    )
    assert error < 0.06
    assert plain.evaluate(fresh).certificate is None


def test_fresh_rows_test_a_saved_rule_as_it_stands(promised, fresh):
    flipped = fresh.with_columns(pl.col("churn").shuffle(seed=0))
    assert promised.evaluate(fresh, max_error=0.1).certificate.threshold == promised.certificate.threshold
    assert promised.evaluate(flipped).certificate.verdict == "out of reach"


def test_neither_copies_nor_training_rows_certify(promised, fresh):
    copied = promised.evaluate(pl.concat([fresh.head(20)] * 10), max_error=0.1).certificate
    assert (copied.certified, copied.rows) == (False, 20)
    assert "training data" in promised.evaluate(churn_table(3000)).certificate.statement


def test_rows_that_lack_a_column_could_be_training_rows_and_do_not_certify(promised):
    evaluation = promised.evaluate(churn_table(3000).drop("noise"), max_error=0.2, allow_absent=True)
    assert not evaluation.certificate.certified
    assert "training-rows" in {note.kind for note in evaluation.notes}


def test_groups_are_watched_in_a_test_file_and_named_in_a_certificate(fresh):
    table = churn_table(300).with_columns(site=pl.int_range(pl.len()) // 3)
    test = fresh.head(50).with_columns(site=pl.int_range(pl.len()) + 93)
    model = weald.fit(table, "churn", group="site", test=test, max_error=0.5, trees=10)
    assert [note.count for note in model.notes if note.kind == "shared-groups"] == [7]
    assert "one random row of each site" in " ".join(str(model).split())
    assert "same 'site'" in model.evaluate(fresh.head(300), max_error=0.5).certificate.statement


def test_a_promise_in_time_is_made_on_the_latest_rows_and_mentions_drift():
    table = churn_table(2000).with_columns(week=pl.int_range(pl.len()) // 50)
    model = weald.fit(table, "churn", max_error=0.15, time="week", **QUICK)
    assert "drift" in model.certificate.statement
    drifted = table.with_columns(
        pl.when(pl.col("week") < 30).then("churn").otherwise(pl.col("churn").shuffle(0))
    )
    assert not weald.fit(drifted, "churn", max_error=0.15, time="week", **QUICK).certificate.certified


def test_at_1000_to_1_a_small_table_clears_nobody_and_says_why():
    bundle = load_breast_cancer()
    table = pl.DataFrame(bundle.data).with_columns(y=bundle.target_names[bundle.target])
    model = weald.fit(table, "y", costs={"malignant": {"benign": 1000}}, trees=100, folds=3)
    assert model.evaluation.metrics["loss"].value == model.evaluation.baseline.loss.value
    assert "1,001 low-risk rows" in next(
        note.message for note in model.notes if note.kind == "too-little-evidence"
    )


def test_at_1000_to_1_many_rows_in_few_groups_are_said_to_count_as_few():
    table = pl.DataFrame({"x": np.arange(1200.0), "y": np.arange(1200) > 900, "site": np.arange(1200) % 20})
    model = weald.fit(table, "y", costs={True: {False: 1000}}, group="site", **QUICK)
    assert any("one site count as one" in note.message for note in model.notes)


def test_after_selection_noise_is_not_calibrated_into_confidence():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame(rng.normal(size=(300, 1500)))
    table = rows.head(80).with_columns(y=np.arange(80) % 2)
    chances = [
        weald.fit(table, "y", select="pearson", max_columns=15, trees=50, folds=2, seed=seed).predict(
            rows[80:]
        )["p_1"]
        for seed in range(3)
    ]
    assert np.mean([(chance - 0.5).abs().mean() for chance in chances]) < 0.1


@pytest.mark.parametrize(
    "options", [{"learner": "linear"}, {"learner": "knn"}, {"select": "pearson", "trees": 30}]
)
def test_any_pipelines_intervals_cover(options):
    model = weald.fit(spend_table(600), "spend", folds=2, **options)
    assert model.evaluate(spend_table(3000, seed=1)).metrics["coverage"].value == pytest.approx(0.9, abs=0.04)


def test_intervals_cover_by_weight():
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=2000), rng.choice([1, 10], 2000, p=[0.8, 0.2])
    table = pl.DataFrame({"x": x, "w": weight, "y": x + weight * rng.normal(size=2000)})
    model = weald.fit(table, "y", weight="w", learner="linear", folds=2)
    assert model.evaluation.metrics["coverage"].value == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(("bend", "verdicts"), [(0, {"level", "worse"}), (1, {"better"})])
def test_the_linear_rival_wins_only_where_it_should(bend, verdicts):
    x = np.random.default_rng(0).normal(size=(500, 3))
    table = pl.DataFrame(x).with_columns(y=(x[:, 0] * x[:, 1] if bend else x.sum(axis=1)) > 0)
    model = weald.fit(table, "y", **QUICK)
    assert model.rival.verdict in verdicts
    assert ("learner='linear'" in str(model)) != bend


def test_the_shuffle_check_catches_a_step_that_remembers_labels(monkeypatch):
    table = churn_table(300)
    assert weald.fit(table, "churn", shuffle_check=True, **QUICK).shuffle_check.passed
    monkeypatch.setattr(
        "weald.pipeline.checks.folds_for",
        lambda target, *_: [weald.evaluation.folds.Fold(np.arange(300), np.arange(300))],
    )
    cheat = weald.fit(table, "churn", shuffle_check=True, trees=30, leaf_size=1, folds=2)
    assert not cheat.shuffle_check.passed
    assert "shuffle-check" in {note.kind for note in cheat.notes}


def test_a_test_file_scores_the_saved_model(fresh):
    model = weald.fit(churn_table(300), "churn", test=fresh, trees=30)
    assert model.evaluation.metrics == model.evaluate(fresh).metrics
    assert (model.evaluation.origin, model.rival.own) == ("new rows", model.evaluation.metrics["loss"])


def test_a_pickle_leaves_the_training_rows_behind(plain, fresh):
    twin = pickle.loads(pickle.dumps(plain))
    assert twin.training is None
    assert twin.predict(fresh).equals(plain.predict(fresh))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_error": 0.01, "weight": "tenure"}, "weighted rows"),
        ({"max_error": 0.01, "reject_cost": 0.1}, "Keep one"),
        ({"max_error": 0.01, "task": "regress", "target": "tenure"}, "for classes"),
        ({"test": churn_table(9), "folds": 3}, "drop folds"),
        ({"test": churn_table(9).drop("tenure")}, "tenure"),
        ({"test": churn_table(9).with_columns(churn=pl.lit("maybe"))}, "does not know"),
        ({"max_columns": 3}, "Add select"),
        ({"group": "churn"}, "both the target and the group"),
        ({"learner": "knn", "impute": "branches"}, "branches"),
    ],
)
def test_contradictions_are_named_before_any_work(options, message, monkeypatch):
    monkeypatch.delattr(TrainingPipeline, "fit")
    with pytest.raises(weald.WealdError, match=message):
        weald.fit(churn_table(50), **{"target": "churn"} | options)
