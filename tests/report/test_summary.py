import numpy as np
import polars as pl
import pytest

import weald
from tests.workflow.samples import churn_table, spend_table
from weald.decision.costs import costs_from_mapping, make_policy
from weald.report.summary import rule_text


def many_classes(count):
    rng = np.random.default_rng(0)
    labels = np.arange(30 * count) % count
    return pl.DataFrame({"x": labels + rng.normal(size=len(labels)), "y": [f"kind {k}" for k in labels]})


@pytest.mark.parametrize(
    ("table", "target"),
    [(churn_table(), "churn"), (spend_table(), "spend"), (many_classes(3), "y"), (many_classes(40), "y")],
)
def test_the_summary_fits_one_screen(table, target):
    lines = str(weald.fit(table, target=target, trees=5)).split("\n")
    assert len(lines) <= 33
    assert max(map(len, lines)) <= 80


def test_the_text_gives_the_figures_of_the_json():
    model = weald.fit(churn_table(), target="churn", costs={"Yes": {"No": 5}}, trees=10)
    text, figures = " ".join(str(model).split()), model.to_dict()
    for loss in (figures["metrics"]["loss"], figures["baseline"]["loss"]):
        assert "{value:.3f} ({low:.3f} to {high:.3f})".format(**loss) in text
    value, low, high = (100 * share for share in figures["metrics"]["sensitivity"].values())
    assert f"Sensitivity {value:.1f}% ({low:.1f} to {high:.1f}) of Yes cases are caught" in text
    (cleared, needless), (missed, caught) = figures["confusion"]["counts"]
    assert f"Decided No Decided Yes Truly No {cleared} {needless} Truly Yes {missed} {caught}" in text
    assert "customer_id (identifier)" in text


@pytest.mark.parametrize(
    ("costs", "actions", "text"),
    [
        ({"Yes": {"No": 5}}, [], "Decide Yes when the chance of Yes is above 16.7%; otherwise No."),
        ({"Yes": {"No": 1000}}, [], "Decide Yes when the chance of Yes is above 0.0999%; otherwise No."),
        ({"No": {"Yes": 0}}, [], "Decide Yes for everyone: at these costs nothing else is ever better."),
        (
            {"Yes": {"call": 0.2}, "No": {"call": 0.2}},
            ["call"],
            "Decide Yes when the chance of Yes is above 80%; call when it is above 20%; otherwise No.",
        ),
    ],
)
def test_the_rule_in_words(costs, actions, text):
    assert rule_text(make_policy({"No": 7, "Yes": 3}, costs_from_mapping(costs), actions)) == text


def test_long_class_names_still_get_a_labelled_matrix():
    table = churn_table().with_columns(pl.col("churn") + " was what the customer said")
    model = weald.fit(table, target="churn", trees=5)
    (cleared, needless), _ = model.evaluation.confusion.counts
    assert f"Decided: [1] [2] Truly No was what the customer said [1] {cleared} {needless}" in " ".join(
        str(model).split()
    )


def test_a_class_that_is_never_caught_is_named():
    table = pl.DataFrame({"x": [0.5] * 50 + [1.5] * 40, "y": list("a" * 45 + "b" * 5 + "c" * 40)})
    assert "Least often caught: b (0.0%)" in str(weald.fit(table, target="y", trees=5))


def test_users_text_cannot_control_the_terminal():
    table = (
        churn_table(100)
        .with_columns(pl.col("churn", "plan") + "\x1b[2J\u202e")
        .rename({"tenure": "t\x1b[31m"})
    )
    model = weald.fit(table, target="churn", learner="tree", leaf_size=10)
    text = f"{model}{model.explain()}"
    assert "\\x1b[2J" in text
    assert not {"\x1b", "\u202e"} & set(text)
