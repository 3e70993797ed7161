"""scikit-learn's scorers, applied to the predictions that a shortcut has already made."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer

from weald.core.arrays import Array, Floats
from weald.core.target import Target
from weald.estimators.stepwise.trials import EstimatorTrials
from weald.selection.stepwise.scorers.measures import Accuracy, Explained, SquaredError
from weald.selection.stepwise.scorers.shortcut import Measure, PaddedFolds

_FOR_CLASSES = {None: Accuracy, "accuracy": Accuracy}
_FOR_NUMBERS: dict[str | None, type[Explained | SquaredError]] = {
    None: Explained,
    "r2": Explained,
    "neg_mean_squared_error": SquaredError,
}


def needs_only_predictions(scoring: Any) -> bool:
    """A name, or a result of `make_scorer`. Any other function might look inside the estimator, or at X."""
    return scoring is None or isinstance(scoring, str) or type(scoring) is type(get_scorer("accuracy"))


def measure_for(
    trials: EstimatorTrials, target: Target, tests: PaddedFolds, *, logits: bool = False
) -> Measure:
    known = _FOR_CLASSES if target.n_classes else _FOR_NUMBERS
    if (trials.scoring is None or isinstance(trials.scoring, str)) and trials.scoring in known:
        return known[trials.scoring].of(target, tests)
    assert trials.y is not None
    answers = _Predictions() if not target.n_classes else _Logits() if logits else _Shares()
    answers.classes_ = np.unique(trials.y)
    return _OneByOne(get_scorer(trials.scoring), answers, trials.y, trials.weights, tests)


@dataclass(frozen=True, eq=False)
class _OneByOne:
    scorer: Any
    answers: Any
    y: Array
    weights: Floats | None
    tests: PaddedFolds

    def __call__(self, outputs: Floats) -> Floats:
        scores = np.empty(outputs.shape[1:3])
        for candidate, fold in np.ndindex(scores.shape):
            real = self.tests.real[fold]
            rows, answers = self.tests.rows[fold, real], outputs[:, candidate, fold, real].T
            weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
            scores[candidate, fold] = self.scorer(self.answers, answers, self.y[rows], **weights)
        return np.asarray(-scores.mean(axis=1))


class _Answers(BaseEstimator):  # type: ignore[misc]
    """An estimator whose X is its own outputs."""

    classes_: Array


class _Predictions(RegressorMixin, _Answers):  # type: ignore[misc]
    def predict(self, outputs: Floats) -> Floats:
        return outputs[:, 0]


class _Shares(ClassifierMixin, _Answers):  # type: ignore[misc]
    def predict(self, outputs: Floats) -> Array:
        return np.asarray(self.classes_[outputs.argmax(axis=1)])

    def predict_proba(self, outputs: Floats) -> Floats:
        return outputs


class _Logits(_Shares):
    def predict_proba(self, outputs: Floats) -> Floats:
        return np.asarray(softmax(outputs, axis=1))

    def decision_function(self, outputs: Floats) -> Floats:
        return outputs[:, 1] - outputs[:, 0] if outputs.shape[1] == 2 else outputs
