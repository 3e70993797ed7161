"""The best set of columns at each budget, when each column has a price."""

import math
from collections.abc import Iterable

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.progress import Progress, portion, silent
from weald.core.tasks import INLINE, Executor
from weald.learners.numerics import single_threaded
from weald.selection.problem import SearchStep, SelectionProblem
from weald.selection.stepwise.scorers.learners import inner_folds
from weald.selection.stepwise.scorers.protocol import Subset, changed
from weald.selection.stepwise.search_path import StoppingRule
from weald.selection.stepwise.selector import search_for, searchable, space_for, usual_stopping
from weald.selection.stepwise.strategies import SubsetSpace

_BANDS = 3
_MOST_VISITS = 24


def best_by_budget(
    problem: SelectionProblem, seed: int, executor: Executor = INLINE, progress: Progress = silent
) -> tuple[SearchStep, ...]:
    """Sets in order of rising price, each better than every cheaper one. The first costs the least."""
    assert problem.prices is not None, "budgets need prices"
    prices, problem = problem.prices, searchable(problem, seed)
    if not len(problem.owners) or not inner_folds(problem, seed):
        return (SearchStep(tuple(sorted(problem.forced.tolist())), math.nan),)
    with single_threaded():
        space = space_for(problem, "forward", seed, executor)
        stopping = usual_stopping(problem, space, "forward", None)
        search = search_for(problem, "forward", stopping, seed, executor)
        path = search.run(space, portion(progress, 0, 0.2)).path
        return improve_frontier(space, path, prices, stopping, portion(progress, 0.2, 1))


def improve_frontier(
    space: SubsetSpace,
    start: Iterable[SearchStep],
    prices: Floats,
    stopping: StoppingRule,
    progress: Progress = silent,
) -> tuple[SearchStep, ...]:
    """Add a column to, or drop one from, each set that is the best at its price, until none is left to visit.

    A scorer answers only for its likeliest candidates, so cheap ones are put to it apart from dear ones.
    """
    known, visited = {step.columns: step for step in start}, set[Subset]()
    bands = _price_bands(prices)
    for visit in range(_MOST_VISITS):
        frontier = _frontier(known.values(), prices, stopping)
        if not (waiting := [step.columns for step in frontier if step.columns not in visited]):
            break
        base = waiting[(0, len(waiting) // 2, -1)[visit % 3]]  # spread the visits over the budgets
        visited.add(base)
        for side in (space.outside(base), space.inside(base)):
            for band in np.unique(bands[side]):
                known |= {step.columns: step for step in _neighbours(space, base, side[bands[side] == band])}
        progress((visit + 1) / _MOST_VISITS)
    progress(1.0)
    return _frontier(known.values(), prices, stopping)


def _neighbours(space: SubsetSpace, base: Subset, changes: Ints) -> list[SearchStep]:
    losses = zip(changes, space.scorer.losses(base, changes), strict=True)
    return [SearchStep(changed(base, column), float(loss)) for column, loss in losses if np.isfinite(loss)]


def _price_bands(prices: Floats) -> Ints:
    distinct, ranks = np.unique(prices, return_inverse=True)
    return ranks * _BANDS // len(distinct)


def _frontier(steps: Iterable[SearchStep], prices: Floats, stopping: StoppingRule) -> tuple[SearchStep, ...]:
    """Of so many sets, some look better by luck. So each column that a dearer one brings must beat luck."""

    def price(step: SearchStep) -> float:
        return float(f"{prices[list(step.columns)].sum():.12g}")  # 0.1 + 0.2 costs the same as 0.3

    kept: list[SearchStep] = []
    for step in sorted(steps, key=lambda step: (price(step), len(step.columns), step.loss)):
        margin = stopping.worth + (stopping.share + stopping.luck) * abs(step.loss)
        if not kept or kept[-1].loss - step.loss >= margin * max(
            len({*step.columns} - {*kept[-1].columns}), 1
        ):
            if kept and price(kept[-1]) == price(step):
                kept.pop()
            kept.append(step)
    return tuple(kept)
