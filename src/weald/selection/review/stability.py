"""Whether other rows would have led to the same columns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from statistics import fmean

from weald.core.progress import Progress, portion
from weald.core.seeds import derive_seed
from weald.core.tasks import Executor
from weald.evaluation.folds import folds_for
from weald.selection.problem import Selection, SelectionProblem, Selector
from weald.selection.review.findings import Stability

_FEWEST_IN_HALF = 10


def measure_stability(
    problem: SelectionProblem,
    selector: Selector,
    in_folds: Sequence[Selection],
    seed: int,
    executor: Executor,
    progress: Progress,
) -> Stability | None:
    """Select once more from each of two halves that share no row and no group. None if rows are too few."""
    halves = [fold.test for fold in folds_for(replace(problem.target, times=None), 2, seed)]
    if min(map(len, halves), default=0) < _FEWEST_IN_HALF:
        return None
    forced = set(problem.forced.tolist())

    def free(selection: Selection) -> set[int]:
        return set(selection.columns.tolist()) - forced

    first, second = (
        free(
            selector.select(
                problem.take(rows), derive_seed(seed, k), executor, portion(progress, k / 2, (k + 1) / 2)
            )
        )
        for k, rows in enumerate(halves)
    )
    overlaps = [len(a & b) / len(a | b) for a, b in combinations(map(free, in_folds), 2) if a | b]
    return Stability(
        fmean(overlaps) if overlaps else None,
        (len(first), len(second)),
        len(first & second),
        len(first) * len(second) / max(problem.n_columns - len(forced), 1),
    )
