import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import weald
from tests.workflow.samples import churn_table, spend_table
from weald import WealdError

NEW = churn_table(300, seed=1)


def relabelled(old, new, rows=None):
    chosen = (pl.col("churn") == old) & (pl.int_range(pl.len()) < (rows or NEW.height))
    return NEW.with_columns(churn=pl.when(chosen).then(pl.lit(new, pl.String)).otherwise("churn"))


def test_each_decision_has_the_least_expected_loss(churn):
    result = churn.predict(NEW.drop("churn"))
    assert result.columns == [
        "customer_id",
        "decision",
        "rejected",
        "p_No",
        "p_Yes",
        "expected_loss",
        "flags",
    ]
    assert result["customer_id"].to_list() == NEW["customer_id"].to_list()
    no, yes = result["p_No"].to_numpy(), result["p_Yes"].to_numpy()
    np.testing.assert_allclose(no + yes, 1)
    np.testing.assert_allclose(result["expected_loss"], np.minimum(no, 5 * yes))
    assert result["decision"].to_list() == np.where(no < 5 * yes, "Yes", "No").tolist()
    assert not result["rejected"].any()


def test_columns_are_matched_by_name_and_rows_stand_alone(churn):
    whole = churn.predict(NEW)
    assert_frame_equal(
        churn.predict(NEW.select(NEW.columns[::-1]).with_columns(extra=1)), whole, check_exact=True
    )
    assert_frame_equal(churn.predict(NEW[7:8]), whole[7:8], check_exact=True)
    with pytest.raises(WealdError, match="tenure"):
        churn.predict(NEW.drop("tenure"))


def test_an_unseen_level_is_flagged_refused_or_mapped(churn):
    renamed = NEW.with_columns(pl.col("plan").replace("monthly", "flexi"))
    flagged = churn.predict(renamed)["flags"].str.contains(":plan")
    assert flagged.to_list() == (NEW["plan"] == "monthly").to_list()
    with pytest.raises(WealdError, match="flexi"):
        churn.predict(renamed, strict=True)
    assert_frame_equal(churn.predict(renamed, map={"plan": {"flexi": "monthly"}}), churn.predict(NEW))


def test_an_identifier_that_clashes_gets_a_suffix():
    table = churn_table(60).with_columns(
        decision="customer_id", flags="customer_id", flags_input="customer_id"
    )
    model = weald.fit(table, target="churn", trees=3, id=["decision", "flags", "flags_input"])
    result = model.predict(table)
    assert result.columns[:5] == [
        "customer_id",
        "decision_input",
        "flags_input_input",
        "flags_input",
        "decision",
    ]
    assert result["decision_input"].to_list() == table["customer_id"].to_list()


def test_intervals_cover_what_they_promise(spend):
    new = spend_table(2000, seed=1)
    for interval, share in [(None, 0.9), ("50%", 0.5)]:
        result = spend.predict(new, interval=interval)
        assert result.columns == ["customer_id", "prediction", "lower", "upper", "flags"]
        covered = new["spend"].is_between(result["lower"], result["upper"]).mean()
        assert covered == pytest.approx(share, abs=0.08)
        assert spend.evaluate(new, interval=interval).metrics["coverage"].value == covered


def test_evaluation_scores_the_decisions_that_predict_makes(churn):
    decisions = churn.predict(NEW)["decision"]
    missed = ((NEW["churn"] == "Yes") & (decisions == "No")).sum()
    needless = ((NEW["churn"] == "No") & (decisions == "Yes")).sum()
    evaluation = churn.evaluate(NEW)
    assert evaluation.metrics["loss"].value == pytest.approx((5 * missed + needless) / NEW.height)
    assert (evaluation.origin, evaluation.folds) == ("new rows", None)


def test_labels_in_another_spelling_are_matched_with_a_note(churn):
    evaluation = churn.evaluate(relabelled("Yes", "yes."))
    assert evaluation.metrics == churn.evaluate(NEW).metrics
    assert any("yes." in note.message for note in evaluation.notes)
    assert (
        churn.evaluate(relabelled("Yes", "Left"), map={"churn": {"Left": "Yes"}}).metrics
        == evaluation.metrics
    )


def test_a_label_never_seen_is_a_mistake_and_a_warning(churn):
    table = relabelled("No", "Paused", rows=20)
    evaluation = churn.evaluate(table)
    assert evaluation.confusion.truths == ("No", "Yes", "Paused")
    assert evaluation.metrics["accuracy"].value == (churn.predict(table)["decision"] == table["churn"]).mean()
    assert any(note.warning and "Paused" in note.message for note in evaluation.notes)
    with pytest.raises(WealdError, match="Paused"):
        churn.evaluate(table, strict=True)


def test_unlabelled_rows_are_left_out_and_counted(churn):
    table = relabelled("No", None, rows=20)
    evaluation = churn.evaluate(table)
    assert evaluation.metrics == churn.evaluate(table.drop_nulls("churn")).metrics
    assert [note.count for note in evaluation.notes if note.kind == "no-target"] == [
        table["churn"].null_count()
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (NEW.drop("churn"), "churn"),
        (NEW.with_columns(churn=pl.lit(None, pl.String)), "Model.predict"),
        (NEW.with_columns(churn=pl.lit("Left")), "classes are 'No', 'Yes'"),
    ],
)
def test_evaluation_needs_labels_that_it_knows(churn, table, message):
    with pytest.raises(WealdError, match=message):
        churn.evaluate(table)


def test_testing_on_training_rows_is_noticed(spend):
    def found(table):
        evaluation = spend.evaluate(table)
        return evaluation.origin, [note.message for note in evaluation.notes if note.kind == "training-rows"]

    training, fresh = spend_table(800), spend_table(800, seed=1)
    assert found(fresh) == ("new rows", [])
    origin, (message,) = found(training.reverse().head(50))
    assert (origin, message[:10]) == ("in sample", "About 100%")
    origin, (message,) = found(pl.concat([training, fresh]))
    assert origin == "new rows"
    assert 45 <= int(message[6:8]) <= 55


def test_rows_that_repeat_by_coincidence_are_not_called_training_rows():
    coarse = pl.col("plan", "churn"), pl.col("tenure") // 10
    model = weald.fit(churn_table().select(*coarse), target="churn", trees=3)
    assert model.evaluate(NEW.select(*coarse)).notes == ()
