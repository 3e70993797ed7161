"""Exact binomial tests of a promise, at every threshold of a curve (Learn then Test, Angelopoulos et al.)."""

import math

import numpy as np
from scipy.special import betainc, betaincinv

from weald.core.arrays import Bools, Floats
from weald.decision.reject_spec import RiskTarget
from weald.decision.risk_coverage import RiskCoverageCurve

MOST_ROWS = 1e9
_SPARE = 0.84  # standard deviations of bad luck to allow for, so that four tries in five succeed


def at_most(count: Floats, trials: Floats, chance: Floats | float) -> Floats:
    """The binomial distribution function, which is also defined between whole numbers."""
    inside = betainc(np.maximum(trials - count, 1e-300), np.maximum(count + 1, 1e-300), 1 - chance)
    return np.where(count >= trials, 1.0, np.where(count < 0, 0.0, inside))


def error_passes(curve: RiskCoverageCurve, risk_target: RiskTarget) -> Bools:
    return at_most(curve.errors, curve.handled, risk_target.max_error) <= risk_target.risk


def share_passes(curve: RiskCoverageCurve, risk_target: RiskTarget) -> Bools:
    if risk_target.min_handled is None:
        return np.ones(len(curve.thresholds), bool)
    rows = np.full(len(curve.thresholds), curve.rows)
    return at_most(rows - curve.handled, rows, 1 - risk_target.min_handled) <= risk_target.risk


def fixed_sequence_test(
    training: RiskCoverageCurve, held_out: RiskCoverageCurve, risk_target: RiskTarget
) -> tuple[int, bool]:
    """The threshold that settles the verdict, and whether it is certified.

    Start where the training rows say that passing is likeliest, and loosen until the first failure.
    The order is fixed before any held-out label is seen, so the whole run takes no more risk than one test.
    The share handled only grows as the threshold loosens, so its tests too count as one.
    """
    power = _chance_to_pass(training, held_out.rows, risk_target)
    start = int(np.flatnonzero(power >= 0.999 * power.max())[-1])
    n_passed = int(np.append(error_passes(held_out, risk_target)[start:], False).argmin())
    last = start + max(n_passed - 1, 0)
    return last, bool(n_passed and share_passes(held_out, risk_target)[last])


def fewest_rows(risk_target: RiskTarget) -> int:
    """What it takes if every case is handled and none is wrong."""
    return math.ceil(
        math.log(risk_target.risk) / math.log(max(1 - risk_target.max_error, risk_target.min_handled or 0))
    )


def rows_needed(curve: RiskCoverageCurve, risk_target: RiskTarget) -> Floats:
    """For each threshold, how many such rows would probably certify it; infinite if none would."""
    rejected = 1 - curve.shares
    errors = curve.errors / np.maximum(curve.handled, 1)
    with np.errstate(divide="ignore"):
        needed = _trials_to_show(errors, risk_target.max_error, risk_target.risk) / curve.shares
    if risk_target.min_handled is not None:
        needed = np.maximum(needed, _trials_to_show(rejected, 1 - risk_target.min_handled, risk_target.risk))
    return np.ceil(needed)


def upper_bound(events: Floats | float, trials: Floats | float, risk: float) -> Floats:
    """Clopper and Pearson's, on the chance of an event."""
    return np.where(trials > events, betaincinv(events + 1, np.maximum(trials - events, 1), 1 - risk), 1.0)


def _trials_to_show(rates: Floats, limit: float, risk: float) -> Floats:
    """By bisection, the trials after which each of the `rates` would be shown to be under `limit`."""
    low, high = np.zeros(len(rates)), np.full(len(rates), MOST_ROWS)
    while (high - low > 1).any():
        trials = np.ceil((low + high) / 2)
        events = rates * trials + _SPARE * np.sqrt(rates * (1 - rates) * trials)
        shown = at_most(events, trials, limit) <= risk
        low, high = np.where(shown, low, trials), np.where(shown, trials, high)
    return np.where(high < MOST_ROWS, high, np.inf)


def _chance_to_pass(training: RiskCoverageCurve, rows: float, risk_target: RiskTarget) -> Floats:
    errors = (training.errors + 0.5) / (training.handled + 1)
    power = _chance_to_show(errors, np.round(training.shares * rows), risk_target.max_error, risk_target.risk)
    if risk_target.min_handled is not None:
        trials = np.full(len(power), float(rows))
        power *= _chance_to_show(1 - training.shares, trials, 1 - risk_target.min_handled, risk_target.risk)
    return power


def _chance_to_show(rates: Floats, trials: Floats, limit: float, risk: float) -> Floats:
    """The power of the test: the chance of no more events than the most that would still pass."""
    most, too_many = np.full(len(trials), -1.0), trials
    while (too_many - most > 1).any():
        middle = np.floor((most + too_many) / 2)
        shown = at_most(middle, trials, limit) <= risk
        most, too_many = np.where(shown, middle, most), np.where(shown, too_many, middle)
    return at_most(most, trials, rates)
