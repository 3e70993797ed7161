"""The small, quick forests by which selectors judge columns."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.matrix import FeatureMatrix
from weald.core.tasks import INLINE, Executor
from weald.learners.forest import few_trees
from weald.selection.binned import subset, values_with_shadows, with_shadows
from weald.selection.problem import SelectionProblem
from weald.trees.binning import BinnedMatrix, bin_matrix
from weald.trees.growth.bootstrap import Population
from weald.trees.importance import confirmed_gains
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer

_MOST_LEAVES = 150  # about; the splits of smaller nodes add more noise to an importance than signal
_BREADTH = 3  # times the usual number of features at a node, so that the few good ones are met
_LOOKS = 12  # how often each feature should be offered near the top of some tree
_TOP_NODES = 15
_MOST_TREES = 200


@dataclass(frozen=True, eq=False)
class ImportanceScorer:
    """Measures the importance of any set of a problem's columns, having binned them once."""

    problem: SelectionProblem
    binned: BinnedMatrix
    population: Population
    trees: int | None = None

    @classmethod
    def of(cls, problem: SelectionProblem, trees: int | None = None, executor: Executor = INLINE) -> Self:
        binned = bin_matrix(problem.matrix, 255, executor)
        return cls(problem, binned, Population.of(problem.target, Bagging()), trees)

    def importances(self, columns: Ints, seed: int, executor: Executor = INLINE) -> Floats:
        """For each of `columns`, the gain that out-of-bag rows confirm in a forest on them alone."""
        if not len(features := self.problem.features_of(columns)):
            return np.zeros(len(columns))
        gains = self._gains(subset(self.binned, features), self.problem.matrix_of(columns), seed, executor)
        return self._by_column(features, gains)[columns]

    def beside_shadows(
        self, columns: Ints, shadowed: Ints, donors: Ints, seed: int, executor: Executor = INLINE
    ) -> tuple[Floats, Floats]:
        """The importances of `columns` and of shuffled copies of the `shadowed` ones, in one forest."""
        own, copied = self.problem.features_of(columns), self.problem.features_of(shadowed)
        matrix = values_with_shadows(self.problem.matrix, own, copied, donors)
        gains = self._gains(with_shadows(self.binned, own, copied, donors), matrix, seed, executor)
        real, shadows = self._by_column(own, gains[: len(own)]), self._by_column(copied, gains[len(own) :])
        return real[columns], shadows[shadowed]

    def _by_column(self, features: Ints, gains: Floats) -> Floats:
        return np.bincount(self.problem.owners[features], gains, self.problem.n_columns).astype(np.float64)

    def _gains(self, binned: BinnedMatrix, matrix: FeatureMatrix, seed: int, executor: Executor) -> Floats:
        n_rows, n_features = matrix.n_rows, matrix.n_features
        offered = max(
            min(_BREADTH * math.isqrt(n_features), math.ceil(n_features / 3)), math.isqrt(n_features)
        )
        needed = min(_LOOKS * n_features // (offered * _TOP_NODES), _MOST_TREES)
        settings = TreeSettings(offered, min_rows_in_leaf=max(n_rows // (2 * _MOST_LEAVES), 1))
        trainer = ForestTrainer(binned, self.problem.target, self.population, seed)
        forest = trainer.grow_forest(settings, range(self.trees or max(few_trees(n_rows), needed)), executor)
        return confirmed_gains(forest, matrix, trainer, executor)
