"""The ways to treat missing inputs, by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from weald.core.archive import Damaged
from weald.core.arrays import Array, Ints
from weald.core.errors import WealdError
from weald.core.tasks import INLINE, Executor
from weald.core.text import quoted
from weald.core.wording import listing
from weald.decision.missing.averaging import OverCompletions
from weald.decision.missing.donors import Donors
from weald.decision.missing.gaps import Routes, narrowed
from weald.decision.missing.imputer import Imputer
from weald.decision.missing.prior import Prior
from weald.forest.matrix import FeatureMatrix
from weald.forest.target import Target
from weald.forest.training import without_weightless
from weald.learners.protocol import Fitted
from weald.learners.trees import FittedTrees

METHODS = ("auto", "donors", "gaussian", "branches", "mean", "route")


def check_method(method: str, *, has_trees: bool) -> None:
    """`has_trees`: whether the learner is sure to be one of our forests or trees, on the table's own columns."""
    if method not in METHODS:
        raise WealdError(f"--impute must be {listing(METHODS, last='or')}, not {quoted(str(method))}.")
    if method == "branches" and not has_trees:
        raise WealdError(
            "--impute branches follows the branches of trees, so it needs --learner forest, bagging or tree, "
            "without --pca or --bag. With another learner, --impute gaussian also stores no training rows."
        )


def fit_imputer(
    method: str,
    matrix: FeatureMatrix,
    owners: Ints,
    target: Target,
    fitted: Fitted,
    seed: int,
    executor: Executor = INLINE,
) -> Imputer:
    features = _features_used(fitted)
    matrix, target, _ = without_weightless(narrowed(matrix, features), target)
    routes = Routes.fit(matrix, target) if method == "auto" else Routes.none(len(features))
    rows = np.random.default_rng(seed).permutation(matrix.n_rows)[:20_000]
    donors = Donors(matrix.take(rows), target.relative_weights[rows], np.ones(len(features)), routes.learned)
    return Imputer(method, features, routes, Prior.of(target), OverCompletions(donors), len(rows))


def imputer_from_archive(settings: Mapping[str, Any], arrays: Mapping[str, Array], fitted: Fitted) -> Imputer:
    if (method := settings.get("method", "")) not in METHODS:
        raise Damaged("its method for missing inputs is unknown")
    features = _features_used(fitted)
    routes, prior = Routes.from_arrays(arrays, len(features)), Prior.from_arrays(arrays, fitted.n_outputs)
    donors = Donors.from_arrays(arrays, fitted.levels[features], routes.learned)
    return Imputer(method, features, routes, prior, OverCompletions(donors), donors.rows.n_rows)


def _features_used(fitted: Fitted) -> Ints:
    return fitted.used_features if isinstance(fitted, FittedTrees) else np.arange(len(fitted.levels))
