"""One model against another, row by row, so that the luck of the rows cancels."""

import numpy as np

from weald.core.arrays import Bools, Floats
from weald.evaluation.classification import CostMatrix, Decided
from weald.evaluation.predictions import Predictions
from weald.evaluation.regression import score_values
from weald.evaluation.results import Comparison, Estimate
from weald.evaluation.weighting import PredictionWeights


def compare_decisions(
    predictions: Predictions, own: Decided, rival: Decided, stakes: CostMatrix
) -> Comparison:
    """Where rejecting is free it would flatter whoever did more, so the rival then handles the same share."""
    sample, truth = PredictionWeights.of(predictions), predictions.truth
    ours = theirs = np.ones(len(truth), bool)
    if stakes.reject_cost is None and own.handled.any() and not own.handled.all():
        ours = own.handled
        theirs = _surest(rival.p_correct, sample.weights, sample.take(ours).total)
    own_costs, rival_costs = stakes.costs(truth, own), stakes.costs(truth, rival)
    own_loss = sample.take(ours).bounded_mean(own_costs[ours], stakes.possible(own))
    rival_loss = sample.take(theirs).bounded_mean(rival_costs[theirs], stakes.possible(rival))
    handled, value = sample.mean(ours), rival_loss.value - own_loss.value
    # Each row's part in the difference of the two means.
    parts = (theirs * (rival_costs - rival_loss.value) - ours * (own_costs - own_loss.value)) / handled
    spread = sample.bounded_mean(parts + value, np.array([-1, 1]) * np.ptp(stakes.possible(own)) / handled)
    saving = Estimate(value, min(value, spread.low), max(value, spread.high))
    return Comparison("loss", own_loss, rival_loss, saving, None if ours.all() else handled)


def compare_values(own: Predictions, rival: Predictions) -> Comparison:
    sample = PredictionWeights.of(own)
    ours, theirs = (score_values(one, None).metrics["rmse"] for one in (own, rival))
    unit, value = (ours.value + theirs.value) or 1.0, theirs.value - ours.value
    own_errors, rival_errors = ((one.forecast.values[:, 0] - own.truth) / unit for one in (own, rival))
    # The difference of two roots is that of their squares, over their sum.
    reach = sample.margin(rival_errors**2 - own_errors**2) * unit
    return Comparison("rmse", ours, theirs, Estimate(value, value - reach, value + reach))


def _surest(p_correct: Floats, weights: Floats, total: float) -> Bools:
    """The surest rows that weigh `total`. Ties are broken by lot, as rows may be sorted by class."""
    order = np.lexsort((np.random.default_rng(0).random(len(p_correct)), -p_correct))
    count = np.searchsorted(np.cumsum(weights[order]), total * (1 - 1e-9)) + 1
    return np.asarray(np.argsort(order) < count)
