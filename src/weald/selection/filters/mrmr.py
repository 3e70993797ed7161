"""Minimum redundancy, maximum relevance (Peng, Long and Ding, 2005)."""

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.tasks import INLINE, Executor
from weald.selection.binned import subset
from weald.selection.filters.contingency import Associations, associate
from weald.selection.filters.scores import BIT, Scores, by_column, information_p_values
from weald.selection.filters.weighted_target import MOST_BINS, WeightedTarget, usual_bins
from weald.selection.problem import SelectionProblem
from weald.selection.ranking import best_first, put_first
from weald.trees.binning import BinnedMatrix, SparseCodes, bin_matrix

_MOST_CANDIDATES = 1000
_LEAST_CANDIDATES = 3  # for each column that is wanted
_SAME = 0.95  # the share of its information about itself that a copy has about a column


def least_redundant(
    problem: SelectionProblem, count: int, rate: float, executor: Executor = INLINE
) -> Scores:
    """Mutual information, with the first `count` of the ranking chosen to differ from one another.

    Each step takes the column whose information about the target most exceeds its mean information about
    those already taken. A column is represented by its best feature. Noise is never redundant, so only
    columns that pass the test of relevance compete while there are any, and copies come last.
    """
    sample = WeightedTarget.of(problem.target)
    binned = bin_matrix(problem.matrix, usual_bins(problem.matrix.n_rows), executor)
    found = associate(binned, sample.classes, sample.weights, sample.repetition, executor)
    relevance = found.beyond_chance
    scores = by_column(problem, relevance / BIT, information_p_values(found, sample))

    order = best_first(relevance)
    present, places = np.unique(problem.owners[order], return_index=True)
    pool = put_first(problem.forced, scores.ranking)
    pool = pool[np.isin(pool, present)][: max(_MOST_CANDIDATES, _LEAST_CANDIDATES * count)]
    features = order[places[np.searchsorted(present, pool)]]
    precedence = np.isin(pool, scores.discoveries(rate)) + 4.0 * np.isin(pool, problem.forced)
    taken, copies = _greedy(subset(binned, features), sample, relevance[features], precedence, count)
    others = scores.ranking[~np.isin(scores.ranking, pool[copies])]
    return Scores(scores.values, scores.p_values, put_first(put_first(pool[taken], others), scores.ranking))


def shared_information(binned: BinnedMatrix, feature: int, weights: Floats) -> Associations:
    """What every feature says about this one."""
    return associate(binned, _classes_of(binned, feature), weights, 1.0)


def _greedy(
    binned: BinnedMatrix, sample: WeightedTarget, relevance: Floats, precedence: Floats, count: int
) -> tuple[Ints, Ints]:
    taken: list[int] = []
    redundancy, is_copy = np.zeros(len(relevance)), np.zeros(len(relevance), np.bool_)
    for step in range(min(count, len(relevance))):
        standing = precedence - 2.0 * is_copy
        standing[taken] = -np.inf
        taken.append(best := int(best_first(standing, relevance - redundancy / max(step, 1))[0]))
        found = shared_information(binned, best, sample.weights)
        shared = np.maximum(found.beyond_chance, 0)
        redundancy += shared
        is_copy |= (shared > _SAME * shared[best]) & (found.freedom <= found.freedom[best])
    return np.array(taken, np.intp), np.flatnonzero(is_copy)


def _classes_of(binned: BinnedMatrix, feature: int) -> Ints:
    """The feature's bins, numbered from the commonest. The rare levels of a category share one."""
    codes = binned.codes
    if binned.levels[feature]:
        column = binned.level_codes[np.count_nonzero(binned.levels[:feature])]
    elif isinstance(codes, SparseCodes):
        column = np.full(binned.n_rows, codes.zeros[feature])
        stored = slice(codes.column_starts[feature], codes.column_starts[feature + 1])
        column[codes.column_rows[stored]] = codes.column_codes[stored]
    else:
        column = codes.by_feature[feature]
    places = np.argsort(np.argsort(-np.bincount(column), kind="stable"))
    return np.asarray(np.minimum(places, 2 * MOST_BINS)[column])
