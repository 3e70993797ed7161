"""Networks with one hidden layer, with scikit-learn's interface."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from weald.core.arrays import Floats
from weald.estimators.base import LearnerClassifier, LearnerEstimator, LearnerRegressor
from weald.estimators.parameters import keep_parameters, seed_from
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
        keep_parameters(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the network. A `ConvergenceWarning` says if it was cut short, stalled or saturated.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The training rows. NaN and None are missing values.
        y : array-like of shape (n_samples,)
            Each row's class or number.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts.
        groups : array-like of shape (n_samples,), default=None
            Rows that share a value are held out together for early stopping.

        Returns
        -------
        self
            The fitted estimator.
        """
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
    """A network with one hidden layer for classes, fitted by L-BFGS.

    Its parameters are named as in scikit-learn's `MLPClassifier`. It codes and scales its own inputs. Text
    and categorical columns of a data frame, missing values and sparse matrices need no preparing.

    Parameters
    ----------
    hidden_layer_sizes : int or tuple of one int, default=(100,)
        The number of hidden units, at most 10,000.
    activation : {"tanh", "logistic", "relu"}, default="tanh"
        That of the hidden units.
    alpha : float, default=0.0001
        The weight decay. On noisy data, raise it to 1 or more, or use `early_stopping`.
    max_iter : int, default=200
        The most iterations.
    tol : float, default=0.0001
        Fitting has converged when ten iterations lower the loss by less than this.
    early_stopping : bool, default=False
        Whether held-out rows decide when to stop. Unless they are very many, the network is then fitted for
        that long on all the rows.
    validation_fraction : float, default=0.1
        About the share of the rows that early stopping holds out.
    random_state : int or generator, default=None
        A whole number fixes the result to the bit.
    n_jobs : int, default=None
        The number of threads. None is every core that the process may use. It does not change the result.
    categorical_features : list of names or positions, or of flags, default=None
        Further columns to treat as categories. Text and categorical columns of a data frame always are.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    coefs_ : list of two ndarrays
        The weights into the hidden layer, from the coded inputs, and out of it.
    intercepts_ : list of two ndarrays
        The biases of the hidden units and of the outputs.
    loss_ : float
        The final loss.
    loss_curve_ : list of float
        The loss after each iteration.
    n_iter_ : int
        The number of iterations.
    converged_ : bool
        Whether fitting converged or stopped early, and was not cut short or stalled.
    saturation_ : float
        The share of the hidden units' values that lie where their slope is almost 0. If it is low and
        `converged_` is true, a poor score is the model's fault and not the optimiser's.
    n_features_in_ : int
        The number of columns in X.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.

    Examples
    --------
    >>> import weald
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> network = weald.NetworkClassifier((8,), alpha=1, random_state=0).fit(X, y)
    >>> network.converged_, network.predict(X[::50]).tolist()
    (True, [0, 1, 2])
    """


class NetworkRegressor(_NetworkModel, LearnerRegressor):
    """A network with one hidden layer for a number, fitted by L-BFGS.

    Its parameters are named as in scikit-learn's `MLPRegressor`. It codes and scales its own inputs, and
    scales the target. Text and categorical columns of a data frame, missing values and sparse matrices need
    no preparing.

    Parameters
    ----------
    hidden_layer_sizes : int or tuple of one int, default=(100,)
        The number of hidden units, at most 10,000.
    activation : {"tanh", "logistic", "relu"}, default="tanh"
        That of the hidden units.
    alpha : float, default=0.0001
        The weight decay. On noisy data, raise it to 1 or more, or use `early_stopping`.
    max_iter : int, default=200
        The most iterations.
    tol : float, default=0.0001
        Fitting has converged when ten iterations lower the loss by less than this.
    early_stopping : bool, default=False
        Whether held-out rows decide when to stop. Unless they are very many, the network is then fitted for
        that long on all the rows.
    validation_fraction : float, default=0.1
        About the share of the rows that early stopping holds out.
    random_state : int or generator, default=None
        A whole number fixes the result to the bit.
    n_jobs : int, default=None
        The number of threads. None is every core that the process may use. It does not change the result.
    categorical_features : list of names or positions, or of flags, default=None
        Further columns to treat as categories. Text and categorical columns of a data frame always are.

    Attributes
    ----------
    coefs_ : list of two ndarrays
        The weights into the hidden layer, from the coded inputs, and out of it.
    intercepts_ : list of two ndarrays
        The biases of the hidden units and of the outputs.
    loss_ : float
        The final loss. It has no unit, since the target is scaled.
    loss_curve_ : list of float
        The loss after each iteration.
    n_iter_ : int
        The number of iterations.
    converged_ : bool
        Whether fitting converged or stopped early, and was not cut short or stalled.
    saturation_ : float
        The share of the hidden units' values that lie where their slope is almost 0. If it is low and
        `converged_` is true, a poor score is the model's fault and not the optimiser's.
    n_features_in_ : int
        The number of columns in X.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.

    Examples
    --------
    >>> import weald
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> network = weald.NetworkRegressor((8,), alpha=10, random_state=0).fit(X[:300], y[:300])
    >>> network.score(X[300:], y[300:]) > 0.4
    True
    """
