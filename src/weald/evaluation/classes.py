"""Scoring decisions about classes."""

from collections.abc import Sequence

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.evaluation.figures import Baseline, Confusion, Estimate, Evaluation
from weald.evaluation.predictions import Predictions
from weald.evaluation.ranking import area_under_curve
from weald.evaluation.uncertainty import average, bounded_mean, proportion

# When classes are averaged, a mistake moves this many classes' figures: its truth's, its decision's, or both.
_OVERLAP = {"sensitivity": 1, "specificity": 1, "precision": 1, "npv": 1, "f_score": 2, "auc": 2}


def score_decisions(
    predictions: Predictions, chosen: Ints, decisions: Sequence[str], losses: Floats, positive: str | None
) -> Evaluation:
    """Score the decision `chosen` for each row.

    `decisions` names the model's classes and then any other actions, and `losses` is (labels, decisions). The
    loss counts every row. Accuracy and its kin count the rows that were given a class. They describe the
    `positive` class if there is one, and otherwise the plain average over classes.
    """
    probabilities = predictions.forecast.values
    classes = decisions[: probabilities.shape[1]]
    cells = predictions.truth.astype(np.int64) * len(decisions) + chosen
    counts: Ints = np.bincount(cells, minlength=losses.size).reshape(losses.shape)
    classified = counts[:, : len(classes)]

    by_class = {}
    for k, name in enumerate(classes):
        by_class[name] = _one_against_rest(classified, k)
        if 0 < counts[k].sum() < predictions.n_rows:
            by_class[name]["auc"] = area_under_curve(probabilities[:, k], predictions.truth == k)

    # A decision that is never made cannot cost anything, however dear it would be.
    made = counts.any(axis=0)
    metrics = {"loss": bounded_mean(losses[:, made], counts[:, made])}
    if classified.any():
        metrics["accuracy"] = proportion(np.trace(classified), classified.sum())
    present = [by_class[name] for k, name in enumerate(classes) if counts[k].any()]
    metrics |= _averaged(present) if positive is None else by_class[positive]

    return Evaluation(
        predictions.origin,
        predictions.n_rows,
        predictions.n_folds,
        metrics,
        positive=positive,
        baseline=_best_single_action(counts, losses, decisions),
        confusion=Confusion(predictions.labels, tuple(decisions), tuple(map(tuple, counts.tolist()))),
        by_class=by_class,
    )


def _one_against_rest(counts: Ints, k: int) -> dict[str, Estimate]:
    caught = int(counts[k, k])
    missed, false_alarms = int(counts[k].sum()) - caught, int(counts[:, k].sum()) - caught
    cleared = int(counts.sum()) - caught - missed - false_alarms
    tallies = {
        "sensitivity": (caught, missed),
        "specificity": (cleared, false_alarms),
        "precision": (caught, false_alarms),
        "npv": (cleared, missed),
    }
    metrics = {
        name: proportion(right, right + wrong) for name, (right, wrong) in tallies.items() if right + wrong
    }
    if involved := caught + missed + false_alarms:
        # The F-score is 2J / (1 + J), where J is a plain proportion and so has an exact interval.
        share = proportion(caught, involved)
        metrics["f_score"] = Estimate(*(2 * j / (1 + j) for j in (share.value, share.low, share.high)))
    return metrics


def _averaged(by_class: Sequence[dict[str, Estimate]]) -> dict[str, Estimate]:
    parts = {name: [metrics[name] for metrics in by_class if name in metrics] for name in _OVERLAP}
    return {name: average(found, overlap=_OVERLAP[name]) for name, found in parts.items() if found}


def _best_single_action(counts: Ints, losses: Floats, decisions: Sequence[str]) -> Baseline:
    truths, made = counts.sum(axis=1), counts.any(axis=0)
    best = int(np.argmin((truths[:, None] * losses).sum(axis=0)))
    saved = losses[:, [best]] - losses  # row by row, so that the comparison is paired
    return Baseline(
        decisions[best], bounded_mean(losses[:, best], truths), bounded_mean(saved[:, made], counts[:, made])
    )
