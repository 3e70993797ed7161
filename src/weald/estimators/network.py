"""Networks with one hidden layer, with scikit-learn's interface."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from weald.core.arrays import Array, Floats
from weald.core.target import Target
from weald.estimators.inputs import InputEncoding, as_weald_errors
from weald.estimators.parameters import check_parameters, seed_from, threads_for
from weald.estimators.targets import checked_groups, checked_labels, checked_weights, numbered_classes
from weald.learners.network import NetworkLearner


class _NetworkModel(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: Any = "tanh",
        *,
        alpha: float = 1e-4,
        max_iter: int = 200,
        tol: float = 1e-4,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        random_state: Any = None,
        n_jobs: int | None = None,
        categorical_features: Any = None,
    ) -> None:
        self.hidden_layer_sizes, self.activation, self.alpha = hidden_layer_sizes, activation, alpha
        self.max_iter, self.tol = max_iter, tol
        self.early_stopping, self.validation_fraction = early_stopping, validation_fraction
        self.random_state, self.n_jobs, self.categorical_features = random_state, n_jobs, categorical_features

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows that share a value of `groups` are held out together for early stopping."""
        learner = network_learner(self)
        with as_weald_errors("X"):
            encoding = InputEncoding.learn(X, self.categorical_features)
        matrix = encoding.apply(X)
        values, classes = checked_labels(y, matrix.n_rows, is_classifier(self)), np.empty(0)
        if is_classifier(self):
            classes, values = numbered_classes(values)
        weights = checked_weights(sample_weight, matrix.n_rows)
        target = Target(values, len(classes), weights, checked_groups(groups, matrix.n_rows))
        network = learner.fit(matrix, target, seed_from(self.random_state), threads_for(self.n_jobs))

        validate_data(self, X, skip_check_array=True)
        self._network, self._encoding = network, encoding
        if is_classifier(self):
            self.classes_ = classes
        first, first_biases, second, second_biases = network.descent.weights
        self.coefs_, self.intercepts_ = [first, second], [first_biases, second_biases]
        self.loss_curve_, self.n_iter_ = list(network.descent.losses), len(network.descent.losses)
        self.loss_ = self.loss_curve_[-1] if self.loss_curve_ else 0.0
        self.converged_, self.saturation_ = network.converged, network.saturation
        for caution in network.cautions:
            warnings.warn(caution, ConvergenceWarning, stacklevel=2)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _outputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        with as_weald_errors("X"):
            if len(getattr(X, "shape", ())) != 2:
                InputEncoding.learn(X, None)  # explains the wrong shape
            validate_data(self, X, skip_check_array=True, reset=False)
        return self._network.predict(self._encoding.apply(X))


def network_learner(estimator: _NetworkModel) -> NetworkLearner:
    check_parameters(estimator.get_params(deep=False), is_classifier(estimator))
    return NetworkLearner(
        units=int(np.ravel(estimator.hidden_layer_sizes)[0]),
        decay=estimator.alpha,
        activation=estimator.activation,
        iterations=int(estimator.max_iter),
        tolerance=float(estimator.tol),
        folds=max(round(1 / estimator.validation_fraction), 2) if estimator.early_stopping else None,
    )


class NetworkClassifier(ClassifierMixin, _NetworkModel):  # type: ignore[misc]
    """A network with one hidden layer, fitted by L-BFGS, with parameters named as in `MLPClassifier`.

    It codes and scales its own inputs, so text columns, gaps and sparse matrices need no preparing.

    activation: "tanh", "logistic" or "relu".
    alpha: the weight decay. On noisy data, raise it to 1 or more, or use `early_stopping`.
    tol: fitting has converged when ten iterations lower the loss by less than this.
    categorical_features: further columns to treat as categories, by name, position or mask.

    A poor score with `converged_` true and a low `saturation_` is the model's fault, not the optimiser's.
    `saturation_` is the share of the hidden units' values that lie where their slope is almost 0.
    """

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes): the probability of each of `classes_`."""
        return self._outputs(X)

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        chosen = self._outputs(X).argmax(axis=1)
        return self.classes_[chosen]  # type: ignore[no-any-return]


class NetworkRegressor(RegressorMixin, _NetworkModel):  # type: ignore[misc]
    """As `NetworkClassifier`, for a number. It scales the target too, so `loss_` has no unit."""

    def predict(self, X: Any) -> Floats:
        return self._outputs(X)[:, 0]
