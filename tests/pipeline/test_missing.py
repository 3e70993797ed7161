"""Gaps and absent columns, from the table to the decision."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import weald
from tests.workflow.samples import churn_table, spend_table
from weald import WealdError
from weald.cli import main
from weald.imputation import METHODS


def blanked(table, *columns):
    return table.with_columns(pl.lit(None).alias(column) for column in columns)


def test_a_blank_gets_the_training_shares():
    table = pl.DataFrame({"x": np.arange(100, 200), "y": ["a"] * 30 + ["b"] * 70})
    [row] = weald.fit(table, target="y", trees=10).predict(pl.DataFrame({"x": [None]})).to_dicts()
    assert (row["p_a"], row["p_b"], row["flags"]) == (pytest.approx(0.3), pytest.approx(0.7), "missing:x")


@pytest.mark.parametrize(
    ("method", "learner"),
    [*((method, "tree") for method in METHODS), ("auto", "linear"), ("gaussian", "knn")],
)
def test_every_method_survives_the_model_file(method, learner, tmp_path):
    model = weald.fit(spend_table(150), target="spend", impute=method, learner=learner, folds=2)
    model.save(tmp_path / "m.weald")
    rows = blanked(spend_table(20, seed=1), "plan").drop("usage")
    found = model.predict(rows, allow_absent=True)
    assert_frame_equal(
        weald.load(tmp_path / "m.weald").predict(rows, allow_absent=True), found, check_exact=True
    )
    assert model.to_dict()["impute"]["stored_rows"] == (150 if method in ("auto", "donors") else 0)
    whole = model.predict(spend_table(20, seed=1))
    assert (found["upper"] - found["lower"]).mean() > 1.2 * (whole["upper"] - whole["lower"]).mean()


def test_an_unseen_level_is_a_gap_and_the_note_says_what_is_done(churn, caplog):
    rows = churn_table(30, seed=1)
    unseen = churn.predict(rows.with_columns(plan=pl.lit("weekly")))
    assert "averaged over the values that similar training rows had" in caplog.text
    assert unseen["p_Yes"].equals(churn.predict(blanked(rows, "plan"))["p_Yes"])


def test_one_blank_row_makes_one_warning(caplog):
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(60, 8)), orient="row")
    model = weald.fit(table, target="column_0", trees=5, folds=2)
    caplog.clear()
    model.predict(
        pl.concat([table.head(2), blanked(table.head(1), *table.columns[:-1])], how="vertical_relaxed")
    )
    [warning] = caplog.messages
    assert "6 cells have no value, in 6 columns" in warning


@pytest.fixture(scope="module")
def tests_ordered():
    """Only the ill are given the test, so its gaps give the answer away."""
    rng = np.random.default_rng(0)
    ill = rng.random(300) < 0.3
    result = pl.Series(np.where(ill, rng.normal(size=300), np.nan), nan_to_null=True)
    table = pl.DataFrame(
        {"age": rng.integers(20, 80, 300), "result": result, "ill": np.where(ill, "yes", "no")}
    )
    return table, weald.fit(table, target="ill", trees=20, folds=2)


def test_a_blank_takes_its_route_but_an_absent_column_says_nothing(tests_ordered, caplog):
    table, model = tests_ordered
    assert model.predict(blanked(table, "result"))["p_yes"].max() < 0.1
    assert "takes its route for no value" in caplog.text
    caplog.clear()
    found = model.predict(table.drop("result"), allow_absent=True, strict=True)
    assert found["p_yes"].mean() == pytest.approx(0.3, abs=0.07)
    assert set(found["flags"]) == {"absent:result"}
    [warning] = caplog.messages
    assert "lacks the column 'result'. The answer is averaged" in warning


def test_absence_must_be_allowed_and_has_limits(tests_ordered, caplog):
    table, model = tests_ordered
    with pytest.raises(WealdError, match=r"lacks the column 'result'.*give allow_absent=True"):
        model.predict(table.drop("result"))
    with pytest.raises(WealdError, match=r"lacks 2 columns(?!.*allow-absent)"):
        model.evaluate(table.select("ill"), allow_absent=True)
    with pytest.raises(WealdError, match=r"lacks the column 'ill'(?!.*allow-absent)"):
        model.evaluate(table.drop("ill"), allow_absent=True)
    model.predict(table.rename({"result": "results"}), allow_absent=True)
    assert "If 'results' is 'result', rename it." in caplog.text


def test_the_commands_allow_absence(tests_ordered, tmp_path, monkeypatch, capsys):
    table, model = tests_ordered
    monkeypatch.chdir(tmp_path)
    model.save("m.weald")
    table.drop("age").write_csv("new.csv")
    for command in ("predict", "evaluate"):
        assert main([command, "m.weald", "new.csv"]) == 2
        assert main([command, "m.weald", "new.csv", "--allow-absent"]) == 0
    assert "rows that were in the training data go unnoticed" in capsys.readouterr().err


def test_a_date_or_a_text_is_missing_as_a_whole():
    rng = np.random.default_rng(0)
    days = rng.integers(700, size=300)
    late = days > 490
    words = np.array(["the", "parcel", "came", "to", "my", "door", "with", "a", "note", "from", "them"])
    table = pl.DataFrame(
        {
            "sent": [date(2022, 1, 1) + timedelta(int(day)) for day in days],
            "remark": [" ".join([*rng.choice(words, 6), "late" if one else "early"]) for one in late],
            "late": np.where(late, "yes", "no"),
        }
    )
    model = weald.fit(table, target="late", trees=20, folds=2, kind={"remark": "text"})
    for rows in (table.drop("sent"), table.drop("remark"), blanked(table, "remark")):
        assert (model.predict(rows, allow_absent=True)["decision"] == table["late"]).mean() > 0.97

    mixed = pl.concat([blanked(table.head(1), "sent", "remark"), table[1:3]], how="vertical_relaxed")
    found = model.predict(mixed)["p_yes"]
    assert found.to_list() == pytest.approx([late.mean(), *model.predict(table[1:3])["p_yes"]])
