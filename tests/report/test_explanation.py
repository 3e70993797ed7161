import json
import re

import numpy as np
import polars as pl
import pytest

import weald
from tests.workflow.samples import churn_table, spend_table


def holds(condition, row):
    """Follow one printed condition as a reader would."""
    name = condition.split()[0]
    value = row[name]
    if value is None:
        return condition.endswith(("(or blank)", " is blank"))
    condition = condition.removesuffix(" (or blank)")
    if condition.endswith(" blank"):
        return condition.endswith(" is not blank")
    if found := re.fullmatch(r"\w+ is (not )?(.*)", condition):
        return (value in re.split(r", | or ", found[2])) != bool(found[1])
    tests = re.findall(r"(<=|>) (\S+)", condition)
    assert tests, condition
    return all((value <= float(limit)) == (sign == "<=") for sign, limit in tests)


def at_thresholds(table, rules):
    """Rows whose values equal each printed threshold, and its neighbouring floats."""
    text = " ".join(condition for rule in rules for condition in rule["conditions"])
    moved = [
        table.head(40).with_columns(pl.lit(value).alias(name))
        for name, limit in set(re.findall(r"(\w+) (?:<=|>) (\S+)", text))
        for value in (np.nextafter(float(limit), -np.inf), float(limit), np.nextafter(float(limit), np.inf))
    ]
    return pl.concat([table, *moved], how="vertical_relaxed")


@pytest.mark.parametrize(
    ("table", "target", "field"),
    [(churn_table(600), "churn", "decision"), (spend_table(600), "spend", "prediction")],
)
def test_the_printed_rules_are_the_model_even_at_a_threshold(table, target, field):
    table = table.with_columns(pl.col("usage") / 7, pl.col("tenure") / 3)
    model = weald.fit(table, target=target, learner="tree", leaf_size=25)
    rules = model.explain().to_dict()["rules"]
    assert len(rules) > 3
    rows = at_thresholds(table, rules)
    for row, answer in zip(rows.iter_rows(named=True), model.predict(rows)[field], strict=True):
        fired = [rule for rule in rules if all(holds(condition, row) for condition in rule["conditions"])]
        # Where a leaf's training rows had no blank, its rule does not say where one would go.
        assert len(fired) == 1 or (row["usage"] is None and not fired)
        assert [rule[field] for rule in fired] == [pytest.approx(answer)] * len(fired)
    for rule in rules:
        covered = [
            row for row in table.iter_rows(named=True) if all(holds(c, row) for c in rule["conditions"])
        ]
        assert len(covered) == rule["rows"]


def test_the_worked_example_splits_on_the_hat():
    table = pl.DataFrame({"gender": list("MMMMFFFF"), "hat": list("TFFFTTTF"), "glasses": list("FTFFTTFF")})
    explanation = weald.fit(table, target="gender", learner="tree", leaf_size=1).explain()
    root, first = explanation.tree[:2]
    assert (root.counts, root.gain) == ({"F": 4, "M": 4}, pytest.approx(0.1887219))
    assert first.condition.startswith("hat is")
    assert "All rows: 8 rows (F 4, M 4), gain 0.1887" in str(explanation)


def test_a_split_on_being_blank_is_worded_so():
    table = pl.DataFrame({"x": [5, 6, 5, None, None] * 4, "y": [0, 0, 0, 1, 1] * 4})
    rules = weald.fit(table, target="y", learner="tree").explain().to_dict()["rules"]
    assert {rule["decision"]: rule["conditions"] for rule in rules} == {
        "0": ["x is not blank"],
        "1": ["x is blank"],
    }


def test_importances_are_summed_to_the_users_columns():
    rng = np.random.default_rng(0)
    days = np.datetime64("2020-01-01") + rng.integers(0, 900, 400)
    table = pl.DataFrame({"day": days, "noise": rng.normal(size=400), "open": np.is_busday(days)})
    explanation = weald.fit(table, target="open", trees=20).explain()
    assert list(explanation.importances) == ["day", "noise"]
    assert explanation.importances["day"] > 0.9
    assert sum(explanation.importances.values()) == pytest.approx(1)
    assert json.loads(json.dumps(explanation.to_dict())) == explanation.to_dict()


def test_importances_from_noise_carry_a_caution():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"a": rng.random(300), "b": rng.random(300), "y": rng.integers(2, size=300)})
    assert "Caution" in repr(weald.fit(table, "y", trees=20).explain())
    assert weald.fit(table.with_columns(y=pl.col("a") > 0.5), "y", trees=20).explain().beats_luck


@pytest.mark.parametrize(
    "options", [{"learner": "knn"}, {"learner": "linear", "bag": 2, "pca": "99%"}], ids=str
)
def test_learners_without_splits_are_explained_too(options):
    explanation = weald.fit(spend_table(), "spend", folds=2, **options).explain()
    assert sum(explanation.importances.values()) == pytest.approx(1)
    assert f"{max(explanation.importances.values()):.1%}" in str(explanation)
    assert explanation.to_dict()["tree"] is None


def test_a_linear_model_says_which_way_each_column_works(tmp_path):
    random = np.random.default_rng(0)
    age, plan = random.normal(size=200), random.choice(["basic", "gold", "trial"], 200)
    fate = np.where(2 * (plan == "trial") - age + random.normal(size=200) > 1.5, "gone", "stayed")
    table = pl.DataFrame({"age": age, "plan": plan, "fate": fate})
    weald.fit(table, "fate", learner="linear", tune=True, folds=2).save(tmp_path / "model.weald")
    explanation = weald.load(tmp_path / "model.weald").explain()
    assert explanation.effects == {"age": "lower values", "plan": "trial"}
    assert "the chance of gone" in " ".join(str(explanation).split())
    assert len(re.findall(r"linear.* chosen", str(explanation))) == 1


def test_a_trees_rules_say_where_cases_are_referred():
    table = churn_table()
    model = weald.fit(table, "churn", learner="tree", leaf_size=30, min_probability="80%", folds=2)
    rules = model.explain().to_dict()["rules"]
    referred = sum(rule["rows"] for rule in rules if rule["decision"] is None)
    assert 0 < referred == model.predict(table)["rejected"].sum()
    assert "then refer to a person" in str(model.explain())
