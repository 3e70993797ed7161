"""The calibration slope and intercept (Cox, 1958), which are 1 and 0 for forecasts that mean what they say.

The slope comes from regressing the outcome on the forecast. The intercept comes from the same regression with
the slope held at 1, and so says whether forecasts are too low overall. Intervals are sandwich estimates.
"""

import numpy as np
from scipy.special import expit, logit

from weald.core.arrays import Bools, Floats
from weald.evaluation.results import Estimate
from weald.evaluation.weighting import PredictionWeights

_LEAST_CHANCE = 1e-12
_FEWEST_ROWS = 5  # in all, and with each outcome
_MOST_STEPS = 50
_SETTLED = 1e-7
_LEAST_SPREAD = 1e-9
_MOST_LEVERAGE = 0.75


def logistic_line(chances: Floats, came_true: Bools, sample: PredictionWeights) -> dict[str, Estimate]:
    """On the scale of log odds. Where the chances wholly separate the outcomes, there is no slope."""
    if (
        min(np.count_nonzero(np.bincount(sample.rows[side])) for side in (came_true, ~came_true))
        < _FEWEST_ROWS
    ):
        return {}
    odds = logit(np.clip(chances, _LEAST_CHANCE, 1 - _LEAST_CHANCE))
    yes, no = odds[came_true], odds[~came_true]
    overlap = yes.min() < no.max() and no.min() < yes.max() and np.ptp(odds) > _LEAST_SPREAD
    found = {
        "calibration_slope": _logistic(odds, came_true, sample, free_slope=True) if overlap else None,
        "calibration_intercept": _logistic(odds, came_true, sample, free_slope=False),
    }
    return {name: estimate for name, estimate in found.items() if estimate}


def least_squares_line(predicted: Floats, truth: Floats, sample: PredictionWeights) -> dict[str, Estimate]:
    """For values of at most about 1. The intercept is the mean of the truth less the prediction."""
    if sample.rows.max() + 1 < _FEWEST_ROWS:
        return {}
    errors, line = truth - predicted, {}
    bias = sample.mean(errors)
    if np.ptp(predicted) > _LEAST_SPREAD:
        centred = predicted - sample.mean(predicted)
        pull = centred / sample.mean(centred**2)
        tilt = sample.mean(pull * (errors - bias))
        line["calibration_slope"] = _about(
            1 + tilt, pull * (errors - bias - tilt * centred), 1 + pull * centred, sample
        )
    return line | {"calibration_intercept": _about(bias, errors - bias, np.ones(len(errors)), sample)}


def _logistic(
    odds: Floats, came_true: Bools, sample: PredictionWeights, *, free_slope: bool
) -> Estimate | None:
    """The slope if it is free, and otherwise the intercept. Newton's method, halving steps that fail."""
    signs = np.where(came_true, -1.0, 1.0)
    logits, value = odds, float(free_slope)
    loss = sample.mean(np.logaddexp(0, signs * logits))
    for _ in range(_MOST_STEPS):
        fitted = expit(logits)
        errors, variances = came_true - fitted, np.maximum(fitted * (1 - fitted), _LEAST_CHANCE)
        influence, leverage = errors / sample.mean(variances), variances / sample.mean(variances)
        move = np.full(len(odds), step := sample.mean(influence))
        if free_slope:  # centred like this, the slope's step is independent of the intercept's
            centred = odds - sample.mean(variances * odds) / sample.mean(variances)
            information = sample.mean(variances * centred**2)
            influence, leverage = (
                errors * centred / information,
                leverage + variances * centred**2 / information,
            )
            move += (step := sample.mean(influence)) * centred
        while (largest := np.abs(move).max()) > _SETTLED:
            if (trial := sample.mean(np.logaddexp(0, signs * (logits + move)))) < loss:
                break
            move, step = move / 2, step / 2
        if not largest > _SETTLED:
            return _about(value, influence, leverage, sample)
        logits, value, loss = logits + move, value + step, trial
    return None


def _about(value: float, influence: Floats, leverage: Floats, sample: PredictionWeights) -> Estimate:
    """A unit pulls the line towards itself, and so shrinks its own errors. HC3 undoes that."""
    pulled = np.bincount(sample.units, sample.weights * leverage)[sample.units] / sample.total
    margin = sample.margin(influence / (1 - np.minimum(pulled, _MOST_LEVERAGE)))
    return Estimate(value, value - margin, value + margin)
