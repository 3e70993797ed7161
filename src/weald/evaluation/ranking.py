"""How well scores put positive rows above negative ones."""

import numpy as np
from scipy.special import expit, logit

from weald.core.arrays import Bools, Floats, Ints
from weald.evaluation.confidence_intervals import Z
from weald.evaluation.results import Estimate
from weald.evaluation.weighting import PredictionWeights

_POOLING_BIAS = 10  # on the logit, times the number of rows; checked by benchmarks/coverage.py


def area_under_curve(scores: Floats, is_positive: Bools, sample: PredictionWeights) -> Estimate:
    """The chance that a positive row outscores a negative one, a tie counting half. Needs rows of both kinds.

    The interval spans DeLong's, which follows the scores' real spread, and Newcombe's, which still holds when
    there are few rows or the classes are wholly apart.
    """
    which = np.unique(scores, return_inverse=True)[1]
    positives, negatives = sample.take(is_positive), sample.take(~is_positive)
    wins = _share_below(which[~is_positive], negatives.weights, which[is_positive])
    losses = _share_below(which[is_positive], positives.weights, which[~is_positive])
    area = min(1.0, positives.mean(wins))
    ends = [area, *_newcombe(area, positives.effective_size(wins), negatives.effective_size(losses))]
    if 0 < area < 1 and min(len(wins), len(losses)) > 1:
        influence = np.empty(len(scores))
        influence[is_positive] = (wins - area) * sample.total / positives.total
        influence[~is_positive] = (1 - losses - area) * sample.total / negatives.total
        margin = sample.margin(influence) / (area * (1 - area))
        ends += expit(logit(area) + np.array([-margin, margin])).tolist()
    high = max(ends)
    if sample.inflation > 1:
        # Each fold has its own calibration, so their pooled scores rank worse than one model's would.
        high = max(high, float(expit(logit(high) + _POOLING_BIAS / sample.n_cases)))
    return Estimate(area, min(ends), high)


def _share_below(others: Ints, weights: Floats, ranks: Ints) -> Floats:
    """For each rank, the weighted share of the `others` that it beats."""
    tied = np.bincount(others, weights, int(ranks.max()) + 1)
    reached = np.cumsum(tied)
    return np.asarray((reached - tied / 2)[ranks] / reached[-1])


def _newcombe(area: float, positives: float, negatives: float) -> list[float]:
    """The least and greatest true areas under which the observed one is no surprise."""
    true = np.linspace(0, 1, 20_001)
    shape = (1 - true) / (2 - true) + true / (1 + true)
    variance = true * (1 - true) * (1 + ((positives + negatives) / 2 - 1) * shape) / (positives * negatives)
    plausible = true[(area - true) ** 2 <= Z**2 * variance]
    return [float(plausible[0]), float(plausible[-1])] if len(plausible) else []
