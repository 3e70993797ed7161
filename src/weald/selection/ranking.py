"""From scores of features to an order of columns, and from an order to a Selection."""

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.core.text import counted
from weald.selection.problem import SearchStep, Selection, SelectionProblem

NO_ROOM = "The forced columns left no room for any other."
_RUNNERS_UP = 1000


def best_first(*scores: Array) -> Ints:
    """Later scores break ties, and then the earlier column wins."""
    return np.lexsort([-score.astype(np.float64) for score in reversed(scores)])


def highest_by_column(problem: SelectionProblem, scores: Floats, least: float = 0.0) -> Floats:
    highest = np.full(problem.n_columns, least)
    np.maximum.at(highest, problem.owners, scores)
    return highest


def put_first(first: Ints, ranking: Ints) -> Ints:
    return np.concatenate([first, ranking[~np.isin(ranking, first)]]).astype(np.intp)


def first_of(
    problem: SelectionProblem, ranking: Ints, count: int, reason: str, path: tuple[SearchStep, ...] = ()
) -> Selection:
    """Choose `count` columns in all: the forced ones, and then from the head of `ranking`."""
    ranking, count = put_first(problem.forced, ranking), max(count, len(problem.forced))
    return Selection(ranking[:count], ranking[: 2 * count + _RUNNERS_UP], path, reason)


def those_passing(
    problem: SelectionProblem, ranking: Ints, passing: Ints, max_columns: int | None, test: str
) -> Selection:
    """The best of the columns that passed. `test` completes '3 columns of 20 ...'."""
    count = len(np.union1d(passing, problem.forced))
    reason = f"{share_of(len(passing), problem.n_columns)} {test}."
    if max_columns is not None and count > max_columns:
        count, reason = max_columns, f"{reason} Only the best are kept, to stay within {max_columns:,}."
    return first_of(problem, put_first(ranking[np.isin(ranking, passing)], ranking), count, reason)


def share_of(count: int, n_columns: int) -> str:
    if 0 < count < n_columns:
        return f"{count:,} of the {n_columns:,} columns"
    if n_columns == 1:
        return "The one column" if count else "No column"
    return f"{'All' if count else 'None of the'} {counted(n_columns, 'column')}"
