"""An evaluation in words and small tables."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest

from weald.core.text import counted, shortened
from weald.core.wording import figure, listing, percent
from weald.decision.policy import Policy
from weald.evaluation.figures import Baseline, Confusion, Estimate, Evaluation
from weald.evaluation.predictions import Origin
from weald.report.layout import fits, grid, sections, wrapped

_MOST_MATRIX_ROWS = 10
_COMMONEST_MISTAKES = 4

_NAMES = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "npv": "Neg. predictive value",
    "f_score": "F-score",
    "auc": "AUC",
}
_MEANINGS_OF_AVERAGES = {
    "accuracy": "of cases are decided rightly",
    "sensitivity": "of a class's cases are caught",
    "specificity": "of other cases are excluded",
    "precision": "of calls for a class are right",
    "npv": "of exclusions are right",
    "f_score": "sensitivity with precision",
    "auc": "0.5 is chance, 1 is perfect",
}


def scores_text(evaluation: Evaluation, policy: Policy | None) -> str:
    heading = [_how_tested(evaluation)]
    if policy is None or evaluation.baseline is None or evaluation.confusion is None:
        return sections(heading + _number_metrics(evaluation) + _number_verdict(evaluation))
    return sections(
        heading + _losses(evaluation.metrics["loss"], evaluation.baseline, policy),
        _confusion(evaluation.confusion, len(policy.classes)),
        _class_metrics(evaluation, policy),
    )


def _how_tested(evaluation: Evaluation) -> str:
    rows = {
        Origin.OUT_OF_FOLD: f"rows held out in turn ({evaluation.folds}-fold cross-validation)",
        Origin.NEW_ROWS: f"the {counted(evaluation.rows, 'labelled row')}",
        Origin.OUT_OF_BAG: "rows that each tree had not seen",
        Origin.IN_SAMPLE: f"{counted(evaluation.rows, 'row')} that it learned from",
    }
    return f"Tested on {rows[evaluation.origin]}, with 95% intervals:"


def _cells(estimate: Estimate, style: Callable[[float], str]) -> list[str]:
    low, high = (style(end).removesuffix("%") for end in (estimate.low, estimate.high))
    return [style(estimate.value), f"({low} to {high})"]


def _decimals(value: float) -> str:
    return "0.999" if 0.999 < value < 1 else f"{value:z.3f}"  # only a perfect score looks perfect


def _losses(loss: Estimate, baseline: Baseline, policy: Policy) -> list[str]:
    style = partial(figure, scale=max(abs(loss.low), abs(loss.high)))
    what = "Loss (mistakes) per case" if policy.counts_mistakes else "Loss per case"
    rows = [
        [f"{what} by this rule", *_cells(loss, style)],
        [f"Best single action, {baseline.decision} for everyone", *_cells(baseline.loss, style)],
    ]
    return grid(rows, "<><") + wrapped(_loss_verdict(baseline, style), "  ", "  ")


def _loss_verdict(baseline: Baseline, style: Callable[[float], str]) -> str:
    saving, everyone = baseline.saving, f"{baseline.decision} for everyone"
    if saving.value <= 0:
        return f"The rule does no better than deciding {everyone}. Do not rely on it."
    part = saving.value / baseline.loss.value if baseline.loss.value > 0 else None
    less = f"{percent(part)} less" if part is not None and part <= 1 else f"{style(saving.value)} less a case"
    if saving.low <= 0:
        return f"The rule loses {less}, but that could be luck. More rows would tell."
    return f"The rule loses {less}, which is more than luck would explain."


def _confusion(confusion: Confusion, n_classes: int) -> list[str]:
    """The matrix with the fullest labels that fit."""
    truths, decisions = [f"Truly {name}" for name in confusion.truths], confusion.decisions
    numbers = [f"[{k + 1}]" for k in range(n_classes)]
    numbered = [
        f"{shortened(truth, 36)} {number}" for truth, number in zip_longest(truths, numbers, fillvalue="")
    ]
    layouts = [
        (truths, ["", *(f"Decided {name}" for name in decisions)]),
        (truths, ["Decided:", *decisions]),
        (numbered, ["Decided:", *numbers, *decisions[n_classes:]]),
    ]
    for labels, header in layouts if len(truths) <= _MOST_MATRIX_ROWS else ():
        body = [
            [label, *map("{:,}".format, row)] for label, row in zip(labels, confusion.counts, strict=True)
        ]
        if fits(lines := grid([header, *body], "<" + ">" * len(decisions))):
            return lines
    return _commonest_mistakes(confusion, n_classes)


def _commonest_mistakes(confusion: Confusion, n_classes: int) -> list[str]:
    """For a matrix too large to show."""
    mistakes = [
        (count, truth, confusion.decisions[j], sum(row))
        for i, (truth, row) in enumerate(zip(confusion.truths, confusion.counts, strict=True))
        for j, count in enumerate(row[:n_classes])
        if count and i != j
    ]
    if not mistakes:
        return ["  No case was given a wrong class (--json has the confusion matrix)."]
    mistakes.sort(key=lambda mistake: -mistake[0])
    rows = [
        [f"Truly {truth}, decided {decision}", f"{count:,}", f"of {counted(total, 'row')}"]
        for count, truth, decision, total in mistakes[:_COMMONEST_MISTAKES]
    ]
    return ["  The commonest mistakes (--json has the whole confusion matrix):", *grid(rows, "<><", indent=4)]


def _class_metrics(evaluation: Evaluation, policy: Policy) -> list[str]:
    if policy.positive is None:
        footnote = f"All but accuracy are class averages. {_weakest_class(evaluation)}"
        lines = _metric_rows(evaluation, _MEANINGS_OF_AVERAGES) + wrapped(footnote, "  ", "  ")
    else:
        negative, positive = sorted(policy.classes, key=lambda name: name == policy.positive)
        lines = _metric_rows(evaluation, _meanings(positive, negative))
        if not fits(lines):
            lines = _metric_rows(evaluation, _meanings("positive", "negative"))
    if policy.actions and "accuracy" in evaluation.metrics:
        lines += wrapped(
            f"All but AUC leave out the cases given {listing(policy.actions, last='or')}.", "  ", "  "
        )
    return lines


def _weakest_class(evaluation: Evaluation) -> str:
    """An average can hide a class that is never caught."""
    caught = {
        name: own["sensitivity"].value for name, own in evaluation.by_class.items() if "sensitivity" in own
    }
    name = min(caught, key=caught.__getitem__, default=None)
    return (
        "" if name is None or caught[name] == 1 else f"Least often caught: {name} ({percent(caught[name])})."
    )


def _meanings(positive: str, negative: str) -> dict[str, str]:
    return _MEANINGS_OF_AVERAGES | {
        "sensitivity": f"of {positive} cases are caught",
        "specificity": f"of {negative} cases are cleared",
        "precision": f"of {positive} calls are right",
        "npv": f"of {negative} calls are right",
    }


def _metric_rows(evaluation: Evaluation, meanings: dict[str, str]) -> list[str]:
    rows = [
        [
            name,
            *_cells(evaluation.metrics[key], _decimals if key in ("f_score", "auc") else percent),
            meanings[key],
        ]
        for key, name in _NAMES.items()
        if key in evaluation.metrics
    ]
    return grid(rows, "<><<")


def _number_metrics(evaluation: Evaluation) -> list[str]:
    metrics = evaluation.metrics
    units = partial(figure, scale=metrics["mae"].value)
    meant = f"{100 * (evaluation.interval or 0):g}%"
    described: dict[str, tuple[str, Callable[[float], str], str]] = {
        "r2": ("R2", _decimals, "share of the variation explained"),
        "rmse": ("RMSE", units, "error, with large ones stressed"),
        "mae": ("MAE", units, "average error"),
        "coverage": ("Coverage", percent, f"lie within their {meant} range"),
        "width": ("Width", units, "of that range, on average"),
    }
    rows = [
        [name, *_cells(metrics[key], style), meaning]
        for key, (name, style, meaning) in described.items()
        if key in metrics
    ]
    return grid(rows, "<><<")


def _number_verdict(evaluation: Evaluation) -> list[str]:
    metrics, sentences = evaluation.metrics, []
    if r2 := metrics.get("r2"):
        if r2.value <= 0:
            sentences.append("The model does no better than predicting the average. Do not rely on it.")
        elif r2.low <= 0:
            sentences.append(
                "The model beats predicting the average, but that could be luck. More rows would tell."
            )
        else:
            sentences.append("The model beats predicting the average, by more than luck would explain.")
    if "coverage" in metrics and metrics["coverage"].high < (evaluation.interval or 0) - 0.03:
        sentences.append("The ranges miss the truth more often than they should.")
    return wrapped(" ".join(sentences), "  ", "  ")
