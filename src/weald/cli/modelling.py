"""The modelling flags. Each is a keyword of the same name in Python."""

from collections.abc import Callable
from typing import Any

from weald.cli.flags import Command, Repeated, flag, with_flags

_COSTS, _REFERRING, _MODEL = "Costs", "Referring unsure cases to a person", "Model"
_COLUMNS, _TESTING = "Choosing columns", "Testing"
_Text, _Whole, _Switch = str | None, int | None, bool | None

FLAGS = {
    "cost": flag(
        Repeated,
        _COSTS,
        "--cost",
        "TRUTH DECISION AMOUNT",
        "What DECISION costs when TRUTH holds. May be repeated. An unstated mistake costs 1.",
    ),
    "costs": flag(
        _Text, _COSTS, "--costs", "FILE", "Costs as a table: truths in rows, decisions in columns."
    ),
    "action": flag(
        Repeated, _COSTS, "--action", "NAME", "A decision that is not a class. State all its costs."
    ),
    "positive": flag(_Text, _COSTS, "--positive", "CLASS", "By default the dearer to miss, else the rarer."),
    "min_probability": flag(
        _Text, _REFERRING, "--min-probability", "SHARE", "Decide only when one class is at least this likely."
    ),
    "reject_cost": flag(
        _Text, _REFERRING, "--reject-cost", "AMOUNT", "What referring costs. Refer when deciding costs more."
    ),
    "min_handled": flag(
        _Text, _REFERRING, "--min-handled", "SHARE", "Decide this share, and refer the rest."
    ),
    "max_error": flag(
        _Text, _REFERRING, "--max-error", "SHARE", "Certify at most this error on the cases decided."
    ),
    "confidence": flag(_Text, _REFERRING, "--confidence", "SHARE", "Of the certificate. By default 95%."),
    "holdout": flag(_Text, _REFERRING, "--holdout", "SHARE", "The rows to certify on. By default up to 25%."),
    "task": flag(
        _Text,
        _MODEL,
        "--task",
        "TASK",
        "classify or regress. By default, text or up to 20 whole numbers are classes.",
    ),
    "learner": flag(
        _Text,
        _MODEL,
        "--learner",
        "NAME",
        "forest (the default), bagging, tree, knn, linear, network or auto.",
    ),
    "trees": flag(_Whole, _MODEL, "--trees", "N", "By default 100; 500 for a small table."),
    "leaf_size": flag(
        _Whole, _MODEL, "--leaf-size", "N", "The fewest rows in a leaf. By default, chosen for you."
    ),
    "bag": flag(_Whole, _MODEL, "--bag", "N", "Average N copies of the learner, each fitted to a resample."),
    "tune": flag(_Switch, _MODEL, "--tune", None, "Search the learner's main settings."),
    "impute": flag(
        _Text,
        _MODEL,
        "--impute",
        "METHOD",
        "For blank inputs: auto, donors, gaussian, branches, mean or route.",
    ),
    "select": flag(_Text, _COLUMNS, "--select", "METHOD", "Use only the columns that matter. Try auto."),
    "max_columns": flag(_Whole, _COLUMNS, "--max-columns", "K", "The most columns to select."),
    "force": flag(Repeated, _COLUMNS, "--force", "COLUMN", "A column that is always selected."),
    "prices": flag(_Text, _COLUMNS, "--prices", "FILE", "Column names, and what each costs to measure."),
    "pca": flag(
        _Text, _COLUMNS, "--pca", "K|SHARE", "Learn from K principal components, or a share of variance."
    ),
    "folds": flag(_Whole, _TESTING, "--folds", "N", "For the cross-validation. By default 5."),
    "repeats": flag(_Whole, _TESTING, "--repeats", "N", "Repeat it with other folds."),
    "group": flag(
        _Text, _TESTING, "--group", "COLUMN", "Keep rows that share this, such as a patient's, together."
    ),
    "time": flag(_Text, _TESTING, "--time", "COLUMN", "Learn from earlier rows, and test on later ones."),
    "weight": flag(_Text, _TESTING, "--weight", "COLUMN", "How much each row counts."),
    "test": flag(_Text, _TESTING, "--test", "FILE", "Test on this file, in place of folds."),
    "shuffle_check": flag(
        _Switch, _TESTING, "--shuffle-check", None, "Rerun on shuffled labels, which should score as chance."
    ),
}
COSTS = ("cost", "costs", "action")
RULE = (*COSTS, "min_probability", "reject_cost")


def with_modelling_options(*names: str) -> Callable[[Command], Command]:
    """Replace a command's `modelling` parameter with these flags, or all. It gets those given."""
    flags = {name: FLAGS[name] for name in names or FLAGS}
    return lambda command: with_flags(command, "modelling", flags, dict)


def keywords(modelling: dict[str, Any]) -> dict[str, Any]:
    """The flags as Python's keywords, where --cost and --costs are both `costs`."""
    from weald.decision.costs import stated_cost
    from weald.pipeline.cost_table import stated_costs

    rest = {name: value for name, value in modelling.items() if name != "cost"}
    if "cost" not in modelling:
        return rest
    return rest | {
        "costs": [stated_cost(*words) for words in modelling["cost"]] + stated_costs(rest.get("costs"))
    }


def files_among(modelling: dict[str, Any]) -> list[str]:
    return [modelling[name] for name in ("costs", "prices", "test") if name in modelling]
