"""The columns that a pruned tree uses."""

from dataclasses import dataclass

import numpy as np

from weald.core.progress import Progress, silent
from weald.core.tasks import INLINE, Executor
from weald.learners.tree import TreeLearner
from weald.selection.problem import Selection, SelectionProblem
from weald.selection.ranking import best_first, those_passing


@dataclass(frozen=True)
class PrunedTree:
    max_columns: int | None = None

    def select(
        self, problem: SelectionProblem, seed: int, executor: Executor = INLINE, progress: Progress = silent
    ) -> Selection:
        fitted = TreeLearner().fit(problem.matrix, problem.target, seed, executor, progress)
        nodes, is_split = fitted.forest.nodes, fitted.forest.is_split
        assert fitted.node_stats is not None
        owners = problem.owners[nodes["feature"][is_split]]
        ranking = best_first(np.bincount(owners, fitted.node_stats.gains[is_split], problem.n_columns))
        return those_passing(
            problem, ranking, np.unique(owners), self.max_columns, "came up in a pruned tree"
        )
