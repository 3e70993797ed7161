"""Scoring predictions of a number."""

import math

import numpy as np

from weald.evaluation.calibration_line import least_squares_line
from weald.evaluation.curves import value_curves
from weald.evaluation.predictions import Predictions
from weald.evaluation.results import Estimate, Evaluation
from weald.evaluation.weighting import PredictionWeights


def score_values(predictions: Predictions, interval: float | None) -> Evaluation:
    """R2, RMSE and MAE; and how often the prediction intervals held the truth, and how wide they were."""
    truth, forecast = predictions.truth, predictions.forecast
    errors = forecast.values[:, 0] - truth
    # Working in units of the largest value keeps squares from overflowing or vanishing.
    unit = float(max(np.abs(truth).max(), np.abs(errors).max())) or 1.0
    errors, scaled, sample = errors / unit, truth / unit, PredictionWeights.of(predictions)

    metrics = {}
    if scaled.min() < scaled.max():
        unexplained = sample.ratio(errors**2, (scaled - sample.mean(scaled)) ** 2)
        metrics["r2"] = Estimate(1 - unexplained.value, 1 - unexplained.high, 1 - unexplained.low)
    squared = sample.ratio(errors**2)
    metrics["rmse"] = _times(Estimate(*map(math.sqrt, (squared.value, squared.low, squared.high))), unit)
    metrics["mae"] = _times(sample.ratio(np.abs(errors)), unit)
    if forecast.bounds is not None:
        lower, upper = forecast.bounds.T
        metrics["coverage"] = sample.share((lower <= truth) & (truth <= upper))
        metrics["width"] = _times(sample.ratio((upper - lower) / unit), unit)
    metrics |= least_squares_line(scaled + errors, scaled, sample)
    if intercept := metrics.get("calibration_intercept"):
        metrics["calibration_intercept"] = _times(intercept, unit)
    return Evaluation(
        predictions.origin,
        predictions.n_cases,
        predictions.n_folds,
        metrics,
        interval=interval,
        curves=value_curves(forecast, truth, sample),
    )


def _times(estimate: Estimate, factor: float) -> Estimate:
    return Estimate(estimate.value * factor, estimate.low * factor, estimate.high * factor)
