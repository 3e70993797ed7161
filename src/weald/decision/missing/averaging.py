"""Averaging a model's answers over what a row's unknown values might have been."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from weald.core.arrays import Array, Bools, Floats, Ints
from weald.decision.missing.completions import Filler
from weald.decision.missing.gaps import widened
from weald.decision.missing.mixtures import mixed_bounds
from weald.decision.missing.prior import Prior
from weald.forest.matrix import FeatureMatrix
from weald.learners.protocol import Fitted

Calibrate = Callable[[Floats], Floats]
Intervals = Callable[[FeatureMatrix], Floats]


class Block(NamedTuple):
    """A few rows that each have an unknown value. `cells` and `unknown` cover the model's `features`."""

    matrix: FeatureMatrix
    features: Ints
    cells: Floats
    unknown: Bools

    def as_matrix(self, cells: Floats) -> FeatureMatrix:
        return widened(cells, self.features, self.matrix)


class Averager(Protocol):
    def predict(self, fitted: Fitted, calibrate: Calibrate, block: Block) -> Floats: ...

    def bounds(
        self, fitted: Fitted, intervals: Intervals, coverage: float, prior: Prior, block: Block
    ) -> Floats: ...

    def to_arrays(self) -> dict[str, Array]: ...


@dataclass(frozen=True)
class OverCompletions:
    """Each completed row is of the kind that calibration was fitted on, so that comes before the average."""

    filler: Filler

    def predict(self, fitted: Fitted, calibrate: Calibrate, block: Block) -> Floats:
        completions = self.filler.complete(block.cells, block.unknown)
        return completions.mean(calibrate(fitted.predict(block.as_matrix(completions.cells))))

    def bounds(
        self, fitted: Fitted, intervals: Intervals, coverage: float, prior: Prior, block: Block
    ) -> Floats:
        completions = self.filler.complete(block.cells, block.unknown)
        matrix = block.as_matrix(completions.cells)
        bounds = mixed_bounds(completions, fitted.predict(matrix), intervals(matrix), coverage)
        bounds[:, 0] = np.maximum(bounds[:, 0], prior.floor)
        return bounds

    def to_arrays(self) -> dict[str, Array]:
        return self.filler.to_arrays()
