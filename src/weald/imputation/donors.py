"""Completing a row from each of its nearest training rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array, Bools, Floats, Ints
from weald.core.matrix import FeatureMatrix
from weald.core.saved_arrays import checked_array, require
from weald.imputation.completions import MOST_COMPLETIONS, Completions, centres_and_spreads, standard_scores
from weald.imputation.nearest import DonorSpace, nearest
from weald.imputation.routes import cells_of, narrowed

_MOST_CELLS_SEARCHED = 2_000_000  # only sparse donors can have more
# Two random rows are 2 apart. The softening keeps one exact match from silencing all the near ones.
_SOFTENING, _STEEPNESS, _NEGLIGIBLE = 0.05, 6, 0.02


class _Index(NamedTuple):
    searched: Ints  # the most relevant features
    centres: Floats
    spreads: Floats
    space: DonorSpace


@dataclass(frozen=True, eq=False)
class Donors:
    """Training rows in random order, so that ties favour none of them."""

    rows: FeatureMatrix
    weights: Floats  # of the rows
    relevance: Floats  # each feature's weight in the distance
    routed: Bools

    def complete(self, cells: Floats, unknown: Bools) -> Completions:
        searched, centres, spreads, space = self._index
        points = _as_points(cells[:, searched], self.rows.levels[searched], centres, spreads)
        donors, distances = nearest(space, points, unknown[:, searched], MOST_COMPLETIONS)
        weights = _closeness(distances.astype(np.float64)) * self.weights[donors]
        rows, ranks = np.nonzero(weights)
        given = cells_of(self.rows.take(donors[rows, ranks]))
        shares = weights[rows, ranks] / weights.sum(axis=1)[rows]
        return Completions(rows, shares, np.where(unknown[rows], given, cells[rows]))

    @cached_property
    def _index(self) -> _Index:
        most = max(_MOST_CELLS_SEARCHED // self.rows.n_rows, 1)
        searched = np.sort(np.argsort(-self.relevance, kind="stable")[:most])
        rows, weights = narrowed(self.rows, searched), self.relevance[searched]
        cells = cells_of(rows)
        centres, spreads = centres_and_spreads(cells, self.weights)
        mismatches = np.zeros(len(searched))
        for feature in np.flatnonzero(rows.levels):
            mismatches[feature] = 2 * weights[feature] / _chance_of_differing(cells[:, feature])
        space = DonorSpace(
            np.ascontiguousarray(_as_points(cells, rows.levels, centres, spreads).T, np.float32),
            weights.astype(np.float32),
            mismatches.astype(np.float32),
            np.asarray(np.isnan(cells).any(axis=0)),
            self.routed[searched],
        )
        return _Index(searched, centres, spreads, space)

    def to_arrays(self) -> dict[str, Array]:
        values = self.rows.values
        arrays: dict[str, Array] = {
            "donor_weights": self.weights,
            "relevance": self.relevance.astype(np.float32),
        }
        if not self.rows.is_sparse:
            return arrays | {"donors": values.T}  # a column's values lie together, and so compress well
        return arrays | {
            "donors": values.data,
            "donor_features": values.indices,
            "donor_starts": values.indptr,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], levels: Ints, routed: Bools) -> Self:
        weights = checked_array(arrays, "donor_weights", (None,)).astype(np.float64)
        require(len(weights) and ((weights > 0) & (weights <= 1)).all(), "donor_weights")
        relevance = checked_array(arrays, "relevance", (len(levels),)).astype(np.float64)
        require(((relevance >= 0) & (relevance <= 1)).all(), "relevance")
        if "donor_starts" in arrays:
            values = _sparse_rows(arrays, len(weights), len(levels))
        else:
            values = checked_array(arrays, "donors", (len(levels), len(weights)), finite="allow-nan").T.copy()
        return cls(FeatureMatrix(values, levels), weights, relevance, routed)


def _closeness(distances: Floats) -> Floats:
    """Donors that are about as near as the nearest count about as much; far ones do not count at all."""
    distances[np.isinf(distances[:, 0]), 0] = 0  # no donor has the values, so any will do
    ratios = ((distances[:, :1] + _SOFTENING) / (distances + _SOFTENING)) ** _STEEPNESS
    return np.where(ratios > _NEGLIGIBLE, ratios, 0.0)


def _as_points(cells: Floats, levels: Ints, centres: Floats, spreads: Floats) -> Floats:
    return np.where(levels > 0, cells, standard_scores(cells, centres, spreads))


def _chance_of_differing(levels: Floats) -> float:
    shares = np.unique(levels, return_counts=True)[1] / len(levels)
    return float(1 - (shares**2).sum()) or 1.0


def _sparse_rows(arrays: Mapping[str, Array], n_rows: int, n_features: int) -> object:
    from scipy import sparse

    values = checked_array(arrays, "donors", (None,), finite="allow-nan")
    features = checked_array(arrays, "donor_features", (len(values),), "i")
    starts = checked_array(arrays, "donor_starts", (n_rows + 1,), "i")
    require(((features >= 0) & (features < n_features)).all(), "donor_features")
    require(
        starts[0] == 0 and starts[-1] == len(values) and (starts[1:] >= starts[:-1]).all(), "donor_starts"
    )
    return sparse.csr_array((values, features, starts), (n_rows, n_features))
