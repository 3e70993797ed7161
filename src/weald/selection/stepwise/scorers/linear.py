"""Linear discriminants and least squares, for every candidate from one inverse.

Both predict x' G⁻¹ m. For a discriminant, G is the covariance within classes and m a class's mean; for least
squares, G is the covariance and m that with the target. A new column, once those of the set are regressed out
of it, adds one term to that sum. Dropping a column takes one away. Arrays have the folds as their first axis.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from weald.core.arrays import Bools, Floats, Ints
from weald.core.target import Target
from weald.evaluation.folds import Fold
from weald.selection.stepwise.scorers.protocol import Subset
from weald.selection.stepwise.scorers.shortcut import DenseColumns, PaddedFolds

# The summed variance inflation of a set. Past 1e8 scikit-learn's discriminant may discard a direction.
_MOST_INFLATION = 1e7


class _Fit(NamedTuple):
    features: Ints
    covariances: Floats  # (folds, its features, all features)
    inverse: Floats
    solved: Floats  # the inverse times the set's part of `_vectors`
    outputs: Floats  # (outputs, folds, tests)
    inflation: Floats


class Linear:
    """For classes the outputs are log probabilities, up to a constant for each row.

    ridge: added to the sums of squares, in the columns' own units, or if `scaled`, in each fold's variances.
    cutoff: a solver that is being imitated discards singular values below this share of the largest.
    unbiased: divide the sums of squares by the rows less the classes, not by the rows.
    """

    def __init__(
        self,
        columns: DenseColumns,
        target: Target,
        folds: Sequence[Fold],
        *,
        ridge: float = 0.0,
        scaled: bool = False,
        cutoff: float = 0.0,
        unbiased: bool = False,
    ) -> None:
        self.n_rows, self.n_outputs, self.tests = len(target.values), target.n_outputs, PaddedFolds.of(folds)
        self._columns, self._n_tests = columns, self.tests.rows.shape[1]
        self._values = values = columns.values - columns.values.mean(axis=1, keepdims=True)
        weights = (
            np.array([np.bincount(fold.train, minlength=self.n_rows) for fold in folds])
            * target.row_weights()
        )
        totals = weights.sum(axis=1, keepdims=True)
        self._weights = weights = weights / totals
        centres, self._moments = weights @ values.T, weights @ (values * values).T
        self._labels = target.values if target.n_classes else np.zeros(self.n_rows, np.intp)
        members = weights[:, :, None] * (self._labels[:, None] == np.arange(self.n_outputs))
        shares = np.maximum(members.sum(axis=1), 1e-300)
        self._means = values @ members / shares[:, None]  # (folds, features, classes)
        if target.n_classes:
            self._half, self._constants, targets = 0.5, np.log(shares), self._means - centres[:, :, None]
        else:
            self._half, self._constants = 0.0, (weights @ target.values)[:, None]
            targets = (((target.values - self._constants) * weights) @ values.T)[:, :, None]
        tested = values[:, self.tests.rows].transpose(1, 0, 2) - centres[:, :, None]
        self._vectors = np.concatenate([tested, targets], axis=2)  # each test row's x, then each output's m
        if unbiased:
            self._vectors *= np.sqrt(np.maximum(1 - self.n_outputs / totals, 0))[:, :, None]
        variances = self._moments - centres**2
        self._ridge = (
            ridge / totals * (np.where(variances > 0, variances, 1) if scaled else np.ones_like(variances))
        )
        self._diagonal = self._moments - (self._means**2 * shares[:, None]).sum(axis=2) + self._ridge
        self._cutoff = 0.0 if scaled else cutoff
        self._rows_of_covariance: dict[int, Floats] = {}
        self._latest: tuple[Subset, _Fit] | None = None

    def outputs(self, base: Subset, changes: Ints) -> tuple[Floats, Bools]:
        if self._latest is None or self._latest[0] != base:
            self._latest = base, self._fit(base)
        fit, features = self._latest[1], np.minimum(self._columns.starts[changes], len(self._values) - 1)
        with np.errstate(all="ignore"):
            update = self._dropping if changes[0] in base else self._adding
            vectors, pivots, inflation = update(fit, features)
            tested, targets = vectors[:, :, : self._n_tests], vectors[:, :, self._n_tests :].T[..., None]
            slopes = targets / pivots.T[..., None]
            outputs = slopes * tested.transpose(1, 0, 2)
            outputs -= self._half * slopes * targets
            outputs += fit.outputs[:, None]
            trusted = np.asarray((inflation < self._most_inflation(fit.features, features)).all(axis=0))
        for place in np.flatnonzero(self._columns.widths(changes) != 1):
            outputs[:, place], trusted[place] = self._with_block(fit, changes[place], changes[0] in base)
        return outputs, trusted

    def _adding(self, fit: _Fit, features: Ints) -> tuple[Floats, Floats, Floats]:
        shared = fit.covariances[:, :, features]
        slopes = fit.inverse @ shared
        pivots = self._diagonal[:, features] - (shared * slopes).sum(axis=1)
        vectors = self._vectors[:, features] - shared.mT @ fit.solved
        spread = self._moments[:, features] + (self._moments[:, None, fit.features] @ slopes**2)[:, 0]
        return vectors, pivots, np.where(pivots > 0, fit.inflation + spread / pivots, np.inf)

    def _dropping(self, fit: _Fit, features: Ints) -> tuple[Floats, Floats, Floats]:
        places = np.minimum(fit.features.searchsorted(features), len(fit.features) - 1)
        pivots = -fit.inverse[:, places, places]
        return fit.solved[:, places], pivots, np.broadcast_to(fit.inflation, pivots.shape)

    def _with_block(self, fit: _Fit, column: int, dropping: bool) -> tuple[Floats, bool]:
        """The same for a column of several features, whose pivot is a matrix."""
        features, inflation = self._columns.features_of((column,)), fit.inflation[:, 0]
        if dropping:
            places = fit.features.searchsorted(features)
            vectors, inverse = fit.solved[:, places], _inverse(-fit.inverse[:, places[:, None], places])
        else:
            shared = fit.covariances[:, :, features]
            slopes = fit.inverse @ shared
            inverse = _inverse(self._covariances(features)[:, :, features] - shared.mT @ slopes)
            vectors = self._vectors[:, features] - shared.mT @ fit.solved
            inflation = inflation + self._inflation(features, inverse.diagonal(0, 1, 2))
            inflation += self._inflation(fit.features, (slopes @ inverse * slopes).sum(axis=2))
        limit = self._most_inflation(np.union1d(fit.features, features), features[:1])
        return fit.outputs + self._terms(vectors, inverse @ vectors), bool((inflation[:, None] < limit).all())

    def _fit(self, columns: Subset) -> _Fit:
        features = self._columns.features_of(columns)
        covariances, vectors = self._covariances(features), self._vectors[:, features]
        inverse = _inverse(covariances[:, :, features])
        solved, inflation = inverse @ vectors, self._inflation(features, inverse.diagonal(0, 1, 2))
        outputs = self._constants.T[:, :, None] + self._terms(vectors, solved)
        return _Fit(features, covariances, inverse, solved, outputs, inflation[:, None])

    def _terms(self, vectors: Floats, solved: Floats) -> Floats:
        """(outputs, folds, tests) of x' G⁻¹ m, less half of m' G⁻¹ m for a discriminant."""
        slopes, tested, targets = (
            solved[:, :, self._n_tests :],
            vectors[:, :, : self._n_tests],
            vectors[:, :, self._n_tests :],
        )
        terms: Floats = slopes.mT @ tested - self._half * (slopes * targets).sum(axis=1)[:, :, None]
        return terms.transpose(1, 0, 2)

    def _inflation(self, features: Ints, precisions: Floats) -> Floats:
        return np.asarray((np.abs(precisions) * self._moments[:, features]).sum(axis=1))

    def _covariances(self, features: Ints) -> Floats:
        covariances = np.empty((len(self._weights), len(features), len(self._values)))
        for place, feature in enumerate(features.tolist()):
            covariances[:, place] = self._row_of_covariance(feature)
        return covariances

    def _row_of_covariance(self, feature: int) -> Floats:
        """Made only for features that enter a set, as the whole matrix would not fit for a wide table."""
        if feature not in self._rows_of_covariance:
            deviations = self._values[feature] - self._means[:, feature, self._labels]
            row = (self._weights * deviations) @ self._values.T
            row[:, feature] += self._ridge[:, feature]
            self._rows_of_covariance[feature] = row
        return self._rows_of_covariance[feature]

    def _most_inflation(self, base: Ints, features: Ints) -> Floats | float:
        """The condition number is at most the inflation times the sum of the variances over their least."""
        if not self._cutoff:
            return _MOST_INFLATION
        own, others = self._moments[:, features], self._moments[:, base]
        least = np.minimum(own, others.min(axis=1, keepdims=True, initial=np.inf))
        total = own + others.sum(axis=1, keepdims=True)
        return np.asarray(np.minimum(_MOST_INFLATION, least / total / self._cutoff**2))


def _inverse(matrices: Floats) -> Floats:
    try:
        return np.asarray(np.linalg.inv(matrices), np.float64)
    except np.linalg.LinAlgError:
        return np.full_like(matrices, np.nan)
