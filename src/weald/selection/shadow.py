"""The Boruta test (Kursa and Rudnicki, 2010): keep what beats the best of many shuffled columns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import bdtr

from weald.core.arrays import Bools, Floats, Ints
from weald.core.progress import Progress, silent
from weald.core.seeds import derive_seed
from weald.core.tasks import INLINE, Executor
from weald.selection.filters.screen import Screen
from weald.selection.importance_scorer import ImportanceScorer
from weald.selection.problem import Interrupted, Selection, SelectionProblem
from weald.selection.ranking import best_first, those_passing
from weald.selection.sampling import shuffled_rows, thinned

_LEAST_SHADOWS = 20


@dataclass(frozen=True, eq=False)
class ShadowResult:
    """How each column has fared. A hit is a round in which it beat every shadow."""

    hits: Ints
    rounds: Ints  # that it took part in
    importances: Floats  # summed over those rounds
    confirmed: Bools
    rejected: Bools

    @classmethod
    def open(cls, problem: SelectionProblem) -> Self:
        counts, featureless = np.zeros(problem.n_columns, np.intp), np.ones(problem.n_columns, np.bool_)
        featureless[problem.owners] = False
        return cls(counts, counts, np.zeros(problem.n_columns), np.zeros_like(featureless), featureless)

    @property
    def undecided(self) -> Bools:
        return ~(self.confirmed | self.rejected)

    @property
    def ranking(self) -> Ints:
        return best_first(self.confirmed, self.rounds, self.importances)

    def after(self, importances: Floats, bar: float, alpha: float) -> Self:
        """With one more round. Against even odds, a column is confirmed only if no other would be by luck."""
        playing, number = ~self.rejected, int(self.rounds.max()) + 1
        hits, counts = self.hits + (importances > bar), np.arange(number + 1)
        as_few = bdtr(counts, number, 0.5)
        confirmed = self.confirmed | (self.undecided & (as_few[number - hits] <= alpha / len(hits)))
        rejected = self.rejected | (self.undecided & (as_few[hits] <= alpha / number))
        return type(self)(hits, self.rounds + playing, self.importances + importances, confirmed, rejected)


@dataclass(frozen=True)
class Shadow:
    max_columns: int | None = None
    max_rounds: int = 40
    alpha: float = 0.05
    trees: int | None = None

    def select(
        self, problem: SelectionProblem, seed: int, executor: Executor = INLINE, progress: Progress = silent
    ) -> Selection:
        return self.choose(problem, self.test(problem, seed, executor, progress))

    def choose(self, problem: SelectionProblem, verdicts: ShadowResult) -> Selection:
        test = "mattered more than shuffled copies"
        if n_undecided := int(verdicts.undecided.sum()):
            test += f"; {n_undecided:,} more stayed in doubt after {verdicts.rounds.max()} rounds"
        return those_passing(
            problem, verdicts.ranking, np.flatnonzero(verdicts.confirmed), self.max_columns, test
        )

    def test(
        self, problem: SelectionProblem, seed: int, executor: Executor, progress: Progress = silent
    ) -> ShadowResult:
        problem = thinned(problem.without_weightless(), seed)
        scorer, screen = ImportanceScorer.of(problem, self.trees, executor), Screen.of(problem, executor)
        verdicts = ShadowResult.open(problem)
        try:
            for number in range(self.max_rounds):
                if not verdicts.undecided.any():
                    break
                found = _play(
                    scorer, screen, np.flatnonzero(~verdicts.rejected), derive_seed(seed, number), executor
                )
                verdicts = verdicts.after(*found, self.alpha)
                progress((number + 1) / self.max_rounds)
        except KeyboardInterrupt:
            leading = verdicts.confirmed | (verdicts.undecided & (2 * verdicts.hits > verdicts.rounds))
            test = f"led the shuffled copies after {verdicts.rounds.max()} rounds"
            best = those_passing(problem, verdicts.ranking, np.flatnonzero(leading), self.max_columns, test)
            raise Interrupted(best) from None
        progress(1.0)
        return verdicts


def _play(
    scorer: ImportanceScorer, screen: Screen, columns: Ints, seed: int, executor: Executor
) -> tuple[Floats, float]:
    """One round: every column's importance, and the best shadow's.

    The columns still in play are the luckiest of many. So the bar is the luckiest of as many shuffled
    ones, or the bar would sink as columns drop out, and noise would pass.
    """
    problem = scorer.problem
    donors = shuffled_rows(problem.target, np.random.default_rng(seed))
    shadowed: Ints = np.arange(problem.n_columns)
    if (n_shadows := max(len(columns), _LEAST_SHADOWS)) < problem.n_columns:
        mismatched = replace(problem, target=problem.target.take(np.argsort(donors)))
        shadowed = replace(screen, problem=mismatched).ranking(np.arange(len(donors)), executor)[:n_shadows]
    importances = np.zeros(problem.n_columns)
    importances[columns], shadows = scorer.beside_shadows(columns, shadowed, donors, seed, executor)
    return importances, float(shadows.max(initial=0))
