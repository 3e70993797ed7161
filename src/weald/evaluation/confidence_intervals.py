"""95% intervals. None has zero width just because no mistake was seen. Counts need not be whole."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from weald.core.arrays import Array, Floats
from weald.evaluation.results import Estimate

TAIL = 0.025
Z = float(ndtri(1 - TAIL))
_DRAWS = 20_000
_MOST_LEVELS = 200
_LEAST_FREEDOM = 4  # with less, one large error makes an interval too wide to mean anything
# Set on simulated tables, and checked on others by benchmarks/coverage.py.
_FOLD_COVARIANCE, _BIAS_SLOPE, _LEAST_TRAIN_SHARE, _MODEL_VARIANCE = 0.3, 2.0, 0.5, 1.0


def variance_inflation(train_share: float) -> float:
    """How many times the rows' own variance a cross-validated figure has, about the saved model's true one.

    Each row helps to train the models that predict the others, so their errors are correlated (Bates, Hastie
    and Tibshirani, 2023). And those models learn from a `train_share` of the rows, which biases the figure by
    a number of standard errors that grows with the logarithm of that share.
    """
    return 1 + _FOLD_COVARIANCE + (_BIAS_SLOPE * math.log(max(train_share, _LEAST_TRAIN_SHARE))) ** 2


def proportion(hits: float, trials: float, inflation: float = 1.0) -> Estimate:
    """Clopper and Pearson's exact interval. An `inflation` divides every count, their added row's too."""
    low = betaincinv(hits / inflation, (trials - hits + 1) / inflation, TAIL) if hits > 0 else 0.0
    high = betaincinv((hits + 1) / inflation, (trials - hits) / inflation, 1 - TAIL) if hits < trials else 1.0
    return Estimate(float(hits / trials), float(low), float(high))


def bounded_mean(amounts: Floats, counts: Array, inflation: float = 1.0) -> Estimate:
    """The mean of a quantity that took each of `amounts` `counts` times. A count may be 0.

    This is Gaffke's interval: rows get random weights from a flat Dirichlet, after a row is added at the
    least possible amount (for the low end) or the greatest (for the high end). So a dear mistake that has not
    yet been seen still widens it. With two amounts it is Clopper and Pearson's.
    """
    levels, level_of = np.unique(amounts, return_inverse=True)
    frequencies = np.bincount(level_of.ravel(), counts.ravel())
    value = float((levels * frequencies).sum() / frequencies.sum())
    least, greatest = float(levels[0]), float(levels[-1])
    if len(levels) <= 2:
        share, span = proportion(frequencies[-1], frequencies.sum(), inflation), greatest - least
        return _around(value, least + span * share.low, least + span * share.high)
    rng = np.random.default_rng(0)
    total, weight = np.zeros(_DRAWS), np.zeros(_DRAWS)
    for amount, count in _pooled(levels[frequencies > 0], frequencies[frequencies > 0]):
        drawn = rng.standard_gamma(count / inflation, _DRAWS)
        total += amount * drawn
        weight += drawn
    extra = rng.standard_gamma(1 / inflation, _DRAWS)
    low = np.quantile((total + least * extra) / (weight + extra), TAIL)
    high = np.quantile((total + greatest * extra) / (weight + extra), 1 - TAIL)
    return _around(value, low, high)


def average(parts: Sequence[Estimate], *, overlap: int = 1) -> Estimate:
    """The plain mean of several shares, their intervals combined by squaring and adding.

    `overlap` is the number of parts that one row's error can move together.
    """
    value = math.fsum(part.value for part in parts) / len(parts)
    below = math.sqrt(overlap * math.fsum((part.value - part.low) ** 2 for part in parts)) / len(parts)
    above = math.sqrt(overlap * math.fsum((part.high - part.value) ** 2 for part in parts)) / len(parts)
    return Estimate(value, max(0.0, value - below), min(1.0, value + above))


def positive_ratio(numerators: Floats, denominators: Floats, inflation: float, n_rows: int) -> Estimate:
    """The ratio of two means of values that are never negative.

    The delta method works on its logarithm, since errors are skewed, and with Student's t on the effective
    number of rows, since a few large errors often carry the whole sum. The rows' luck can cancel in a ratio,
    but the luck of the fit cannot, so an `inflation` also adds a variance of its own.
    """
    value = float(numerators.mean() / denominators.mean())
    if value == 0 or len(numerators) < 2:
        return Estimate(value, value, value)
    influence = numerators / numerators.mean() - denominators / denominators.mean()
    squares = influence**2
    if not squares.any():
        return Estimate(value, value, value)
    satterthwaite = 2 * squares.sum() ** 2 / (squares**2).sum()
    freedom = min(len(squares) - 1, max(_LEAST_FREEDOM, satterthwaite))
    margin = stdtrit(freedom, 1 - TAIL) * influence.std(ddof=1) / math.sqrt(len(influence))
    margin = math.hypot(
        margin * math.sqrt(inflation), Z * math.sqrt((inflation - 1) * _MODEL_VARIANCE / n_rows)
    )
    return Estimate(value, value * math.exp(-margin), value * math.exp(margin))


def _pooled(levels: Floats, frequencies: Array) -> list[tuple[float, float]]:
    """Merge neighbouring amounts where there are very many, so that the draws stay quick."""
    groups = np.array_split(np.arange(len(levels)), min(len(levels), _MOST_LEVELS))
    return [
        (float(np.average(levels[group], weights=frequencies[group])), float(frequencies[group].sum()))
        for group in groups
    ]


def _around(value: float, low: float, high: float) -> Estimate:
    return Estimate(value, min(value, float(low)), max(value, float(high)))
