"""Platt scaling for any number of classes: softmax(slope * log(score + smoothing) + bias)."""

from typing import NamedTuple

import numpy as np

from weald.core.arrays import Floats, Ints

# The first suits shares of votes. The others let a very small score count, and must earn their place.
SMOOTHINGS = (5e-3, 1e-4, 1e-7)
_NATS_TO_EARN = 3.0
_LEAST_SLOPE = 0.01  # useless scores then give the classes' shares, but keep their order
_SLOPE_SPREAD, _BIAS_SPREAD, _RARITY_SPREAD = 3.0, 0.3, 2.0
_MOST_STEPS = 50


class Sigmoid(NamedTuple):
    smoothing: float
    slope: float
    biases: Floats

    def apply(self, scores: Floats) -> Floats:
        logits = self.slope * np.log(np.ascontiguousarray(scores) + self.smoothing) + self.biases
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def unfitted_sigmoid(n_classes: int) -> Sigmoid:
    return Sigmoid(SMOOTHINGS[0], 1.0, np.zeros(n_classes))


def fit_sigmoid(scores: Floats, labels: Ints, weights: Floats) -> Sigmoid:
    """The most probable sigmoid. A weight of 1 counts as one independent row."""
    counts = np.bincount(labels, weights, scores.shape[1]).astype(np.float64)
    targets, precision = _soft_targets(labels, counts) * weights, _prior_precision(counts)
    best, least = unfitted_sigmoid(len(counts)), np.inf
    for smoothing in SMOOTHINGS:
        likelihood = _Likelihood(np.log(scores.T + smoothing, order="C"), targets, weights, precision)
        point, loss = _minimise(likelihood, np.append(best.biases, best.slope))
        if loss > least - _NATS_TO_EARN:
            break
        best, least = Sigmoid(smoothing, float(point[-1]), point[:-1]), loss
    return best


def _soft_targets(labels: Ints, counts: Floats) -> Floats:
    """(classes, rows). Platt smooths each label a little, so that separable scores give a finite slope."""
    smoothing = 1 / (counts[labels] + 2)
    return np.where(labels == np.arange(len(counts))[:, None], 1 - smoothing, smoothing / (len(counts) - 1))


def _prior_precision(counts: Floats) -> Floats:
    """For the biases and then the slope. Biases may follow the classes' rarity, and otherwise stay small."""
    rarity = np.log(counts + 1) - np.log(counts + 1).mean()
    covariance = np.diag([*[_BIAS_SPREAD**2] * len(counts), _SLOPE_SPREAD**2])
    covariance[:-1, :-1] += _RARITY_SPREAD**2 * np.outer(rarity, rarity)
    return np.asarray(np.linalg.inv(covariance), np.float64)


class _Likelihood(NamedTuple):
    """Arrays are (classes, rows). A point is the biases and then the slope."""

    logs: Floats
    targets: Floats
    weights: Floats
    precision: Floats

    def at(self, point: Floats) -> tuple[float, Floats]:
        """The loss, and the probabilities."""
        logits = point[-1] * self.logs + point[:-1, None]
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals, away = odds.sum(axis=0), _from_prior(point)
        loss = (self.weights * np.log(totals)).sum() - (self.targets * logits).sum()
        return float(loss + away @ self.precision @ away / 2), odds / totals

    def derivatives(self, point: Floats, probabilities: Floats) -> tuple[Floats, Floats]:
        weighted = probabilities * self.weights
        centred, excess = self.logs - (probabilities * self.logs).sum(axis=0), weighted - self.targets
        gradient = np.append(excess.sum(axis=1), (excess * self.logs).sum())
        hessian = self.precision.copy()
        hessian[:-1, :-1] += np.diag(weighted.sum(axis=1)) - weighted @ probabilities.T
        weighted *= centred
        hessian[-1, :-1] = hessian[:-1, -1] = weighted.sum(axis=1)
        hessian[-1, -1] += (weighted * centred).sum()
        return gradient + self.precision @ _from_prior(point), hessian


def _from_prior(point: Floats) -> Floats:
    return np.append(point[:-1], point[-1] - 1)


def _minimise(likelihood: _Likelihood, point: Floats) -> tuple[Floats, float]:
    """Newton's method, halving any step that does not help. The slope stops at its least."""
    loss, probabilities = likelihood.at(point)
    for _ in range(_MOST_STEPS):
        gradient, hessian = likelihood.derivatives(point, probabilities)
        step = -np.linalg.solve(hessian, gradient)
        if point[-1] + step[-1] < _LEAST_SLOPE:
            step[-1] = _LEAST_SLOPE - point[-1]
            step[:-1] = -np.linalg.solve(hessian[:-1, :-1], gradient[:-1] + hessian[:-1, -1] * step[-1])
        while -gradient @ step > 1e-4:
            if (trial := likelihood.at(point + step))[0] < loss:
                break
            step /= 2
        else:
            break
        point, (loss, probabilities) = point + step, trial
    return point, loss
