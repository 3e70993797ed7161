"""A chain of selectors to suit the table's shape."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from weald.core.arrays import Ints
from weald.core.progress import Progress, silent
from weald.core.tasks import INLINE, Executor
from weald.selection.elimination import Elimination
from weald.selection.filters.screen import Screen
from weald.selection.importance_scorer import ImportanceScorer
from weald.selection.problem import Selection, SelectionProblem
from weald.selection.ranking import put_first
from weald.selection.sampling import thinned
from weald.selection.stepwise.pairs import find_pairs
from weald.selection.subset_size import choose_size

_FOREST_ROWS = 300  # with fewer rows, and more columns than rows, a plain test ranks better than a forest
_FOREST_COLUMNS = 1000  # among more, a forest seldom meets the good ones
_PAIRED_COLUMNS = 10_000  # among more, a scan could cover only a small share of the pairs
_CONTENDERS = 10_000
_MOST_PAIRS = 3
_PLACES = (0, 2, 4, 8)
_FEW = 10  # among so few columns, a forest notices a pair that predicts only together


@dataclass(frozen=True)
class Auto:
    max_columns: int | None = None

    def select(
        self, problem: SelectionProblem, seed: int, executor: Executor = INLINE, progress: Progress = silent
    ) -> Selection:
        problem = thinned(problem.without_weightless(), seed)
        n_rows, n_columns = problem.matrix.n_rows, problem.n_columns
        shortlist = 0 if n_rows < min(n_columns, _FOREST_ROWS) else min(n_columns, n_rows, _FOREST_COLUMNS)
        screen = _Screening.of(problem, executor) if shortlist < n_columns else None
        scans = _FEW < n_columns <= _PAIRED_COLUMNS
        pairs = find_pairs(problem, seed, executor, most=_MOST_PAIRS) if scans else []
        chain = _Chain(problem, screen, shortlist, pairs, executor)
        return choose_size(problem, chain.rank, chain.describe(), self.max_columns, seed, executor, progress)


@dataclass(frozen=True, eq=False)
class _Screening:
    """A fold has most of the rows, so a column far down the order of all of them cannot be among its best."""

    overall: Ints
    contenders: Ints
    screen: Screen  # of the contenders

    @classmethod
    def of(cls, problem: SelectionProblem, executor: Executor) -> Self:
        screen = Screen.of(problem, executor)
        overall = screen.ranking(np.arange(problem.matrix.n_rows), executor)
        contenders = np.sort(overall[: max(_CONTENDERS, problem.n_columns // 6)])
        return cls(overall, contenders, screen.narrowed(contenders))

    def ranking(self, rows: Ints, executor: Executor) -> Ints:
        if len(rows) == self.screen.binned.n_rows:
            return self.overall
        return put_first(self.contenders[self.screen.ranking(rows, executor)], self.overall)


@dataclass(frozen=True, eq=False)
class _Chain:
    problem: SelectionProblem
    screen: _Screening | None
    shortlist: int  # the columns that go on from the screen to the forest
    pairs: list[tuple[int, int]]  # found in all the rows
    executor: Executor

    def describe(self) -> str:
        pairs = ", helped by a scan for pairs" if self.pairs else ""
        if not self.shortlist:
            return f"Ranked by a test of each column, as suits few rows and many columns{pairs}"
        screened = (
            f"Screened to {self.shortlist:,} columns by a test of each, then ranked"
            if self.screen
            else "Ranked"
        )
        return f"{screened} by recursive elimination with a forest{pairs}"

    def rank(self, rows: Ints, seed: int) -> Ints:
        problem, pairs = self.problem, self.pairs
        ranking = self.screen.ranking(rows, self.executor) if self.screen else np.arange(problem.n_columns)
        if self.shortlist:
            pool = put_first(problem.forced, ranking[: self.shortlist])
            order = Elimination().ranking(problem.narrowed(pool).take(rows), seed, self.executor)
            ranking = put_first(pool[order], ranking)
        if pairs and len(rows) < problem.matrix.n_rows:  # a fold must find them for itself
            pairs = find_pairs(problem.take(rows), seed, self.executor, most=_MOST_PAIRS)
        return self._with_pairs(ranking, pairs, rows, seed)

    def _with_pairs(self, ranking: Ints, pairs: list[tuple[int, int]], rows: Ints, seed: int) -> Ints:
        """Move each pair to the first of a few places where it gains more than the two columns now there."""
        head = ranking[:_FEW]
        if not (pairs := [pair for pair in pairs if not np.isin(pair, head).all()]):
            return ranking
        pool = np.union1d(head, pairs)
        scorer = ImportanceScorer.of(self.problem.narrowed(pool).take(rows), executor=self.executor)

        @cache
        def gain(*columns: int) -> float:
            return float(scorer.importances(np.searchsorted(pool, columns), seed, self.executor).sum())

        for pair in pairs:
            for place in _PLACES:
                promoted = put_first(head[:place], put_first(np.array(pair), head))
                if gain(*promoted[: place + 2]) > gain(*head[: place + 2]):
                    head = promoted
                    break
        return put_first(head, ranking)
