"""Columns that were left out, but say nearly the same as one that was chosen."""

import math
from dataclasses import replace

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.matrix import FeatureMatrix
from weald.core.tasks import Executor
from weald.selection.binned import subset
from weald.selection.filters.linear import correlations
from weald.selection.filters.mrmr import shared_information
from weald.selection.filters.ranks import dense_ranks
from weald.selection.filters.weighted_target import MOST_BINS
from weald.selection.problem import SelectionProblem
from weald.trees.binning import bin_matrix

NEARLY_THE_SAME = 0.85
MOST_CHOSEN = 50  # that are given substitutes
_MOST_SHOWN = 3
_MOST_ROWS = 2000


def find_substitutes(
    problem: SelectionProblem, chosen: Ints, seed: int, executor: Executor
) -> dict[int, list[tuple[int, float]]]:
    """For each chosen column, its nearest equivalents and their similarity. Texts and dates have none."""
    is_simple = np.bincount(problem.owners, minlength=problem.n_columns) == 1
    if not len(wanted := chosen[is_simple[chosen]][:MOST_CHOSEN]):
        return {}
    rows = np.sort(np.random.default_rng(seed).permutation(problem.matrix.n_rows)[:_MOST_ROWS])
    columns = problem.owners[is_simple[problem.owners]]
    matrix = replace(problem, matrix=problem.matrix.take(rows)).matrix_of(columns)
    places = np.array([np.flatnonzero(columns == column)[0] for column in wanted])
    similarities = _similarities(matrix, places, executor)
    similarities[np.isin(columns, chosen)] = 0

    by_luck = math.tanh(math.sqrt(2 * math.log(20 * len(columns) * len(wanted)) / max(len(rows) - 3, 1)))
    found = {}
    for column, similarity in zip(wanted.tolist(), similarities.T, strict=True):
        close = np.flatnonzero(similarity >= max(NEARLY_THE_SAME, by_luck))
        closest = close[np.argsort(-similarity[close], kind="stable")][:_MOST_SHOWN]
        found[column] = [(int(columns[place]), round(float(similarity[place]), 3)) for place in closest]
    return found


def _similarities(matrix: FeatureMatrix, places: Ints, executor: Executor) -> Floats:
    """(features, places), from 0 to 1."""
    own = matrix.values[:, places]
    ranks = dense_ranks(np.asarray(own.toarray() if matrix.is_sparse else own, np.float64))
    known = ~np.isnan(ranks)
    centred = np.where(known, ranks - np.nansum(ranks, axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    standard, weights = centred / np.maximum(centred.std(axis=0), 1e-9), np.full(len(ranks), 1 / len(ranks))
    similarities = np.minimum(np.abs(correlations(matrix, standard, weights, executor, ranked=True)), 1)
    if not len(categories := np.flatnonzero(matrix.levels)):
        return similarities

    binned = bin_matrix(matrix, MOST_BINS, executor)
    for k, place in enumerate(places):
        others = np.arange(matrix.n_features) if matrix.levels[place] else categories
        shared = shared_information(subset(binned, np.append(place, others)), 0, weights).beyond_chance
        similarities[others, k] = np.minimum(shared[1:] / shared[0], 1) if shared[0] > 1e-9 else 0
    return similarities
