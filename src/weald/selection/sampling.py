"""Drawing rows: fewer of a long table, and a shuffle that keeps groups together."""

from dataclasses import replace

import numpy as np

from weald.core.arrays import Ints
from weald.core.target import Target
from weald.selection.problem import SelectionProblem

MOST_ROWS = 10_000


def thinned(problem: SelectionProblem, seed: int) -> SelectionProblem:
    """About MOST_ROWS rows. A rare class keeps more of its own, and the weights restore the proportions."""
    target, n_rows = problem.target, problem.matrix.n_rows
    if n_rows <= MOST_ROWS:
        return problem
    strata = target.values if target.n_classes else np.zeros(n_rows, np.intp)
    sizes = np.maximum(np.bincount(strata), 1)
    usual = MOST_ROWS / n_rows
    chances = np.clip(MOST_ROWS / (10 * len(sizes)) / sizes, usual, 1)[strata]
    rows = np.flatnonzero(np.random.default_rng(seed).random(n_rows) < chances)
    if chances.max() > usual:
        problem = replace(problem, target=replace(target, weights=target.relative_weights / chances))
    return problem.take(rows)


def shuffled_rows(target: Target, random: np.random.Generator) -> Ints:
    """A donor for each row. The rows of a group have donors that are mostly of one group too."""
    if target.groups is None:
        return random.permutation(len(target.values))
    takers, givers = (
        np.argsort(random.permutation(target.groups.max() + 1)[target.groups], kind="stable")
        for _ in range(2)
    )
    donors = np.empty_like(takers)
    donors[takers] = givers
    return donors
