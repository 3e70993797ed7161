"""The usual scores, negated into losses, for all the candidates of a shortcut at once.

As in scikit-learn, a set's score is the mean of its scores on the folds.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from weald.core.arrays import Array, Floats
from weald.core.target import Target
from weald.selection.stepwise.scorers.shortcut import PaddedFolds


@dataclass(frozen=True, eq=False)
class _TestTruth:
    truth: Array  # (folds, tests)
    weights: Floats  # 0 for the padding

    @classmethod
    def of(cls, target: Target, tests: PaddedFolds) -> Self:
        return cls(target.values[tests.rows], target.row_weights()[tests.rows] * tests.real)

    def _by_fold(self, terms: Array) -> Floats:
        return np.asarray((terms * self.weights).sum(axis=-1) / self.weights.sum(axis=-1))


class Accuracy(_TestTruth):
    def __call__(self, outputs: Floats) -> Floats:
        """Of equal outputs the first wins. A loop over the classes is faster than `argmax` across them."""
        best, right = outputs[0], self.truth == 0
        for label in range(1, len(outputs)):
            wins = outputs[label] > best
            right = (wins & (self.truth == label)) | (right & ~wins)
            best = np.maximum(best, outputs[label])
        return np.asarray(-self._by_fold(np.broadcast_to(right, best.shape)).mean(axis=-1))


class SquaredError(_TestTruth):
    """For several outputs, the Brier score."""

    def __call__(self, outputs: Floats) -> Floats:
        targets = [self.truth == label for label in range(len(outputs))] if len(outputs) > 1 else [self.truth]
        squares = sum((output - wanted) ** 2 for output, wanted in zip(outputs, targets, strict=True))
        return np.asarray(self._by_fold(np.asarray(squares)).mean(axis=-1))


class Explained(_TestTruth):
    """R². A fold whose target is constant counts as 1 if it is predicted exactly, and otherwise as 0.

    A fold of one row has none, or every set would tie and the first columns would win.
    """

    def __call__(self, outputs: Floats) -> Floats:
        errors = self._by_fold((outputs[0] - self.truth) ** 2)
        variances = self._by_fold((self.truth - self._by_fold(self.truth)[:, None]) ** 2)
        left = np.where(variances > 0, errors / np.where(variances > 0, variances, 1), errors > 0)
        left = np.where(np.count_nonzero(self.weights, axis=-1) > 1, left, np.nan)
        return np.asarray((left - 1).mean(axis=-1))
