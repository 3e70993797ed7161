"""What the forest and tree estimators share."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from weald.core.arrays import Array, Floats, Ints
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.core.tasks import Threads
from weald.estimators.inputs import InputEncoding, as_weald_errors
from weald.estimators.parameters import check_parameters, settings_for, threads_for
from weald.estimators.targets import (
    checked_groups,
    checked_labels,
    checked_weights,
    numbered_classes,
    with_class_weights,
)
from weald.trees import prediction
from weald.trees.ensemble import TreeEnsemble
from weald.trees.forest import Forest
from weald.trees.gpu import tables as gpu_tables
from weald.trees.gpu.devices import is_on_device, like, to_host, uses_cuda
from weald.trees.importance import impurity_importances
from weald.trees.settings import TreeSettings
from weald.trees.training import ForestTrainer, without_weightless


@dataclass(frozen=True)
class FitInputs:
    """The checked arguments of `fit`, less the rows of weight 0."""

    matrix: FeatureMatrix
    target: Target
    kept: Ints
    n_given: int
    settings: TreeSettings
    encoding: InputEncoding
    classes: Array | None


class TreeModel(BaseEstimator):  # type: ignore[misc]
    n_jobs: int | None
    categorical_features: Any
    device = "auto"  # a parameter of the forests

    _forest: Forest
    _encoding: InputEncoding
    _settings: TreeSettings
    _trainer: ForestTrainer | None  # the binned rows, from which importances are measured on demand
    _importances: Floats | None

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gain that unseen rows confirm, so a column of noise gets about 0."""
        check_is_fitted(self)
        if self._importances is None:
            assert self._trainer is not None
            rows = self._trainer.binned.representatives()
            self._importances = impurity_importances(
                self._forest, rows, self._trainer, self._settings, self._threads()
            )
        return self._importances.copy()

    def __getstate__(self) -> dict[str, Any]:
        if not self.__sklearn_is_fitted__():
            return dict(super().__getstate__())
        self._measure_on_training_rows()  # now or never: a pickle does not hold them
        return {**super().__getstate__(), "_trainer": None}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The fitted parts never change, so a copy shares them, training rows and all."""
        twin = object.__new__(type(self))
        for name, value in self.__dict__.items():
            setattr(twin, name, value if isinstance(value, Forest | ForestTrainer) else deepcopy(value, memo))
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_forest")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _measure_on_training_rows(self) -> None:
        """Work out all that is otherwise left until it is asked for."""
        self._importances = self.feature_importances_

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store each argument of `__init__` unchanged under its own name, as scikit-learn requires."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def _problem(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> FitInputs:
        parameters = self.get_params(deep=False)
        check_parameters(parameters, is_classifier(self))
        uses_cuda(self.device)  # so that a missing GPU is reported before the work
        X, y, sample_weight, groups = map(to_host, (X, y, sample_weight, groups))
        encoding, matrix, classes, values = self._coded(X, y)
        n_rows = matrix.n_rows
        weights = checked_weights(sample_weight, n_rows)
        if classes is not None:
            class_weight = parameters["class_weight"]
            if class_weight == "balanced_subsample":  # left to each bootstrap, if there are any
                class_weight = None if parameters.get("bootstrap") else "balanced"
            weights = with_class_weights(weights, class_weight, classes, values)
        target = Target(
            values, 0 if classes is None else len(classes), weights, checked_groups(groups, n_rows)
        )
        matrix, target, kept = without_weightless(matrix, target)
        settings = settings_for(parameters, matrix.n_rows, matrix.n_features)
        return FitInputs(matrix, target, kept, n_rows, settings, encoding, classes)

    def _coded(self, X: Any, y: Any) -> tuple[InputEncoding, FeatureMatrix, Array | None, Array]:
        """The encoding, the matrix, the classes if any, and each row's class number or value."""
        if isinstance(X, FeatureMatrix):  # from the recipe, where a fold may lack a class
            return InputEncoding({}, X.levels), X, np.arange(y.n_classes) if y.n_classes else None, y.values
        with as_weald_errors("X"):
            encoding = InputEncoding.learn(X, self.categorical_features)
        matrix = encoding.apply(X)
        labels = checked_labels(y, matrix.n_rows, is_classifier(self))
        classes, values = numbered_classes(labels) if is_classifier(self) else (None, labels)
        return encoding, matrix, classes, values

    def _adopt(
        self,
        X: Any,
        problem: FitInputs,
        forest: Forest,
        trainer: ForestTrainer | None,
        settings: TreeSettings,
    ) -> None:
        """Take on a finished fit. Until here, a failure or Ctrl-C leaves the estimator as it was."""
        validate_data(self, X, skip_check_array=True)
        self._forest, self._encoding, self._settings = forest, problem.encoding, settings
        self._trainer, self._importances = trainer, None
        if problem.classes is not None:
            self.classes_, self.n_classes_ = problem.classes, len(problem.classes)
        self.n_outputs_ = 1

    def _matrix(self, X: Any) -> FeatureMatrix:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X = to_host(X)
        if type(X) is np.ndarray and X.dtype in (np.float64, np.float32) and self._is_ready(X):
            # scikit-learn's checks take longer than predicting one row
            return FeatureMatrix(X, self._encoding.levels)
        with as_weald_errors("X"):
            if len(getattr(X, "shape", ())) != 2:
                InputEncoding.learn(X, None)  # explains the wrong shape
            validate_data(self, X, skip_check_array=True, reset=False)
        return self._encoding.apply(X)

    def _is_ready(self, X: Any) -> bool:
        return (
            self.__sklearn_is_fitted__()
            and X.shape[1:] == (self.n_features_in_,)
            and len(X) > 0
            and not self._encoding.categories
            and not hasattr(self, "feature_names_in_")
        )

    def _threads(self) -> Threads:
        return threads_for(self.n_jobs)

    def _outputs(self, X: Any) -> Floats:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._through_trees(
            X, TreeEnsemble.mean_of(self._forest), prediction.predict, gpu_tables.predict
        )

    def _leaves(self, X: Any) -> Ints:
        check_is_fitted(self)
        return self._through_trees(X, self._forest, prediction.apply, gpu_tables.apply)

    def _through_trees(
        self, X: Any, trees: Forest | TreeEnsemble, on_cpu: Callable[..., Array], on_gpu: Callable[..., Array]
    ) -> Array:
        """A CuPy array gets a CuPy array back, wherever the work is done."""
        if not uses_cuda(self.device):
            matrix = self._matrix(X)
            return like(X, on_cpu(trees, matrix, self._threads()))
        stays = is_on_device(X) and X.dtype.kind in "biuf" and self._is_ready(X)
        values = X if stays else self._matrix(X).values
        return like(X, on_gpu(trees, values))


class Classifier(ClassifierMixin, TreeModel):  # type: ignore[misc]
    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes): the probability of each of `classes_`."""
        return self._outputs(X)

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        """The most probable class; of equals, the first in `classes_`."""
        return self._answers(self._outputs(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy."""
        return float(
            accuracy_score(to_host(y), to_host(self.predict(X)), sample_weight=to_host(sample_weight))
        )

    def _answers(self, outputs: Floats) -> Array:
        classes, chosen = like(outputs, self.classes_), outputs.argmax(axis=1)
        return classes[chosen if is_on_device(classes) else to_host(chosen)]  # type: ignore[no-any-return]


class Regressor(RegressorMixin, TreeModel):  # type: ignore[misc]
    def predict(self, X: Any) -> Floats:
        return self._answers(self._outputs(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the variance that is explained."""
        return float(r2_score(to_host(y), to_host(self.predict(X)), sample_weight=to_host(sample_weight)))

    def _answers(self, outputs: Floats) -> Floats:
        return outputs[:, 0]
