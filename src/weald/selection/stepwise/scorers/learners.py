"""The scorer that suits one of the pipeline's learners."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from weald.core.arrays import Floats
from weald.core.target import Target
from weald.core.tasks import Executor
from weald.evaluation.folds import Fold, folds_for
from weald.evaluation.losses import Loss, squared_loss
from weald.evaluation.out_of_fold import out_of_fold
from weald.learners.constant import ConstantLearner
from weald.learners.outputs import average
from weald.selection.problem import SelectionProblem
from weald.selection.stepwise.scorers.forests import OutOfBag
from weald.selection.stepwise.scorers.protocol import Scorer, Subset
from weald.selection.stepwise.scorers.proxies import proxy_for
from weald.selection.stepwise.scorers.refits import Refits
from weald.selection.stepwise.scorers.residuals import ResidualGuess
from weald.selection.stepwise.scorers.shortlist import Shortlist
from weald.trees.binning import MAX_BYTE_BINS, BinnedMatrix, bin_matrix
from weald.trees.settings import Bagging

_FOLDS = 3
_FINALISTS, _CHEAP_FINALISTS = 3, 5
_LONG = 1_500  # rows; with fewer, a forest is cheap
_FULL_BAGS = 1_000  # rows; a longer table's trees draw a falling share of it
_MOST_STRETCH = 2.0
_TIE_BREAK = 1e-6


def scorer_for(problem: SelectionProblem, seed: int, executor: Executor, *, shortlist: bool = True) -> Scorer:
    """The rows must allow folds."""
    problem = replace(problem, learner=problem.learner.proxies(problem.matrix.n_rows, "steps")[0])
    binned = bin_matrix(problem.matrix, MAX_BYTE_BINS, executor)
    forests = _out_of_bag(problem, binned, seed)
    floor = 0.0 if problem.loss is None else -math.inf  # a stated cost may be a gain
    refits = Refits(forests or _Folded(problem, inner_folds(problem, seed), seed), executor, floor)
    if not shortlist:
        return refits
    if proxy := proxy_for(problem, seed, executor):
        return Shortlist(refits, _FINALISTS, proxy, proxy)
    adding = ResidualGuess(problem, binned, refits, executor)
    if forests is None:
        return Shortlist(refits, _FINALISTS, adding)
    finalists = _CHEAP_FINALISTS if problem.matrix.n_rows < _LONG else _FINALISTS
    return Shortlist(refits, finalists, adding, partial(forests.importances, executor))


def inner_folds(problem: SelectionProblem, seed: int) -> list[Fold]:
    return folds_for(problem.target, _FOLDS, seed)


def _out_of_bag(problem: SelectionProblem, binned: BinnedMatrix, seed: int) -> OutOfBag | None:
    """None if the rows have an order, since a bootstrap would learn from the future."""
    forest, target = problem.learner.bagged_trees, problem.target
    if forest is None or target.times is not None:
        return None
    bagging = Bagging(draws=min(math.sqrt(_FULL_BAGS / binned.n_rows), 1.0))
    settings = partial(forest.settings, binned.n_rows, n_classes=target.n_classes)
    measure = partial(mean_loss, problem.loss, target)
    return OutOfBag.of(problem, binned, bagging, forest.trees, settings, measure, seed)


def mean_loss(loss: Loss | None, target: Target, predictions: Floats) -> float:
    """Over the rows with a prediction. A stated loss moves in steps, so the squared loss breaks ties."""
    if not (known := ~np.isnan(predictions[:, 0])).any():
        return math.inf
    target = target if known.all() else target.take(known)
    predictions = _calibrated(predictions[known], target)
    squared = float(np.average(squared_loss(predictions, target), weights=target.weights))
    if loss is None:
        return squared
    stated = float(np.average(loss(predictions, target), weights=target.weights))
    return stated + _TIE_BREAK * abs(stated) * squared


def _calibrated(predictions: Floats, target: Target) -> Floats:
    """Moved towards or away from the average by the best factor, as the pipeline will calibrate them later.

    Otherwise a column of noise would seem to help, by making a learner that is too sure less so.
    """
    usual = average(target)
    truth = (
        target.values[:, None] == np.arange(target.n_classes) if target.n_classes else target.values[:, None]
    )
    said, seen = (target.standardise(values) - target.standardise(usual) for values in (predictions, truth))
    weighted = said * target.relative_weights[:, None]
    stretch = np.clip((weighted * seen).sum() / ((weighted * said).sum() or 1.0), 0, _MOST_STRETCH)
    moved: Floats = usual + stretch * (predictions - usual)
    if target.n_classes:
        moved = np.maximum(moved, 0)
        moved /= moved.sum(axis=1, keepdims=True)
    return moved


@dataclass(frozen=True, eq=False)
class _Folded:
    problem: SelectionProblem
    folds: Sequence[Fold]
    seed: int

    @property
    def n_folds(self) -> int:
        return len(self.folds)

    def loss(self, columns: Subset, fold: int) -> float:
        tested = self.problem.target.take(self.folds[fold].test)
        return mean_loss(self.problem.loss, tested, self._predict(columns, self.folds[fold]))

    def predictions(self, columns: Subset) -> Floats:
        tested = out_of_fold(partial(self._predict, columns), self.folds)
        return tested.by_row(self.problem.matrix.n_rows, self.problem.target.n_outputs)

    def _predict(self, columns: Subset, fold: Fold) -> Floats:
        matrix = self.problem.matrix_of(np.array(columns, np.intp))
        learner = self.problem.learner if matrix.n_features else ConstantLearner()
        fitted = learner.fit(matrix.take(fold.train), self.problem.target.take(fold.train), self.seed)
        return fitted.predict(matrix.take(fold.test))
