"""All that it takes to add a learner: this module, and one line in the registry.

It fits a quadratic surface by ridge regression, to the numbers or to a flag for each class.
"""

from dataclasses import dataclass

import numpy as np

from weald.core.progress import silent
from weald.core.saved_arrays import checked_array
from weald.core.tasks import INLINE
from weald.learners.base import BaseFitted, BaseLearner, multiple
from weald.learners.protocol import Candidate, LearnerSpec


def terms(matrix):
    values = np.column_stack([np.ones(matrix.n_rows), np.nan_to_num(matrix.values)])
    first, second = np.triu_indices(values.shape[1])
    return values[:, first] * values[:, second]


@dataclass(frozen=True, eq=False)
class FittedToy(BaseFitted):
    levels: np.ndarray
    weights: np.ndarray

    kind = "toy"

    @property
    def n_outputs(self):
        return self.weights.shape[1]

    def predict(self, matrix, executor=INLINE):
        outputs = terms(matrix) @ self.weights
        if self.n_outputs == 1:
            return outputs
        odds = np.exp(4 * (outputs - outputs.max(axis=1, keepdims=True)))
        return odds / odds.sum(axis=1, keepdims=True)

    def describe(self):
        return "A quadratic surface"

    def to_dict(self):
        return {"kind": self.kind}

    def to_archive(self):
        return self._archive(self.to_dict(), {"levels": self.levels, "weights": self.weights})

    @classmethod
    def from_archive(cls, settings, arrays):
        levels = checked_array(arrays, "levels", (None,), "i")
        return cls(levels, checked_array(arrays, "weights", (None, None)))


@dataclass(frozen=True)
class ToyLearner(BaseLearner):
    penalty: float = 1.0

    def fit(self, matrix, target, seed, executor=INLINE, progress=silent, *, explain=False):
        X = terms(matrix)
        y = np.eye(target.n_classes)[target.values] if target.n_classes else target.values[:, None]
        return FittedToy(matrix.levels, np.linalg.solve(X.T @ X + self.penalty * np.eye(X.shape[1]), X.T @ y))

    def search_space(self, context):
        versions = [ToyLearner(penalty) for penalty in ((1000, 1) if context.tune else (1,))]
        return [Candidate(multiple("penalty", each.penalty), each, each) for each in versions]


SPEC = LearnerSpec(lambda request: ToyLearner(), FittedToy.from_archive, auto_rank=9)
