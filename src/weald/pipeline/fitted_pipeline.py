"""What a recipe learned: all that it takes to go from a table to decisions."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from weald.core.arrays import Bools, Floats
from weald.core.matrix import FeatureMatrix
from weald.core.tasks import Executor
from weald.decision.calibration import Calibration
from weald.decision.certificate import Certificate
from weald.decision.conformal import ConformalIntervals
from weald.decision.policy import Policy
from weald.decision.risk_coverage import RiskCoverageCurve
from weald.encoding.table_encoder import TableEncoder
from weald.evaluation.predictions import Forecast
from weald.imputation import Imputer
from weald.learners.protocol import Fitted
from weald.pipeline.missing import by_unknown_columns
from weald.tables import Table

if TYPE_CHECKING:
    from weald.selection.problem import Selection


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedPipeline:
    columns: tuple[str, ...]
    coding: TableEncoder
    learner: Fitted
    imputer: Imputer
    rows: int  # learned from, which leaves out those set aside for a promise
    trials: tuple[dict[str, Any], ...] = ()  # of a search among learners
    selection: Selection | None = None  # not saved

    # For classes.
    policy: Policy | None = None
    calibration: Calibration | None = None
    certificate: Certificate | None = None
    guide: RiskCoverageCurve | None = None  # by largest probability, for certifying on fresh rows

    # For a numeric target. With no margins, the trees give their own intervals.
    interval: float | None = None
    margins: ConformalIntervals | None = None

    def forecast(self, table: Table, executor: Executor) -> Forecast:
        answers = by_unknown_columns(self.coding, self.columns, table, partial(self._answers, executor))
        return Forecast(answers) if self.interval is None else Forecast(answers[:, :1], answers[:, 1:])

    def calibrate(self, scores: Floats) -> Floats:
        return scores if self.calibration is None else self.calibration.apply(scores)

    def _answers(self, executor: Executor, matrix: FeatureMatrix, absent: Bools | None) -> Floats:
        """The probabilities; or the prediction and its bounds."""
        values = self.imputer.predict(matrix, self.learner, self.calibrate, executor, absent)
        if self.interval is None:
            return values
        coverage, intervals = self.interval, partial(self._intervals, self.interval)
        bounds = self.imputer.bounds(matrix, intervals, self.learner, executor, absent, coverage=coverage)
        return np.column_stack([values, bounds])

    def _intervals(self, coverage: float, matrix: FeatureMatrix, executor: Executor) -> Floats:
        if self.margins is not None:
            return self.margins.around(self.learner.predict(matrix, executor), coverage)
        assert self.learner.intervals is not None
        return np.column_stack(self.learner.intervals(matrix, coverage, executor))
