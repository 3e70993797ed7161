"""The user's own scikit-learn estimator as the learner.

Each fit works on a clone. It cannot be saved: a model file holds no code.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from weald.core.arrays import Floats, Ints
from weald.core.errors import WealdError
from weald.core.matrix import FeatureMatrix
from weald.core.progress import Progress, silent
from weald.core.target import Target
from weald.core.tasks import INLINE, Executor
from weald.learners.base import Archive, BaseFitted, BaseLearner
from weald.learners.constant import ConstantLearner
from weald.learners.importance import by_shuffling
from weald.learners.protocol import (
    Fitted,
    Learner,
)
from weald.learners.standardisation import Coded, Standardiser
from weald.trees.training import without_weightless

_MOST_COPIES = 20  # of the average row, to stand in for weights
_MOST_CELLS_TO_FILL = 200_000_000
WORK_A_ROW = 500_000  # a guess, as nothing is known of the user's code


def is_own(estimator: Any) -> bool:
    """Whether it only wraps one of weald's learners. A user's subclass may do anything, and so is foreign."""
    return type(estimator).__module__.startswith("weald.") and hasattr(estimator, "_as_learner")


def as_learner(estimator: Any) -> Learner:
    if isinstance(estimator, type) or not (
        hasattr(estimator, "__sklearn_tags__") and (is_classifier(estimator) or is_regressor(estimator))
    ):
        raise WealdError(
            "learner must be a name, or a scikit-learn classifier or regressor such as SVC(), "
            f"not {estimator!r}."
        )
    learner: Learner = estimator._as_learner() if is_own(estimator) else SklearnLearner(estimator)
    return learner


def check_task(estimator: Any, target: Target) -> None:
    if is_classifier(estimator) != bool(target.n_classes):
        kinds = ("a regressor", "a set of classes") if target.n_classes else ("a classifier", "a number")
        raise WealdError(
            f"{name_of(estimator)} is {kinds[0]}, but the target is {kinds[1]}. "
            "Change the learner or the task."
        )


def seeded_clone(estimator: Any, seed: int) -> Any:
    """Every `random_state` that the user left unset, however deep, gets the seed."""
    copy = clone(estimator)
    names = [name for name, value in copy.get_params().items() if value is None]
    return copy.set_params(**{name: seed % 2**32 for name in names if name.split("__")[-1] == "random_state"})


@dataclass(frozen=True, eq=False)
class Unsaved(BaseFitted):
    coding: Standardiser
    estimator: Any

    @property
    def levels(self) -> Ints:
        return self.coding.levels

    def to_archive(self) -> Archive:
        raise WealdError(
            f"A model that holds a {name_of(self.estimator)} cannot be saved: a model file holds no code. "
            "Use one of weald's own learners and no transformer, or fit this model again when you need it."
        )


@dataclass(frozen=True, eq=False)
class FittedSklearn(Unsaved):
    n_classes: int

    kind = "estimator"

    @property
    def n_outputs(self) -> int:
        return max(self.n_classes, 1)

    def predict(self, matrix: FeatureMatrix, executor: Executor = INLINE) -> Floats:
        inputs, estimator = inputs_for(self.estimator, self.coding.apply(matrix)), self.estimator
        scores = np.zeros((matrix.n_rows, self.n_outputs))
        with blaming(estimator):
            if matrix.n_rows and self.n_classes:
                scores[:, estimator.classes_] = _class_scores(estimator, inputs)
            elif matrix.n_rows:
                scores[:, 0] = np.ravel(estimator.predict(inputs))
        if not np.isfinite(scores).all():
            raise WealdError(
                f"{name_of(estimator)} gave predictions that are not finite. Check its settings."
            )
        return scores

    def describe(self) -> str:
        return f"Your {name_of(self.estimator)}"

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "estimator": name_of(self.estimator)}


@dataclass(frozen=True)
class SklearnLearner(BaseLearner):
    """The estimator is given flags and standard scores, and class numbers in place of names."""

    estimator: Any

    def fit(
        self,
        matrix: FeatureMatrix,
        target: Target,
        seed: int,
        executor: Executor = INLINE,
        progress: Progress = silent,
        *,
        explain: bool = False,
    ) -> Fitted:
        check_task(self.estimator, target)
        matrix, target, _ = without_weightless(matrix, target)
        if target.n_classes and (target.values == target.values[0]).all():  # which most classifiers refuse
            return ConstantLearner().fit(matrix, target, seed, executor, progress, explain=explain)
        estimator = seeded_clone(self.estimator, seed)
        coding = Standardiser.fit(
            matrix, "none" if get_tags(estimator).input_tags.positive_only else "standard"
        )
        with blaming(estimator):
            _fit_weighted(estimator, inputs_for(estimator, coding.apply(matrix)), target)
        fitted = FittedSklearn(coding, estimator, target.n_classes)
        progress(1.0)
        return replace(
            fitted, importances=by_shuffling(fitted.predict, matrix, WORK_A_ROW, seed) if explain else None
        )


def name_of(estimator: Any) -> str:
    return type(estimator).__name__


@contextmanager
def blaming(estimator: Any) -> Iterator[None]:
    try:
        yield
    except WealdError:
        raise
    except ValueError as error:
        raise WealdError(f"Your {name_of(estimator)} failed: {error}") from error


def inputs_for(estimator: Any, coded: Coded) -> Coded:
    if not sparse.issparse(coded) or (
        hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.sparse
    ):
        return coded
    if coded.shape[0] * coded.shape[1] > _MOST_CELLS_TO_FILL:
        raise WealdError(
            f"{name_of(estimator)} takes no sparse matrix, and this table is too large to make dense."
        )
    return coded.toarray()


def _fit_weighted(estimator: Any, inputs: Coded, target: Target) -> None:
    weights = target.row_weights()
    if (weights == weights[0]).all():
        estimator.fit(inputs, target.values)
    elif has_fit_parameter(estimator, "sample_weight"):
        estimator.fit(inputs, target.values, sample_weight=weights)
    elif (weights == np.rint(weights)).all() and weights.mean() <= _MOST_COPIES:
        rows = np.repeat(np.arange(len(weights)), weights.astype(np.intp))
        estimator.fit(inputs[rows], target.values[rows])
    else:
        raise WealdError(f"{name_of(estimator)} takes no sample_weight. Drop weight, or use another learner.")


def _class_scores(estimator: Any, inputs: Coded) -> Floats:
    """Margins or bare votes will do for probabilities, since the recipe calibrates them."""
    if hasattr(estimator, "predict_proba"):
        return np.asarray(estimator.predict_proba(inputs))
    if hasattr(estimator, "decision_function"):
        margins = estimator.decision_function(inputs)
        margins = np.column_stack([0 * margins, margins]) if margins.ndim == 1 else margins
        return np.asarray(softmax(margins, axis=1))
    return np.asarray(estimator.predict(inputs)[:, None] == estimator.classes_, np.float64)
