"""Scoring predictions of a number."""

import math

import numpy as np

from weald.evaluation.figures import Estimate, Evaluation
from weald.evaluation.predictions import Predictions
from weald.evaluation.uncertainty import positive_ratio, proportion


def score_values(predictions: Predictions, interval: float | None) -> Evaluation:
    """R2, RMSE and MAE; and how often the prediction intervals held the truth, and how wide they were."""
    truth, forecast = predictions.truth, predictions.forecast
    errors = forecast.values[:, 0] - truth
    # Working in units of the largest value keeps squares from overflowing or vanishing.
    unit = float(max(np.abs(truth).max(), np.abs(errors).max())) or 1.0
    errors, scaled, ones = errors / unit, truth / unit, np.ones(len(truth))

    metrics = {}
    if scaled.min() < scaled.max():
        unexplained = positive_ratio(errors**2, (scaled - scaled.mean()) ** 2)
        metrics["r2"] = Estimate(1 - unexplained.value, 1 - unexplained.high, 1 - unexplained.low)
    squared = positive_ratio(errors**2, ones)
    metrics["rmse"] = _times(Estimate(*map(math.sqrt, (squared.value, squared.low, squared.high))), unit)
    metrics["mae"] = _times(positive_ratio(np.abs(errors), ones), unit)
    if forecast.bounds is not None:
        lower, upper = forecast.bounds.T
        metrics["coverage"] = proportion(int(((lower <= truth) & (truth <= upper)).sum()), len(truth))
        metrics["width"] = _times(positive_ratio((upper - lower) / unit, ones), unit)
    return Evaluation(predictions.origin, predictions.n_rows, predictions.n_folds, metrics, interval=interval)


def _times(estimate: Estimate, factor: float) -> Estimate:
    return Estimate(estimate.value * factor, estimate.low * factor, estimate.high * factor)
