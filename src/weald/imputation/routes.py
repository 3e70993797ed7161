"""Which missing values are left to the model's own "no value" route, and which are unknown values."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array, Bools, Floats, Ints
from weald.core.matrix import FeatureMatrix
from weald.core.saved_arrays import checked_array
from weald.core.target import Target

_ENOUGH_MISSING = 20
_ENOUGH_SHARE = 0.1  # of a small table's rows
_INFORMATIVE = 4.0  # standard errors between the targets of the rows that lack a value and of all rows


class MissingRoutes(NamedTuple):
    """The missing values that the model met often enough in training to have learned what they mean."""

    learned: Bools  # for each feature
    for_blank_rows: bool  # whether that holds even for a row with nothing else in it

    @classmethod
    def none(cls, n_features: int) -> Self:
        return cls(np.zeros(n_features, bool), False)

    @classmethod
    def fit(cls, matrix: FeatureMatrix, target: Target) -> Self:
        rows, features = missing_places(matrix)
        counts = np.bincount(features, minlength=matrix.n_features)
        learned = counts >= min(_ENOUGH_MISSING, _ENOUGH_SHARE * matrix.n_rows)
        few = ~learned[features]
        learned |= _are_informative(rows[few], features[few], counts, target)
        return cls(learned, bool((np.bincount(rows) == matrix.n_features).any()))

    def to_arrays(self) -> dict[str, Array]:
        return {"routes": np.append(self.learned, self.for_blank_rows)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], n_features: int) -> Self:
        routes = checked_array(arrays, "routes", (n_features + 1,), "b")
        return cls(routes[:-1], bool(routes[-1]))


def _are_informative(rows: Ints, features: Ints, counts: Ints, target: Target) -> Bools:
    """Whether a feature's missing values go with one class, or high or low targets, far beyond chance."""
    if not len(rows):
        return np.zeros(len(counts), bool)
    if not target.n_classes:
        centred = target.standardised - target.standardised.mean()
        sums = np.bincount(features, centred[rows], len(counts))
        return np.asarray((counts > 2) & (sums**2 > _INFORMATIVE**2 * counts * centred.var()))
    # Chernoff's bound on the binomial tail, since a rare class makes the normal one far too eager.
    pairs, found = np.unique(features * target.n_classes + target.values[rows], return_counts=True)
    owners, classes = np.divmod(pairs.astype(np.intp), target.n_classes)
    usual = np.bincount(target.values.astype(np.intp))[classes] / len(target.values)
    share, others = found / counts[owners], counts[owners] - found
    with np.errstate(divide="ignore", invalid="ignore"):
        surprise = found * np.log(share / usual) + np.nan_to_num(others * np.log((1 - share) / (1 - usual)))
    return np.isin(np.arange(len(counts)), owners[(found > 2) & (surprise > _INFORMATIVE**2 / 2)])


def _are_missing(values: Array, levels: Ints) -> Bools:
    missing: Bools = np.isnan(values)
    return missing | ((levels > 0) & ((values < 0) | (values >= levels))) if levels.any() else missing


def missing_places(matrix: FeatureMatrix) -> tuple[Ints, Ints]:
    """The row and the feature of each missing value."""
    if not matrix.is_sparse:
        missing = _are_missing(matrix.values, matrix.levels)
        rows, features = np.nonzero(missing if missing.any() else missing[:0])
        return rows, features
    stored = matrix.values
    entries = np.flatnonzero(_are_missing(stored.data, matrix.levels[stored.indices]))
    return np.searchsorted(stored.indptr, entries, "right") - 1, stored.indices[entries].astype(np.intp)


def cells_of(matrix: FeatureMatrix) -> Floats:
    """A dense copy, with NaN for every missing value. It is for a few rows at a time."""
    cells = np.array(matrix.values.toarray() if matrix.is_sparse else matrix.values, np.float64, order="C")
    cells[_are_missing(cells, matrix.levels)] = np.nan
    return cells


def narrowed(matrix: FeatureMatrix, features: Ints) -> FeatureMatrix:
    return matrix if len(features) == matrix.n_features else matrix.with_features(features)


def widened(cells: Floats, features: Ints, like: FeatureMatrix) -> FeatureMatrix:
    """A matrix of the make of `like`, with `cells` in these features and 0 in the others."""
    if like.is_sparse:
        from scipy import sparse

        stored = sparse.csr_array(cells)
        parts = stored.data, features[stored.indices].astype(np.int32), stored.indptr
        return FeatureMatrix(sparse.csr_array(parts, (len(cells), like.n_features)), like.levels)
    if len(features) == like.n_features:
        return FeatureMatrix(cells, like.levels)
    values = np.zeros((len(cells), like.n_features))
    values[:, features] = cells
    return FeatureMatrix(values, like.levels)
