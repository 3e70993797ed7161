"""The best that can be said with no inputs: the shares of the classes, or the mean."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.errors import CorruptModelError
from weald.core.matrix import FeatureMatrix
from weald.core.progress import Progress, silent
from weald.core.saved_arrays import checked_array
from weald.core.target import Target
from weald.core.tasks import INLINE, Executor
from weald.learners.base import Archive, Arrays, BaseFitted, BaseLearner, Settings
from weald.learners.outputs import average


@dataclass(frozen=True, eq=False)
class FittedConstant(BaseFitted):
    levels: Ints
    value: Floats

    kind = "constant"

    @property
    def n_outputs(self) -> int:
        return len(self.value)

    def predict(self, matrix: FeatureMatrix, executor: Executor = INLINE) -> Floats:
        return np.tile(self.value, (matrix.n_rows, 1))

    def describe(self) -> str:
        return f"The same answer for every row: the {'mean' if self.n_outputs == 1 else 'class shares'}"

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind}

    def to_archive(self) -> Archive:
        return self._archive({"kind": self.kind}, {"levels": self.levels, "value": self.value})

    @classmethod
    def from_archive(cls, settings: Settings, arrays: Arrays) -> Self:
        value = checked_array(arrays, "value", (None,))
        if len(value) != 1 and not (np.isclose(value.sum(), 1) and value.min() >= 0):
            raise CorruptModelError("its learner's shares do not sum to 1")
        return cls(checked_array(arrays, "levels", (None,), "i", least=0), value)


@dataclass(frozen=True)
class ConstantLearner(BaseLearner):
    def fit(
        self,
        matrix: FeatureMatrix,
        target: Target,
        seed: int,
        executor: Executor = INLINE,
        progress: Progress = silent,
        *,
        explain: bool = False,
    ) -> FittedConstant:
        progress(1.0)
        importances = np.zeros(matrix.n_features) if explain else None
        return FittedConstant(matrix.levels, average(target), importances=importances)
