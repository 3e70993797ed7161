"""Prediction intervals for any learner, from the errors that it made on rows it had not seen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from weald.core.arrays import Array, Floats
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.core.tasks import Executor
from weald.learners.protocol import Fitted
from weald.learners.quantile_calibration import COVERAGES


@dataclass(frozen=True, eq=False)
class ConformalIntervals:
    """One width for all rows, for each of COVERAGES. `floor` is 0 if no target was negative."""

    widths: Floats
    floor: float

    @classmethod
    def fit(cls, predictions: Floats, target: Target) -> Self:
        """A prediction of NaN is left out. With none at all, the errors are those of the mean."""
        errors, weights = np.abs(predictions[:, 0] - target.values), target.relative_weights
        if np.isnan(errors[weights > 0]).all():
            errors = np.abs(target.values - target.values.mean())
        known = ~np.isnan(errors) & (weights > 0)
        floor = 0.0 if target.values.min() >= 0 else float(np.finfo(np.float64).min)
        return cls(_quantiles(errors[known], weights[known]), floor)

    def around(self, predictions: Floats, coverage: float) -> Floats:
        """(rows, 2). The bounds always include the prediction."""
        centre, width = predictions[:, 0], np.interp(coverage, COVERAGES, self.widths)
        lower = np.minimum(np.maximum(centre - width, self.floor), centre)
        return np.column_stack([lower, centre + width])

    def to_array(self) -> Floats:
        return np.append(self.widths, self.floor)

    @classmethod
    def from_array(cls, array: Array) -> Self:
        is_sound = array.dtype == np.float64 and array.shape == (len(COVERAGES) + 1,)
        if not (is_sound and np.isfinite(array).all() and (array[:-1] >= 0).all()):
            raise ValueError("its intervals are not valid")
        return cls(array[:-1], float(array[-1]))


@dataclass(frozen=True, eq=False)
class IntervalStage:
    """All that follows a regressor's predictions: intervals that should cover the share `coverage` of rows.

    With no `conformal` widths, the learner gives its own.
    """

    coverage: float
    conformal: ConformalIntervals | None = None

    def bounds(self, learner: Fitted, matrix: FeatureMatrix, executor: Executor) -> Floats:
        """(rows, 2)."""
        if self.conformal is not None:
            return self.conformal.around(learner.predict(matrix, executor), self.coverage)
        assert learner.intervals is not None
        return np.column_stack(learner.intervals(matrix, self.coverage, executor))


def _quantiles(errors: Floats, weights: Floats) -> Floats:
    """Leaving room for one more row, the new one. With equal weights these are Weibull's quantiles."""
    order = np.argsort(errors, kind="stable")
    below = np.cumsum(weights[order]) / (weights.sum() + (weights**2).sum() / weights.sum())
    return np.asarray(np.interp(COVERAGES, below, errors[order]))
