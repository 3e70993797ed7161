"""Scoring the probabilities themselves, whatever is then decided."""

import math
from typing import NamedTuple

import numpy as np

from weald.core.arrays import Array, Bools, Floats, Ints
from weald.evaluation.confidence_intervals import Z
from weald.evaluation.results import Estimate
from weald.evaluation.weighting import PredictionWeights

_LEAST_CHANCE = 1e-15  # so that one impossible outcome does not make the log loss infinite
_MOST_BINS = 10
_ROWS_IN_A_BIN = 10


class Reliability(NamedTuple):
    """For bins of like forecasts: their share of all, the mean forecast, and how often it came true."""

    shares: Floats
    predicted: Floats
    observed: list[Estimate]
    errors: Floats  # the standard error of observed less predicted


def probability_metrics(probabilities: Floats, truth: Ints, sample: PredictionWeights) -> dict[str, Estimate]:
    n_rows, n_classes = probabilities.shape
    given = np.where(truth < n_classes, probabilities[np.arange(n_rows), np.minimum(truth, n_classes - 1)], 0)
    squares = np.maximum(0, np.einsum("ij,ij->i", probabilities, probabilities) - given**2) + (1 - given) ** 2
    return {
        "log_loss": sample.ratio(np.log(1 / np.clip(given, _LEAST_CHANCE, 1))),
        "brier": sample.ratio(squares / 2 if n_classes == 2 else squares),
    }


def stated_chances(probabilities: Floats, truth: Ints, positive: int | None) -> tuple[Floats, Bools]:
    """The chance of the `positive` class, or else of each row's likeliest class; and whether it came true."""
    named = probabilities.argmax(axis=1) if positive is None else np.full(len(truth), positive)
    return probabilities[np.arange(len(truth)), named], truth == named


def reliability(
    probabilities: Floats, truth: Ints, positive: int | None, sample: PredictionWeights
) -> Reliability:
    chances, came_true = stated_chances(probabilities, truth, positive)
    shares, predicted, observed, errors = [], [], [], []
    for inside in equal_bins(chances, sample, _MOST_BINS):
        part, hits = sample.take(inside), came_true[inside]
        shares.append(part.total / sample.total)
        predicted.append(chance := part.mean(chances[inside]))
        observed.append(seen := part.share(hits))
        variance = max(chance * (1 - chance), seen.value * (1 - seen.value))
        errors.append(math.sqrt(variance / part.effective_size(hits)))
    return Reliability(np.array(shares), np.array(predicted), observed, np.array(errors))


def calibration_error(bins: Reliability) -> Estimate:
    """The mean gap between forecast and outcome. Noise alone makes a gap, so the low end takes that off."""
    value = float((bins.shares * np.abs([seen.value for seen in bins.observed] - bins.predicted)).sum())
    noise = bins.shares * bins.errors
    margin = Z * math.sqrt((noise**2).sum())
    low = value - math.sqrt(2 / math.pi) * float(noise.sum()) - margin
    return Estimate(value, max(0.0, low), min(1.0, value + margin))


def equal_bins(scores: Array, sample: PredictionWeights, most: int) -> list[Bools]:
    """Masks of about equally many rows, in rising order of score. Equal scores share a bin."""
    count = min(most, max(1, (int(sample.rows.max()) + 1) // _ROWS_IN_A_BIN))
    edges = np.quantile(scores, np.arange(1, count) / count, method="lower")
    which = np.searchsorted(edges, scores, "left")
    return [which == number for number in np.unique(which)]
