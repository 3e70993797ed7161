"""`StepwiseSelector`."""

import warnings
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, is_classifier, is_regressor
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold, check_cv
from sklearn.utils import Tags, get_tags

from weald.core.arrays import Array
from weald.core.errors import WealdError
from weald.core.target import Target
from weald.core.tasks import Executor
from weald.estimators.inputs import InputEncoding, as_weald_errors
from weald.estimators.parameters import check_parameters, keep_parameters, seed_from, threads_for
from weald.estimators.selector_base import ColumnSelector, checked_count, forced_columns, problem_of
from weald.estimators.stepwise.recognition import exact_shortcut, out_of_bag
from weald.estimators.stepwise.scoring import needs_only_predictions
from weald.estimators.stepwise.sizes import check_work, stopping_for
from weald.estimators.stepwise.trials import EstimatorTrials, Inputs
from weald.estimators.targets import checked_groups, checked_weights
from weald.evaluation.folds import Fold
from weald.selection.problem import Interrupted, Selection, SelectionProblem
from weald.selection.registry import WRAPPERS, method_named
from weald.selection.stepwise.pairs import pairs_left
from weald.selection.stepwise.scorers.linear import Linear
from weald.selection.stepwise.scorers.protocol import Scorer
from weald.selection.stepwise.scorers.refits import Refits
from weald.selection.stepwise.scorers.shortcut import Shortcut
from weald.selection.stepwise.search import StepwiseSearch
from weald.selection.stepwise.search_path import UnscorableError
from weald.selection.stepwise.strategies import SubsetSpace

_PAIR_MARGIN = 0.25  # so that the result departs from scikit-learn's only for a clear gain


class StepwiseSelector(MetaEstimatorMixin, ColumnSelector):  # type: ignore[misc]
    """Chooses columns by an estimator's held-out score, as scikit-learn's `SequentialFeatureSelector` does.

    After Ctrl-C the selector is fitted, with the best set so far. A set on which the estimator fails loses,
    with a warning.

    Parameters
    ----------
    estimator : estimator
        Any of scikit-learn's kind. If it refuses the categories or the missing values in X, it is given flags
        for them.
    n_features_to_select : int, float, "auto" or "best", default="auto"
        A count or a share. "auto" is half or, with `tol`, as many as each gain that much. "best" is the best
        size, which may be none or all.
    tol : float, default=None
        What a step must gain, when the size is open. Going backward it may be negative.
    direction : {"forward", "backward", "floating", "add-drop", "exhaustive"}, default="forward"
        How to search.
    scoring : str or callable, default=None
        One score, as in scikit-learn. None is the estimator's own.
    cv : int, splitter or iterable, default=5
        The folds. A count makes them by class and by group, without shuffling.
    n_jobs : int, default=None
        The number of threads. None is every core that the process may use. It does not change the result.
    patience : int or None, default=1
        How many sizes past the best to try, when the size is open. None tries them all.
    force : name, position or list of them, default=None
        Columns that are always kept. They count towards the number.
    pairs : bool, default=True
        Whether a growing search may start again from two columns that predict only together.
    shortcuts : bool, default=True
        Whether estimators that allow it are scored without a fit for each fold of each candidate. With
        plain numbers and their usual settings, those are `LinearRegression`, `Ridge`,
        `LinearDiscriminantAnalysis` and Euclidean nearest neighbours, alone or behind a `StandardScaler`.
        weald's forests of 20 trees or more are scored out of bag, if `cv` is a count.
    max_fits : int, default=None
        The most fits that a backward or exhaustive search may need. With None, it depends on their cost.
    random_state : int or generator, default=0
        Seeds the scan for pairs, and the shortcut for weald's forests.

    Attributes
    ----------
    path_ : list of dict
        The `columns` and `score` of each set that the search passed through. Those scores guided it, so they
        flatter.
    n_features_to_select_ : int
        The number of columns that are kept.
    support_ : ndarray of bool, of shape (n_features,)
        Whether each column is kept.
    selected_ : ndarray of int
        The positions of those that are, the best first.
    reason_ : str
        Why that many were kept.
    n_features_in_ : int
        The number of columns in X.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.

    Examples
    --------
    >>> import numpy as np, weald
    >>> X = np.random.default_rng(0).normal(size=(200, 6))
    >>> y = 3 * X[:, 4] + 2 * X[:, 1]
    >>> from sklearn.linear_model import LinearRegression
    >>> selector = weald.StepwiseSelector(LinearRegression(), n_features_to_select=2).fit(X, y)
    >>> selector.selected_.tolist()
    [4, 1]
    """

    categorical_features = None

    def __init__(
        self,
        estimator: Any,
        *,
        n_features_to_select: int | float | str = "auto",
        tol: float | None = None,
        direction: str = "forward",
        scoring: Any = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        patience: int | None = 1,
        force: Any = None,
        pairs: bool = True,
        shortcuts: bool = True,
        max_fits: int | None = None,
        random_state: Any = 0,
    ) -> None:
        keep_parameters(self, locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for the columns.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The training rows. NaN and None are missing values.
        y : array-like, default=None
            Whatever the estimator takes.
        sample_weight : array-like of shape (n_samples,), default=None
            For the score, and for the estimator if it takes weights.
        groups : array-like of shape (n_samples,), default=None
            Rows that share a value stay within one fold.

        Returns
        -------
        self
            The fitted estimator.
        """
        direction = self._checked_direction()
        encoding = InputEncoding.learn(X, None)
        matrix = encoding.apply(X)
        n_columns, y = matrix.n_features, None if y is None else np.asarray(y)
        forced = forced_columns(self.force, list(getattr(X, "columns", range(n_columns))))
        stopping = stopping_for(self, direction, n_columns, len(forced))
        target = self._any_target(y, matrix.n_rows, sample_weight, groups)
        problem = problem_of(matrix, target, forced)
        inputs, folds = Inputs.for_estimator(self.estimator, X, matrix, y), self._folds(y, target, groups)
        trials = EstimatorTrials(self.estimator, self.scoring, inputs, y, target.weights, folds)

        seed, executor = seed_from(self.random_state), threads_for(self.n_jobs)
        scorer = self._scorer(trials, problem, direction, seed, executor)
        space = SubsetSpace(scorer, np.delete(problem.owners, forced), tuple(sorted(forced.tolist())))
        check_work(space, direction, stopping, folds, self.max_fits)
        is_linear = isinstance(scorer, Shortcut) and isinstance(scorer.model, Linear)
        scans = self.pairs and self._has_target(y) and not is_linear
        search = StepwiseSearch(
            direction, stopping, partial(pairs_left, problem, seed, executor) if scans else None, _PAIR_MARGIN
        )
        try:
            selection = search.run(space)
        except Interrupted as interruption:
            self._adopt(X, encoding, interruption.best)
            raise
        except UnscorableError as error:
            cause = next(reversed(trials.failures.values()), None)
            raise WealdError(f"{error} {cause or 'Check that the scoring suits the folds.'}") from cause
        _warn_of_failures(trials)
        self._adopt(X, encoding, selection)
        return self

    def _checked_direction(self) -> str:
        check_parameters({"n_jobs": self.n_jobs, "random_state": self.random_state}, True)
        checked_count(self.patience, "patience")
        checked_count(self.max_fits, "max_fits")
        if isinstance(self.estimator, type) or not hasattr(self.estimator, "fit"):
            raise WealdError(f"estimator must be a scikit-learn estimator, not {self.estimator!r}.")
        if isinstance(self.scoring, list | tuple | set | dict):
            raise WealdError("scoring must be one score: a name, a scorer, or None for the estimator's own.")
        if self.scoring is not None or not hasattr(self.estimator, "score"):
            with as_weald_errors("scoring"):
                check_scoring(self.estimator, self.scoring)
        return method_named(self.direction, WRAPPERS)

    def _is_classification(self, y: Any) -> bool:
        return bool(is_classifier(self.estimator))

    def _has_target(self, y: Array | None) -> bool:
        """One class or number for each row. Clusterers, and several outputs, are left to the estimator."""
        is_single = y is None or y.ndim < 2 or y.shape[1] == 1
        return bool(is_single and (is_classifier(self.estimator) or is_regressor(self.estimator)))

    def _any_target(self, y: Array | None, n_rows: int, sample_weight: Any, groups: Any) -> Target:
        if self._has_target(y):
            return self._target(y, n_rows, sample_weight, groups)
        return Target(
            np.zeros(n_rows), 0, checked_weights(sample_weight, n_rows), checked_groups(groups, n_rows)
        )

    def _folds(self, y: Array | None, target: Target, groups: Any) -> list[Fold]:
        """Rows of weight 0 are in none, since the estimator may take no weights."""
        rows, has_weight = np.arange(len(target.values)), target.row_weights() > 0
        with as_weald_errors("cv"):
            if _is_count(self.cv):
                kinds = (KFold, StratifiedKFold) if groups is None else (GroupKFold, StratifiedGroupKFold)
                splitter = kinds[target.n_classes > 0](5 if self.cv is None else self.cv)
                rows, kept = rows[has_weight], target.take(has_weight)
                splits = splitter.split(rows[:, None], kept.values, kept.groups)
            else:
                splits = check_cv(self.cv).split(rows[:, None], y, groups)
            folds = [Fold(*(rows[side][has_weight[rows[side]]] for side in split)) for split in splits]
        if not folds or not all(len(fold.train) and len(fold.test) for fold in folds):
            raise WealdError("cv must give at least one fold, each with rows to learn from and rows to test.")
        return folds

    def _scorer(
        self,
        trials: EstimatorTrials,
        problem: SelectionProblem,
        direction: str,
        seed: int,
        executor: Executor,
    ) -> Scorer:
        refits = Refits(trials, executor, trials.floor)
        if not (self.shortcuts and self._has_target(trials.y) and needs_only_predictions(self.scoring)):
            return refits
        # The user's own splitter may know something, such as an order in time, that a bootstrap would not.
        forests = _is_count(self.cv) and out_of_bag(
            trials, problem, seed, executor, shortlist=direction != "exhaustive"
        )
        return forests or exact_shortcut(trials, problem, refits, executor) or refits

    def _adopt(self, X: Any, encoding: InputEncoding, selection: Selection) -> None:
        super()._adopt(X, encoding, selection)
        self.n_features_to_select_ = len(selection.columns)
        self.path_ = [{"columns": step.columns, "score": -step.loss} for step in selection.path]

    def __sklearn_tags__(self) -> Tags:
        tags, own = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.sparse, tags.target_tags.required = own.input_tags.sparse, own.target_tags.required
        return tags


def _is_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, Integral)


def _warn_of_failures(trials: EstimatorTrials) -> None:
    if trials.failures:
        first = min(trials.failures)
        warnings.warn(
            f"The estimator failed on {len(trials.failures):,} of the sets of columns, so they lost. "
            f"On {list(first)}: {trials.failures[first]!r}",
            FitFailedWarning,
            stacklevel=3,
        )
