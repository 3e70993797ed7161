"""The searches as a step of the pipeline."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from weald.core.errors import WealdError
from weald.core.progress import Progress, silent
from weald.core.spelling import Opt
from weald.core.tasks import INLINE, Executor
from weald.learners.numerics import single_threaded
from weald.selection.problem import Selection, SelectionProblem
from weald.selection.sampling import MOST_ROWS, thinned
from weald.selection.stepwise.limits import count_sets, in_words, largest_exhaustive
from weald.selection.stepwise.pairs import pairs_left
from weald.selection.stepwise.scorers.learners import inner_folds, scorer_for
from weald.selection.stepwise.scorers.shortlist import Shortlist
from weald.selection.stepwise.search import StepwiseSearch
from weald.selection.stepwise.search_path import StoppingRule
from weald.selection.stepwise.strategies import GROWING, SubsetSpace

_PATIENCE = 3
_PAIR_MARGIN = 0.03  # what a pair must add, as a share of what the search had gained
_SHARE_OF_LOSS, _SHARE_OF_BASELINE = 0.004, 0.001  # a column must save their sum
_MOST_SETS_BY_ROWS, _FEWEST_ROWS_COUNTED = 10_000_000, 1_000
_MOST_FOR_BACKWARD = 200


@dataclass(frozen=True)
class Stepwise:
    direction: str
    max_columns: int | None = None

    def check(self, n_rows: int, n_columns: int, n_forced: int = 0, *, has_shortlist: bool = True) -> None:
        """Refuse a search that would take hours, as every fold of the pipeline repeats it."""
        n_forced = min(n_forced, n_columns)
        n_free, largest = n_columns - n_forced, min(self.max_columns or n_columns, n_columns)
        n_sets = count_sets(self.direction, n_free, n_forced, StoppingRule(n_forced, largest))
        most = _MOST_SETS_BY_ROWS // min(max(n_rows, _FEWEST_ROWS_COUNTED), MOST_ROWS)
        if self.direction == "backward" and has_shortlist:
            most = _MOST_FOR_BACKWARD * (_MOST_FOR_BACKWARD + 1) // 2
        if n_sets <= most:
            return
        remedy = (
            f"Use {Opt('select', 'importance')}, which drops many columns at a time, or "
            f"{Opt('select', 'forward')}."
        )
        if self.direction == "exhaustive":
            size = largest_exhaustive(n_free, most)
            remedy = f"Use {Opt('select', 'floating')}" + (
                f", or {Opt('max_columns', n_forced + size)}." if size else "."
            )
        raise WealdError(
            f"The {self.direction} search of {n_free:,} columns would need {in_words(n_sets)} fits in each "
            f"fold, and the limit for this table is {most:,}. {remedy}"
        )

    def select(
        self, problem: SelectionProblem, seed: int, executor: Executor = INLINE, progress: Progress = silent
    ) -> Selection:
        problem = searchable(problem, seed)
        if not len(problem.owners) or not inner_folds(problem, seed):
            order = np.argsort(~np.isin(np.arange(problem.n_columns), problem.forced), kind="stable")
            reason = "The rows allow no held-out test, so the columns were taken in the table's order."
            return Selection(order[: self.max_columns], order, reason=reason)
        with single_threaded():
            space = space_for(problem, self.direction, seed, executor)
            n_forced, scorer = len(space.forced), space.scorer
            has_shortlist = isinstance(scorer, Shortlist) and scorer.dropping is not None
            self.check(
                problem.matrix.n_rows, n_forced + len(space.free), n_forced, has_shortlist=has_shortlist
            )
            stopping = usual_stopping(problem, space, self.direction, self.max_columns)
            return search_for(problem, self.direction, stopping, seed, executor).run(space, progress)


def searchable(problem: SelectionProblem, seed: int) -> SelectionProblem:
    return thinned(problem.without_weightless(), seed)


def space_for(problem: SelectionProblem, direction: str, seed: int, executor: Executor) -> SubsetSpace:
    scorer = scorer_for(problem, seed, executor, shortlist=direction != "exhaustive")
    return SubsetSpace(
        scorer, np.setdiff1d(problem.owners, problem.forced), tuple(sorted(problem.forced.tolist()))
    )


def usual_stopping(
    problem: SelectionProblem, space: SubsetSpace, direction: str, max_columns: int | None
) -> StoppingRule:
    smallest, every = len(space.forced), len(space.forced) + len(space.free)
    return StoppingRule(
        smallest,
        largest=max(min(max_columns or every, every), smallest),
        patience=_PATIENCE if direction in GROWING else None,  # going backward, the last steps are cheap
        worth=_SHARE_OF_BASELINE * abs(space.scorer.loss(())) or 1e-300,  # a tie goes to the smaller set
        share=_SHARE_OF_LOSS,
        luck=2 * math.log(max(len(space.free), 2)) / problem.matrix.n_rows,  # the risk inflation criterion
    )


def search_for(
    problem: SelectionProblem, direction: str, stopping: StoppingRule, seed: int, executor: Executor
) -> StepwiseSearch:
    pairs = None if problem.learner.tags.linear else partial(pairs_left, problem, seed, executor)
    return StepwiseSearch(direction, stopping, pairs, _PAIR_MARGIN)
