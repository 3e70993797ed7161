import json
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy.stats import chi2_contingency

import weald
from tests.persistence.test_table_model import FORMAT_1
from tests.production.loans import BY_ROW, fitted, inputs, loans
from tests.workflow.samples import customers
from weald import WealdError
from weald.cli import main
from weald.monitoring.changes import _g_statistic
from weald.monitoring.columns import drifted_columns
from weald.monitoring.sampling import Reservoir
from weald.monitoring.summaries import Distribution
from weald.pipeline import drift
from weald.tables import Column, Kind, Schema

NEW = inputs(1_000, seed=1)
SOME = pl.int_range(pl.len()) % 3 == 0


@pytest.fixture(scope="module")
def model():
    return fitted(table=loans(1_500), costs={"bad": {"good": 5}}, reject_cost=0.6)


@pytest.mark.parametrize(
    ("column", "change", "how", "words"),
    [
        ("age", pl.col("age") + 12, "shift", "median is 5"),
        ("age", pl.col("age") / 12, "scale", "times narrower"),
        ("amount", pl.col("amount") * 100, "scale", "times as wide"),
        ("age", pl.lit(0), "stuck", "stuck at 0 in 100%"),
        ("grade", pl.lit("B"), "stuck", "stuck at 'B'"),
        ("town", pl.lit("town a0"), "stuck", "stuck at 'town a0'"),
        ("owns", pl.lit(False), "stuck", "stuck at"),
        ("grade", pl.when(SOME).then(pl.lit("A")).otherwise("grade"), "shift", "is 'A' in 49%"),
        ("town", pl.when(SOME).then(pl.lit("elsewhere")).otherwise("town"), "new levels", "33%"),
        ("income", pl.when(~SOME).then("income"), "blanks", "blank in 4"),
        ("income", pl.col("income").fill_null(40), "blanks", "blank in 0%"),
        ("age", pl.when(SOME).then(pl.lit("adult")).otherwise(pl.col("age").cast(str)), "unreadable", "33%"),
        ("opened", pl.col("opened") - timedelta(days=3_000), "shift", "median is 201"),
        ("opened", pl.date(2022, 6, 1), "stuck", "stuck at 2022-06-01"),
        ("opened", pl.date(9999, 12, 31), "stuck", "stuck at 9999-12-31"),
        ("opened", pl.when(~SOME).then("opened"), "blanks", "33%"),
    ],
)
def test_a_fault_is_named_and_no_other_column(model, column, change, how, words):
    found = model.monitor(NEW.with_columns(change.alias(column)))
    assert (found.drifted, found.verdict, found.columns[0].how) == ([column], "drifted", how)
    assert words in found.columns[0].description
    assert column in str(found).splitlines()[1]
    assert ("Do not rely" in str(found)) == (how in ("scale", "stuck", "unreadable"))
    json.dumps(found.to_dict(), allow_nan=False)


def test_swapped_columns_are_said_to_be(model):
    found = model.monitor(NEW.rename({"age": "amount", "amount": "age"}))
    assert {one.column: one.how for one in found.columns} == {"age": "swapped", "amount": "swapped"}


def test_the_column_that_the_model_relies_on_comes_first(model):
    assert model.explain().importances["grade"] > 2 * model.explain().importances["income"]
    assert model.monitor(NEW.with_columns(grade=pl.lit("A"), income=0)).drifted == ["grade", "income"]


def test_unchanged_rows_and_later_dates_are_stable(model):
    assert model.monitor(NEW).verdict == "stable"
    assert model.monitor(NEW.with_columns(pl.col("opened") + timedelta(days=2_000))).verdict == "stable"
    assert model.monitor(NEW.with_columns(opened=pl.date(2026, 1, 5))).verdict == "stable"


def test_a_change_beyond_the_middle_of_a_column_is_described_by_its_ends():
    def mostly_zero(table, factor):
        return table.with_columns(porch=pl.col("age") * factor * (pl.int_range(pl.len()) % 12 == 0))

    [found] = fitted(table=mostly_zero(loans(), 1)).monitor(mostly_zero(NEW, 100)).columns
    assert (found.how, "from 0 to 6,900" in found.description) == ("scale", True)


def test_a_column_that_only_costs_depend_on_is_checked(tmp_path):
    fitted(**BY_ROW, ignore="amount").save(tmp_path / "model.weald")
    found = weald.load(tmp_path / "model.weald").monitor(NEW.with_columns(pl.col("amount") * 100))
    assert found.drifted == ["amount"]
    found.report(tmp_path / "drift.html")


def test_what_is_not_checked_is_named(model):
    found = model.monitor(NEW.drop("age"), allow_absent=True)
    assert (found.verdict, "not checked: age" in str(found)) == ("partly checked", True)
    [note] = fitted(table=loans().with_columns(calls=0)).monitor(NEW[:50, :]).notes[-1:]
    assert (note.kind, "calls" in note.message) == ("constant", True)


def test_decisions_that_move_are_mentioned_though_no_column_does():
    def table(rows, seed, sign):
        a = np.random.default_rng(seed).normal(size=(2, rows))
        b = sign * 0.9 * a[0] + 0.44 * a[1]
        return pl.DataFrame({"a": a[0], "b": b, "lost": np.where(a[0] * b > 0, "bad", "good")})

    found = fitted(table=table(900, 0, 1), order=None).monitor(table(500, 1, -1))
    assert (found.drifted, "of the decisions have moved" in " ".join(str(found).split())) == ([], True)


def test_few_rows_are_not_called_stable_but_can_show_a_gross_fault(model):
    found = model.monitor(NEW[:40])
    assert (found.verdict, found.drifted) == ("too few rows", [])
    assert "Too few rows to judge" in str(found)
    assert model.monitor(NEW[:40].with_columns(age=0)).drifted == ["age"]
    with pytest.raises(WealdError, match="no rows"):
        model.monitor(NEW[:0])


def test_the_figures_are_those_of_predict(model):
    found, answers = model.monitor(NEW), model.predict(NEW)
    assert found.now.score == pytest.approx(answers["p_bad"].mean())
    assert found.now.referred == pytest.approx(answers["rejected"].mean())
    assert found.now.decisions["bad"] == pytest.approx(answers["decision"].eq_missing("bad").mean())
    assert found.now.loss == pytest.approx(answers["expected_loss"].clip(upper_bound=0.6).mean())
    assert found.then.loss == pytest.approx(model.held_out()["expected_loss"].clip(upper_bound=0.6).mean())


@pytest.mark.parametrize("target", ["stage", "paid"])
def test_other_targets(target, tmp_path):
    model, new = fitted(target), NEW.with_columns(pl.col("amount") * 3)
    found = model.monitor(new, by="owns", time="opened")
    answers = model.predict(new).select("^(p_.*|prediction)$").max_horizontal()
    assert (found.drifted, found.now.score) == (["amount"], pytest.approx(answers.mean()))
    found.report(tmp_path / "drift.html")
    assert "amount" in (tmp_path / "drift.html").read_text()


def test_segments_show_where_a_change_is_and_raise_no_alarm_of_their_own(model):
    branch = pl.when(pl.int_range(pl.len()) < 100).then(pl.lit("west")).otherwise(pl.lit("east"))
    new = inputs(4_000, seed=2).with_columns(branch=branch)
    new = new.with_columns(age=pl.when(pl.col("branch") == "west").then(45).otherwise("age"))
    found = model.monitor(new, by="Branch").to_dict()
    parts = {one["value"]: (one["rows"], one["drifted"]) for one in found["segments"]}
    assert (parts, found["drifted"]) == ({"east": (3_900, []), "west": (100, ["age"])}, [])
    with pytest.raises(WealdError, match="'region'"):
        model.monitor(new, by="region")


def test_a_change_in_the_last_period_is_an_alarm_though_the_whole_hides_it(model):
    new = inputs(4_000, seed=2).with_columns(week=pl.int_range(4_000) // 10)
    new = new.with_columns(grade=pl.when(pl.col("week") >= 375).then(pl.lit("A")).otherwise("grade"))
    assert model.monitor(new).drifted == []
    found = model.monitor(new, time="week")
    assert found.drifted == ["grade"]
    assert [bool(part.differing) for part in found.periods] == [False] * (len(found.periods) - 1) + [True]


def test_a_few_rows_of_the_next_month_do_not_hide_the_last(model):
    month = pl.int_range(3_002) // 250
    new = inputs(3_002, seed=2).with_columns(day=pl.date(2025 + month // 12, 1 + month % 12, 1))
    new = new.with_columns(grade=pl.when(month >= 11).then(pl.lit("A")).otherwise("grade"))
    assert model.monitor(new, time="day").drifted == ["grade"]


def test_a_long_file_is_judged_on_a_sample_of_all_of_it(model, monkeypatch):
    monkeypatch.setattr(drift, "_MOST_ROWS", 500)
    found = model.monitor(pl.concat([NEW, NEW, NEW.with_columns(pl.col("age") * 0)]))
    assert (found.rows, found.sampled, found.drifted) == (3_000, 500, ["age"])


@pytest.mark.parametrize("batch", [1, 7, 130, 1_000])
def test_the_sample_does_not_depend_on_the_batches(batch):
    reservoir = Reservoir(50)
    for start in range(0, 1_000, batch):
        reservoir.offer(min(batch, 1_000 - start), lambda rows, start=start: {"row": start + rows})
    expected = np.sort(np.argsort(np.random.default_rng(0).random(1_000))[:50])
    assert reservoir.sample()["row"].tolist() == expected.tolist()


def test_merged_samples_are_the_sample_of_all_the_rows():
    whole, sizes = Reservoir(50), [10, 0, 700, 45, 45, 200]
    for seed, (size, start) in enumerate(zip(sizes, np.cumsum(sizes) - sizes, strict=True)):
        part = Reservoir(50, seed)
        part.offer(size, lambda rows, start=start: {"row": start + rows})
        whole.merge(part)
    keys = np.concatenate([np.random.default_rng(seed).random(size) for seed, size in enumerate(sizes)])
    assert whole.sample()["row"].tolist() == np.sort(np.argsort(keys)[:50]).tolist()
    assert whole.n_offered == 1_000


def test_the_statistic_is_the_g_test():
    expected = chi2_contingency([[30, 170], [0, 90]], correction=False, lambda_="log-likelihood").statistic
    assert _g_statistic(np.array([30]), 200, np.array([0]), 90) == pytest.approx([expected])


DRAWS = {
    "with gaps": lambda rng, n: np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
    "counts": lambda rng, n: rng.poisson(0.3, n),
    "20 levels": lambda rng, n: rng.integers(20, size=n),
    "100 levels": lambda rng, n: rng.integers(100, size=n),
    "rare levels": lambda rng, n: np.minimum(rng.zipf(1.3, n), 999),
}


@pytest.mark.parametrize("name", DRAWS)
@pytest.mark.parametrize(("n_then", "n_now"), [(30, 5_000), (200, 5_000), (2_000, 200)])
def test_samples_of_one_population_seldom_raise_an_alarm(name, n_then, n_now):
    rng, alarms, has_levels = np.random.default_rng(0), 0, "levels" in name
    levels = tuple(map(str, range(1_000)))
    schema = Schema(
        (Column(name, Kind.CATEGORY, levels=levels) if has_levels else Column(name, Kind.NUMBER),), 1
    )
    for _ in range(100):
        then, now = (DRAWS[name](rng, n).astype(float) for n in (n_then, n_now))
        now[~np.isin(now, then) & has_levels] = np.inf
        summary = Distribution.of(then, is_ordered=not has_levels)
        alarms += len(drifted_columns({name: summary}, {name: now}, schema, {}))
    assert alarms <= 4


def test_a_column_of_many_rare_levels_is_stable_on_its_own_rows_and_can_be_stuck():
    table = loans(2_000).with_columns(town=pl.format("town {}", pl.int_range(2_000) ** 2 // 7_000))
    model = fitted(table=table, kind={"town": "category"})
    assert model.monitor(table[100:]).verdict == "stable"
    [found] = model.monitor(NEW[:30].with_columns(town=pl.lit("town 500"))).columns
    assert (found.column, found.how) == ("town", "stuck")


def test_a_model_that_stores_no_rows_is_monitored_in_full(tmp_path):
    fitted(impute="branches").save(tmp_path / "model.weald")
    model = weald.load(tmp_path / "model.weald")
    assert model.to_dict()["impute"]["stored_rows"] == 0
    assert model.monitor(NEW).verdict == "stable"
    assert model.monitor(NEW.with_columns(pl.col("age") + 12)).drifted == ["age"]


@pytest.mark.parametrize(("name", "sees_shifts"), [("forest", True), ("numeric", False)])
def test_a_file_in_format_1_gets_what_it_allows_and_says_what_it_lacks(name, sees_shifts, tmp_path):
    model, new = weald.load(FORMAT_1 / f"{name}.weald"), customers(400, seed=1)
    found = model.monitor(new)
    assert (found.verdict, found.then.score) == ("partly checked", None)
    assert "earlier release" in str(found)
    assert ("only blanks" in found.lacks) != sees_shifts
    assert model.monitor(new.with_columns(tenure=30)).drifted == ["tenure"] * sees_shifts
    found = model.monitor(new.with_columns(pl.col("tenure") * 12, plan=pl.lit("weekly")))
    assert set(found.drifted) == {"tenure", "plan"}
    found.report(tmp_path / "drift.html")


def test_the_command_exits_with_3_if_a_column_drifted(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("model.weald")
    NEW.write_csv("same.csv")
    NEW.with_columns(town=pl.lit("<script>"), grade=pl.lit("A")).write_csv("broken.csv")
    assert main(["monitor", "model.weald", "same.csv"]) == 0
    assert capsys.readouterr().out.startswith("No drift")
    assert main(["monitor", "model.weald", "broken.csv", "--json", "--report", "d.html", "--by", "town"]) == 3
    assert set(json.loads(capsys.readouterr().out)["drifted"]) == {"grade", "town"}
    page = (tmp_path / "d.html").read_text()
    assert (page.count("<svg"), "<script>" in page, "&lt;script&gt;" in page) == (3, False, True)


def test_predict_warns_of_gross_drift_once_and_of_a_mild_one_never(model, caplog):
    model.predict(NEW.with_columns(pl.col("age").clip(lower_bound=26)))
    assert "unlike the training" not in caplog.text
    model.predict(NEW.with_columns(age=45, grade=pl.lit("A")))
    assert caplog.text.count("unlike the training") == 1


def test_real_faults(real_data):
    telco = pl.read_csv(real_data / "telco" / "Telco-Customer-Churn.csv", infer_schema=False)
    model = weald.fit(telco[:5_000], "Churn", trees=10, leaf_size=10, folds=2)
    new = telco[5_000:]
    assert model.monitor(new).verdict == "stable"
    assert model.monitor(new.with_columns(pl.col("tenure").cast(int) / 12)).drifted == ["tenure"]
    assert model.monitor(new.with_columns(Contract=pl.lit("Month-to-month"))).drifted == ["Contract"]
