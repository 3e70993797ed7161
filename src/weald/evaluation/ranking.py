"""How well scores put positive rows above negative ones."""

import math

import numpy as np

from weald.core.arrays import Bools, Floats
from weald.evaluation.figures import Estimate
from weald.evaluation.uncertainty import Z


def area_under_curve(scores: Floats, is_positive: Bools) -> Estimate:
    """The chance that a positive row outscores a negative one, a tie counting half. Needs rows of both kinds.

    The interval spans DeLong's, which follows the scores' real spread, and Newcombe's, which still holds when
    there are few rows or the classes are wholly apart.
    """
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    wins, losses = _share_below(negatives, positives), _share_below(positives, negatives)
    area = float(wins.mean())
    ends = [area, *_newcombe(area, len(wins), len(losses))]
    if 0 < area < 1 and min(len(wins), len(losses)) > 1:
        error = math.sqrt(wins.var(ddof=1) / len(wins) + losses.var(ddof=1) / len(losses))
        logit, reach = math.log(area / (1 - area)), Z * error / (area * (1 - area))
        ends += [1 / (1 + math.exp(-logit + reach)), 1 / (1 + math.exp(-logit - reach))]
    return Estimate(area, min(ends), max(ends))


def _share_below(others: Floats, scores: Floats) -> Floats:
    """For each score, the share of the sorted `others` that it beats."""
    return (np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")) / (
        2 * len(others)
    )


def _newcombe(area: float, positives: int, negatives: int) -> list[float]:
    """The least and greatest true areas under which the observed one is no surprise."""
    true = np.linspace(0, 1, 20_001)
    shape = (1 - true) / (2 - true) + true / (1 + true)
    variance = true * (1 - true) * (1 + ((positives + negatives) / 2 - 1) * shape) / (positives * negatives)
    plausible = true[(area - true) ** 2 <= Z**2 * variance]
    return [float(plausible[0]), float(plausible[-1])] if len(plausible) else []
