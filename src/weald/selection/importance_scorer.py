"""The small, quick forests by which selectors judge columns."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.matrix import FeatureMatrix
from weald.core.progress import Progress, silent
from weald.core.target import Target
from weald.core.tasks import INLINE, Executor
from weald.learners.forest import FittedForest, ForestLearner
from weald.learners.leaf_size import LEAF_SIZES
from weald.learners.protocol import Learner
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
_MANY_ROWS = 1500


def few_trees(n_rows: int) -> int:
    """Enough to compare sets of columns. More rows average out more of the trees' noise."""
    return int(np.clip(2000 / math.sqrt(n_rows), 32, 300))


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


@dataclass(frozen=True)
class QuickForest(ForestLearner):
    """A forest that only predicts: it has no intervals, importances or out-of-bag scores."""

    def fit(
        self,
        matrix: FeatureMatrix,
        target: Target,
        seed: int,
        executor: Executor = INLINE,
        progress: Progress = silent,
        *,
        explain: bool = False,
    ) -> FittedForest:
        settings = TreeSettings(
            self.n_candidates(matrix.n_features, target), min_rows_in_leaf=self.leaf_size or 1
        )
        trainer = ForestTrainer.prepare(matrix, target, Bagging(), seed, 255, executor)
        forest = trainer.grow_forest(settings, range(self.trees), executor, progress)
        return FittedForest(self.kind, forest, settings.min_rows_in_leaf)


def stand_ins(learner: Learner, n_rows: int) -> list[Learner]:
    """What to try in place of `learner` when many sets are compared, the smoothest first."""
    if not isinstance(learner, ForestLearner) or learner.kind == "tree":
        return [learner]
    quick = QuickForest(**{**vars(learner), "trees": min(learner.trees, few_trees(n_rows))})
    # On many rows the smallest leaves take the longest, and hardly change which set is better.
    sizes = [size for size in LEAF_SIZES[n_rows > _MANY_ROWS :] if size == 1 or 20 * size <= n_rows]
    return [quick] if learner.leaf_size else [replace(quick, leaf_size=size) for size in reversed(sizes)]
