"""Recognising the estimators, and the settings, that have a faster way than refitting."""

from dataclasses import replace
from functools import cache, partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from weald.core.arrays import Floats
from weald.core.tasks import Executor
from weald.estimators.stepwise.scoring import measure_for
from weald.estimators.stepwise.trials import EstimatorTrials
from weald.evaluation.folds import Fold
from weald.learners.sklearn_adapter import is_own
from weald.selection.problem import SelectionProblem
from weald.selection.stepwise.scorers.forests import OutOfBag
from weald.selection.stepwise.scorers.linear import Linear
from weald.selection.stepwise.scorers.neighbours import Neighbours
from weald.selection.stepwise.scorers.protocol import Scorer
from weald.selection.stepwise.scorers.refits import Refits
from weald.selection.stepwise.scorers.residuals import ResidualGuess
from weald.selection.stepwise.scorers.shortcut import DenseColumns, Measure, PaddedFolds, Shortcut, Updatable
from weald.selection.stepwise.scorers.shortlist import Shortlist
from weald.trees.binning import MAX_BYTE_BINS, bin_matrix
from weald.trees.settings import Bagging

_FINALISTS = 10
_FEWEST_TREES = 20  # with fewer, many rows are never out of bag
_MOST_FOLDS_BY_SIZE = 50_000_000  # the linear shortcut holds arrays of folds x (rows + columns x classes)
_USUAL_FOREST = {
    "bootstrap": True,
    "max_samples": None,
    "class_weight": None,
    "balanced_bootstrap": False,
    "voting": "soft",
    "max_bins": MAX_BYTE_BINS,
    "categorical_features": None,
}


def exact_shortcut(
    trials: EstimatorTrials, problem: SelectionProblem, refits: Scorer, executor: Executor
) -> Shortcut | None:
    target = problem.target
    if not trials.inputs.is_plain or target.n_classes == 1 or not _has_every_class(trials, problem):
        return None
    if (model := _updatable(trials, problem, executor)) is None:
        return None
    return Shortcut(model, measure_for(trials, target, model.tests, logits=isinstance(model, Linear)), refits)


def _updatable(trials: EstimatorTrials, problem: SelectionProblem, executor: Executor) -> Updatable | None:
    """Types must match exactly, since a subclass may do anything."""
    (estimator, scaled), target, folds = _behind_scaler(trials.estimator), problem.target, trials.folds
    columns = partial(DenseColumns.of, trials.inputs.values, trials.inputs.owners, problem.n_columns)
    if type(estimator) in (KNeighborsClassifier, KNeighborsRegressor):
        count, by_distance = estimator.n_neighbors, estimator.weights == "distance"
        if not (_is_euclidean(estimator) and (by_distance or estimator.weights in ("uniform", None))):
            return None
        if not (isinstance(count, Integral) and 1 <= int(count) <= min(len(fold.train) for fold in folds)):
            return None
        return Neighbours(
            columns(), target, folds, executor, count=int(count), by_distance=by_distance, scaled=scaled
        )
    if len(folds) * (len(target.values) + len(trials.inputs.owners)) * target.n_outputs > _MOST_FOLDS_BY_SIZE:
        return None
    if type(estimator) is LinearDiscriminantAnalysis and _is_plain_discriminant(estimator):
        unweighted = replace(target, weights=None)  # as it takes no weights
        return Linear(columns(), unweighted, folds, unbiased=_discriminant_is_unbiased())
    if type(estimator) not in (LinearRegression, Ridge) or not estimator.fit_intercept or estimator.positive:
        return None
    if type(estimator) is LinearRegression:
        return (
            Linear(columns(), target, folds, scaled=scaled, cutoff=estimator.tol)
            if estimator.tol <= 1e-5
            else None
        )
    if (
        not isinstance(estimator.alpha, Real)
        or estimator.alpha < 0
        or (scaled and target.weights is not None)
    ):
        return None
    is_direct = estimator.solver in ("auto", "cholesky", "svd")
    return (
        Linear(columns(), target, folds, ridge=float(estimator.alpha), scaled=scaled) if is_direct else None
    )


def _behind_scaler(estimator: Any) -> tuple[Any, bool]:
    if type(estimator) is not Pipeline:
        return estimator, False
    *scalers, last = (step for _, step in estimator.steps)
    if all(type(scaler) is StandardScaler for scaler in scalers):
        return last, any(scaler.with_std for scaler in scalers)
    return estimator, False


def _is_euclidean(estimator: Any) -> bool:
    by_power = estimator.metric == "minkowski" and estimator.p == 2
    return (by_power or estimator.metric in ("euclidean", "l2")) and not estimator.metric_params


def _is_plain_discriminant(estimator: Any) -> bool:
    unset = estimator.priors, estimator.shrinkage, estimator.covariance_estimator, estimator.n_components
    return estimator.solver == "svd" and estimator.tol <= 1e-4 and all(value is None for value in unset)


@cache
def _discriminant_is_unbiased() -> bool:
    """scikit-learn changed its divisor in 1.9.1. Here the slope is 4 with the rows, and 2 with two fewer."""
    return bool(LinearDiscriminantAnalysis().fit([[0.0], [2.0], [4.0], [6.0]], [0, 0, 1, 1]).coef_[0, 0] < 3)


def _has_every_class(trials: EstimatorTrials, problem: SelectionProblem) -> bool:
    labels, count = problem.target.values, problem.target.n_classes
    return not count or all(np.bincount(labels[fold.train], minlength=count).all() for fold in trials.folds)


def out_of_bag(
    trials: EstimatorTrials, problem: SelectionProblem, seed: int, executor: Executor, *, shortlist: bool
) -> Scorer | None:
    """For this package's own forests, while they draw their rows in the usual way."""
    forest = trials.estimator._learner().bagged_trees if is_own(trials.estimator) else None
    if forest is None:
        return None
    given = trials.estimator.get_params()
    is_usual = all(np.array_equal(given.get(name, usual), usual) for name, usual in _USUAL_FOREST.items())  # type: ignore[arg-type]
    if not is_usual or given["n_estimators"] < _FEWEST_TREES or not problem.target.row_weights().all():
        return None
    binned = bin_matrix(problem.matrix, MAX_BYTE_BINS, executor)
    settings = partial(forest.settings, problem.matrix.n_rows, n_classes=problem.target.n_classes)
    measure = partial(_out_of_bag_loss, trials, problem)
    forests = OutOfBag.of(problem, binned, Bagging(), given["n_estimators"], settings, measure, seed)
    refits = Refits(forests, executor)
    adding, dropping = (
        ResidualGuess(problem, binned, refits, executor),
        partial(forests.importances, executor),
    )
    return Shortlist(refits, _FINALISTS, adding, dropping) if shortlist else refits


def _out_of_bag_loss(trials: EstimatorTrials, problem: SelectionProblem, predictions: Floats) -> float:
    rows = np.flatnonzero(~np.isnan(predictions[:, 0]))
    measure: Measure = measure_for(trials, problem.target, PaddedFolds.of([Fold(rows[:0], rows)]))
    return float(measure(predictions[rows].T[:, None, None])[0])
