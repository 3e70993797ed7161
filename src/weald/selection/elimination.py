"""Recursive elimination: grow a forest, drop the least important columns, and grow another."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from weald.core.arrays import Ints
from weald.core.progress import Progress, silent
from weald.core.seeds import derive_seed
from weald.core.tasks import INLINE, Executor
from weald.selection.importance_scorer import ImportanceScorer
from weald.selection.problem import Selection, SelectionProblem
from weald.selection.ranking import best_first, first_of, put_first
from weald.selection.sampling import thinned
from weald.selection.subset_size import choose_size

_RANKED_BY = "Ranked by recursive elimination with a forest"


@dataclass(frozen=True)
class Elimination:
    count: int | None = None  # None: chosen on inner folds, up to `max_columns`
    max_columns: int | None = None
    step: float = 0.5  # the share of the columns to drop in each round
    trees: int | None = None

    def select(
        self, problem: SelectionProblem, seed: int, executor: Executor = INLINE, progress: Progress = silent
    ) -> Selection:
        problem = problem.without_weightless()
        if self.count is not None:
            selection = first_of(problem, self.ranking(problem, seed, executor), self.count, f"{_RANKED_BY}.")
            progress(1.0)
            return selection
        problem = thinned(problem, seed)
        rank = partial(self._of_rows, problem, executor)
        return choose_size(problem, rank, _RANKED_BY, self.max_columns, seed, executor, progress)

    def ranking(self, problem: SelectionProblem, seed: int, executor: Executor) -> Ints:
        """The columns that lasted longest come first."""
        scorer = ImportanceScorer.of(problem, self.trees, executor)
        ranking, size = np.arange(problem.n_columns), problem.n_columns
        while True:
            importances = scorer.importances(ranking[:size], derive_seed(seed, size), executor)
            ranking[:size] = put_first(problem.forced, ranking[best_first(importances)])
            size = min(round(size * (1 - self.step)), size - 1)
            if size <= max(self.count or 2, len(problem.forced)):
                return ranking

    def _of_rows(self, problem: SelectionProblem, executor: Executor, rows: Ints, seed: int) -> Ints:
        return self.ranking(problem.take(rows), seed, executor)
