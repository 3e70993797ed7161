"""A chain of selectors to suit the table's shape."""

from dataclasses import dataclass

import numpy as np

from weald.core.arrays import Ints
from weald.core.progress import Progress, silent
from weald.core.tasks import INLINE, Executor
from weald.selection.elimination import FEW_ENOUGH, Elimination
from weald.selection.filters.screen import Screen
from weald.selection.problem import Problem, Selection, no_columns
from weald.selection.ranking import put_first
from weald.selection.sampling import thinned
from weald.selection.sizing import choose_size
from weald.selection.stepwise.pairs import find_pairs

_FOREST_ROWS = 300  # with fewer rows, and more columns than rows, a plain test ranks better than a forest
_FOREST_COLUMNS = 1000  # among more, a forest seldom meets the good ones
_PAIRED_COLUMNS = 10_000  # among more, a scan could cover only a small share of the pairs
_MOST_PAIRS = 4


@dataclass(frozen=True)
class Auto:
    max_columns: int | None = None

    def select(
        self, problem: Problem, seed: int, executor: Executor = INLINE, progress: Progress = silent
    ) -> Selection:
        problem = thinned(problem.without_weightless(), seed)
        n_rows, n_columns = problem.matrix.n_rows, problem.n_columns
        shortlist = 0 if n_rows < min(n_columns, _FOREST_ROWS) else min(n_columns, n_rows, _FOREST_COLUMNS)
        screen = Screen.of(problem, executor) if shortlist < n_columns else None
        paired = (
            _paired(problem, seed, executor) if FEW_ENOUGH < n_columns <= _PAIRED_COLUMNS else no_columns()
        )
        chain = _Chain(problem, screen, shortlist, paired, executor)
        return choose_size(problem, chain.rank, chain.describe(), self.max_columns, seed, executor, progress)


@dataclass(frozen=True, eq=False)
class _Chain:
    problem: Problem
    screen: Screen | None
    shortlist: int  # the columns that go on from the screen to the forest
    paired: Ints  # found in all the rows
    executor: Executor

    def describe(self) -> str:
        pairs = ", helped by a scan for pairs" if len(self.paired) else ""
        if not self.shortlist:
            return f"Ranked by a test of each column, as suits few rows and many columns{pairs}"
        screened = (
            f"Screened to {self.shortlist:,} columns by a test of each, then ranked"
            if self.screen
            else "Ranked"
        )
        return f"{screened} by recursive elimination with a forest{pairs}"

    def rank(self, rows: Ints, seed: int) -> Ints:
        problem, paired = self.problem, self.paired
        if len(paired) and len(rows) < problem.matrix.n_rows:  # a fold must find them for itself
            paired = _paired(problem.take(rows), seed, self.executor)
        ranking = self.screen.ranking(rows, self.executor) if self.screen else np.arange(problem.n_columns)
        if not self.shortlist and not len(paired):
            return ranking
        pool = put_first(paired, put_first(problem.forced, ranking[: self.shortlist or FEW_ENOUGH]))
        narrowed = problem.narrowed(pool).take(rows)
        return put_first(
            pool[Elimination().ranking(narrowed, seed, self.executor, np.arange(len(paired)))], ranking
        )


def _paired(problem: Problem, seed: int, executor: Executor) -> Ints:
    return np.unique(np.array(find_pairs(problem, seed, executor, most=_MOST_PAIRS), np.intp))
