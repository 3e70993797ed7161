"""Networks with one hidden layer, with scikit-learn's interface."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from weald.core.arrays import Floats
from weald.estimators.base import LearnerClassifier, LearnerEstimator, LearnerRegressor
from weald.estimators.parameters import seed_from
from weald.learners.network import NetworkLearner


class _NetworkModel(LearnerEstimator):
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
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows that share a value of `groups` are held out together for early stopping."""
        learner, inputs = self._learner(), self._inputs(X, y, sample_weight, groups)
        network = learner.fit(inputs.matrix, inputs.target, seed_from(self.random_state), self._threads())
        self._remember_inputs(X, inputs.encoding, inputs.classes)
        self._network = network
        first, first_biases, second, second_biases = network.descent.weights
        self.coefs_, self.intercepts_ = [first, second], [first_biases, second_biases]
        self.loss_curve_, self.n_iter_ = list(network.descent.losses), len(network.descent.losses)
        self.loss_ = self.loss_curve_[-1] if self.loss_curve_ else 0.0
        self.converged_, self.saturation_ = network.converged, network.saturation
        for caution in network.cautions:
            warnings.warn(caution, ConvergenceWarning, stacklevel=2)
        return self

    def _learner(self) -> NetworkLearner:
        self._checked_parameters()
        return NetworkLearner(
            units=int(np.ravel(self.hidden_layer_sizes)[0]),
            decay=self.alpha,
            activation=self.activation,
            iterations=int(self.max_iter),
            tolerance=float(self.tol),
            folds=max(round(1 / self.validation_fraction), 2) if self.early_stopping else None,
        )

    def _outputs(self, X: Any) -> Floats:
        matrix = self._matrix(X)
        return self._network.predict(matrix)


class NetworkClassifier(_NetworkModel, LearnerClassifier):
    """A network with one hidden layer, fitted by L-BFGS, with parameters named as in `MLPClassifier`.

    It codes and scales its own inputs, so text columns, gaps and sparse matrices need no preparing.

    activation: "tanh", "logistic" or "relu".
    alpha: the weight decay. On noisy data, raise it to 1 or more, or use `early_stopping`.
    tol: fitting has converged when ten iterations lower the loss by less than this.
    categorical_features: further columns to treat as categories, by name, position or mask.

    A poor score with `converged_` true and a low `saturation_` is the model's fault, not the optimiser's.
    `saturation_` is the share of the hidden units' values that lie where their slope is almost 0.
    """


class NetworkRegressor(_NetworkModel, LearnerRegressor):
    """As `NetworkClassifier`, for a number. It scales the target too, so `loss_` has no unit."""
