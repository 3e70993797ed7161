"""Scoring decisions about classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from weald.core.arrays import Bools, Floats, Ints
from weald.evaluation.calibration_line import logistic_line
from weald.evaluation.confidence_intervals import average
from weald.evaluation.curves import calibration_curve, cost_curve, error_reject_curve, ranking_curves
from weald.evaluation.predictions import Predictions
from weald.evaluation.probabilities import calibration_error, probability_metrics, reliability, stated_chances
from weald.evaluation.ranking import area_under_curve
from weald.evaluation.results import Baseline, Confusion, Estimate, Evaluation
from weald.evaluation.weighting import PredictionWeights

REFERRAL = "a referral"  # the best single action, where rejecting every case is

# When classes are averaged, a mistake moves this many classes' figures: its truth's, its decision's, or both.
_OVERLAP = {"sensitivity": 1, "specificity": 1, "precision": 1, "npv": 1, "f_score": 2, "auc": 2}
# In an average, a precision or sensitivity of no rows counts as 0, as in scikit-learn. It might be anything.
_UNDEFINED = dict.fromkeys(("sensitivity", "precision"), Estimate(0.0, 0.0, 1.0))


@dataclass(frozen=True)
class Decided:
    """For each row: the decision, the chance that it is right, and whether a reject rule withheld it."""

    chosen: Ints
    p_correct: Floats
    rejected: Bools | None = None

    @property
    def handled(self) -> Bools:
        return np.ones(len(self.chosen), bool) if self.rejected is None else ~self.rejected


@dataclass(frozen=True)
class CostMatrix:
    """`decisions` names the model's classes, then other actions. The arrays are (labels, decisions)."""

    decisions: tuple[str, ...]
    losses: Floats
    right: Bools
    positive: str | None = None
    reject_cost: float | None = None

    def costs(self, truth: Ints, decided: Decided) -> Floats:
        costs = self.losses[truth, decided.chosen]
        return costs if self.reject_cost is None else np.where(decided.handled, costs, self.reject_cost)

    def possible(self, decided: Decided) -> Floats:
        """What a case could cost, as (labels, choices). A decision that is never made costs nothing."""
        losses = self.losses[:, np.unique(decided.chosen)]
        if self.reject_cost is None:
            return losses
        return np.column_stack([losses, np.full(len(losses), self.reject_cost)])


def score_decisions(predictions: Predictions, decided: Decided, cost_matrix: CostMatrix) -> Evaluation:
    """Score the decision made for each row.

    The loss counts the rows that were handled, or every row if rejecting has a cost. Accuracy and its kin
    count the rows that were given a class. They describe the positive class if there is one, and otherwise
    the plain average over the labels that occur among their truths or decisions. The scores of the
    probabilities, and the curves, count every row.
    """
    probabilities, truth = predictions.forecast.values, predictions.truth.astype(np.int64)
    sample, classes = PredictionWeights.of(predictions), cost_matrix.decisions[: probabilities.shape[1]]
    positive = None if cost_matrix.positive is None else classes.index(cost_matrix.positive)
    wrong = ~cost_matrix.right[truth, decided.chosen]

    metrics, baseline = _losses(truth, decided, cost_matrix, sample)
    if decided.rejected is not None:
        metrics["handled"] = sample.share(decided.handled)
        metrics |= _shares(sample, error=(wrong, decided.handled))
    classified = decided.handled & (decided.chosen < len(classes))
    calls = _for_calls(sample, cost_matrix)
    metrics |= _shares(calls, accuracy=(decided.chosen == truth, classified))

    by_label = []
    for k in range(len(predictions.labels)):
        by_label.append(_one_against_rest(truth == k, decided.chosen == k, classified, calls))
        if k < len(classes) and 0 < (truth == k).sum() < len(truth):
            by_label[k]["auc"] = area_under_curve(probabilities[:, k], truth == k, sample)
    metrics |= _averaged(by_label) if positive is None else by_label[positive]

    bins = reliability(probabilities, truth, positive, sample)
    metrics |= probability_metrics(probabilities, truth, sample)
    metrics["calibration_error"] = calibration_error(bins)
    metrics |= logistic_line(*stated_chances(probabilities, truth, positive), sample)
    curves = ranking_curves(probabilities, truth, positive, sample.weights)
    curves["calibration"] = calibration_curve(bins)
    curves["error_reject"] = error_reject_curve(decided.p_correct, wrong, sample.weights)
    if positive is not None and (
        costs := cost_curve(probabilities, truth, cost_matrix.losses, positive, sample)
    ):
        curves["costs"] = costs

    return Evaluation(
        predictions.origin,
        predictions.n_cases,
        predictions.n_folds,
        metrics,
        positive=cost_matrix.positive,
        baseline=baseline,
        confusion=_confusion(predictions, decided, cost_matrix.decisions, sample),
        by_class=dict(zip(classes, by_label, strict=False)),
        curves=curves,
    )


def _losses(
    truth: Ints, decided: Decided, cost_matrix: CostMatrix, sample: PredictionWeights
) -> tuple[dict[str, Estimate], Baseline | None]:
    """The loss, and that of the best single action.

    The action counts every row. If the loss leaves out some that were referred for free, the two cannot be
    compared, and no saving is claimed.
    """
    counted, options, names = decided.handled, cost_matrix.losses, cost_matrix.decisions
    if cost_matrix.reject_cost is not None:
        counted, names = np.ones(len(truth), bool), (*names, REFERRAL)
        options = np.column_stack([options, np.full(len(options), cost_matrix.reject_cost)])
    if not counted.any():
        return {}, None
    costs, possible = cost_matrix.costs(truth, decided), cost_matrix.possible(decided)
    loss = sample.take(counted).bounded_mean(costs[counted], possible)
    best = int((np.bincount(truth, sample.weights, len(options))[:, None] * options).sum(axis=0).argmin())
    single = options[:, best]
    saving = Estimate(0.0, 0.0, 0.0)
    if counted.all():
        saving = sample.bounded_mean(single[truth] - costs, single[:, None] - possible)  # paired, row by row
    no_model = replace(sample, inflation=1.0).bounded_mean(single[truth], single)  # no fold's fit is in it
    return {"loss": loss}, Baseline(names[best], no_model, saving)


def _for_calls(sample: PredictionWeights, cost_matrix: CostMatrix) -> PredictionWeights:
    """The saved model's cut is not quite the folds'. That hardly moves the loss, which is least there, but
    with unequal costs it moves accuracy and its kin about as much again as all other luck."""
    if sample.inflation > 1 and len(np.unique(cost_matrix.losses)) > 2:
        return replace(sample, inflation=2 * sample.inflation)
    return sample


def _shares(sample: PredictionWeights, **tallies: tuple[Bools, Bools]) -> dict[str, Estimate]:
    """Each pair is the hits, and the rows among which to count them."""
    return {
        name: sample.take(among).share(hits[among]) for name, (hits, among) in tallies.items() if among.any()
    }


def _one_against_rest(
    is_it: Bools, called: Bools, counted: Bools, sample: PredictionWeights
) -> dict[str, Estimate]:
    agree = is_it == called
    metrics = _shares(
        sample,
        sensitivity=(agree, counted & is_it),
        specificity=(agree, counted & ~is_it),
        precision=(agree, counted & called),
        npv=(agree, counted & ~called),
        f_score=(agree, counted & (is_it | called)),
    )
    if share := metrics.get("f_score"):
        # The F-score is 2J / (1 + J), where J is a plain proportion and so has an exact interval.
        metrics["f_score"] = Estimate(*(2 * j / (1 + j) for j in (share.value, share.low, share.high)))
    return metrics


def _averaged(by_label: Sequence[dict[str, Estimate]]) -> dict[str, Estimate]:
    """A label has an F-score just if it is the truth or the decision of a row that counts."""
    occurring = [_UNDEFINED | metrics for metrics in by_label if "f_score" in metrics]
    parts = {
        name: [metrics[name] for metrics in (by_label if name == "auc" else occurring) if name in metrics]
        for name in _OVERLAP
    }
    return {name: average(found, overlap=_OVERLAP[name]) for name, found in parts.items() if found}


def _confusion(
    predictions: Predictions, decided: Decided, decisions: tuple[str, ...], sample: PredictionWeights
) -> Confusion:
    width = len(decisions) + 1
    cells = predictions.truth.astype(np.int64) * width + np.where(decided.handled, decided.chosen, width - 1)
    shares = np.bincount(cells, sample.weights, len(predictions.labels) * width) / sample.total
    counts = whole_parts(shares, predictions.n_cases).reshape(-1, width)
    rejected = () if decided.rejected is None else tuple(counts[:, -1].tolist())
    return Confusion(predictions.labels, decisions, tuple(map(tuple, counts[:, :-1].tolist())), rejected)


def whole_parts(shares: Floats, total: int) -> Ints:
    """Whole numbers in these shares that add up to `total`. The largest remainders are rounded up."""
    counts = np.floor(shares * total).astype(np.int64)
    counts[np.argsort(counts - shares * total, kind="stable")[: total - counts.sum()]] += 1
    return np.asarray(counts)
