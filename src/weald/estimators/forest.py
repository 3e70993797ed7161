"""Random forests with scikit-learn's interface."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from weald.core.arrays import Floats
from weald.core.errors import WealdError
from weald.estimators.base import LearnerClassifier, LearnerRegressor
from weald.estimators.forest_model import ForestModel
from weald.estimators.parameters import keep_parameters
from weald.learners.quantile_calibration import QuantileCalibration
from weald.trees.gpu.devices import like


class ForestClassifier(ForestModel, LearnerClassifier):
    """A random forest for classes.

    It takes the parameters of scikit-learn's `RandomForestClassifier`, and a few more. Text and categorical
    columns of a data frame, missing values and sparse matrices need no preparing.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity that splits lower. The last two are the same.
    max_depth : int, default=None
        The most splits from the root to a leaf. None is no limit.
    min_samples_split : int or float, default=2
        The fewest rows that a node needs to be split. A float is a share of the rows.
    min_samples_leaf : int or float, default=1
        The fewest distinct rows in a leaf. A float is a share of the rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of a tree's weight in a leaf.
    max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
        How many columns are offered at each node. A float is a share of them, and None is all.
    max_leaf_nodes : int, default=None
        The most leaves in a tree, which keeps its best splits. None is no limit.
    min_impurity_decrease : float, default=0.0
        The least that a split must gain, for each unit of the tree's weight.
    bootstrap : bool, default=True
        Whether each tree grows on a sample drawn with replacement, or on all the rows.
    oob_score : bool or callable, default=False
        Whether to score each row by the trees that did not draw it. The score is the accuracy, or a function
        of (y_true, y_pred).
    n_jobs : int, default=None
        The number of threads. None is every core that the process may use. It does not change the result.
    random_state : int or generator, default=None
        A whole number fixes the result to the bit.
    verbose : int, default=0
        Above 0, progress is printed to the standard error.
    warm_start : bool, default=False
        Whether another `fit` keeps the trees so far, and adds to them up to `n_estimators`.
    class_weight : dict, list of dicts, "balanced" or "balanced_subsample", default=None
        Multiplies the weight of each row by that of its class. "balanced" makes the classes weigh the same,
        and "balanced_subsample" does so within each bootstrap, if there are any. A list is by output.
    ccp_alpha : float, default=0.0
        The strength of cost-complexity pruning. 0 prunes nothing.
    max_samples : int or float, default=None
        How many rows, or groups, each bootstrap draws. A float is a share, and None is as many as there are.
    max_bins : int or None, default=255
        The most values that a numeric column is reduced to. None gives exact splits, and so does 255 on
        up to three columns and 50,000 rows.
    voting : {"soft", "hard"}, default="soft"
        "soft" averages the leaves' class shares, and "hard" gives each tree one vote.
    balanced_bootstrap : bool, default=False
        Whether each tree draws as many rows from every class as the rarest class has. Not with `groups`.
    monotonic_cst : array-like of shape (n_features,) or dict, default=None
        For each column, 1 if the second class's chance may only rise with it, -1 if only fall, and
        otherwise 0. A dict names only some columns.
    categorical_features : list of names or positions, or of flags, default=None
        Further columns to treat as categories. Text and categorical columns of a data frame always are.
    device : {"auto", "cpu", "cuda"}, default="auto"
        "cuda" predicts on an NVIDIA GPU, and the others do not. Trees always grow on the CPU.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted. For several outputs, this and `n_classes_` are lists.
    n_classes_ : int
        The number of classes.
    estimators_ : list
        The trees, which `len`, indexing and iteration also reach.
    estimators_samples_ : list of ndarray
        The rows that each tree drew. A pickle does not keep them.
    expected_value_ : float or ndarray
        What `shap_values` start from.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the gain that unseen rows confirm, so a column of noise gets about 0.
    n_features_in_ : int
        The number of columns in X.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.
    n_outputs_ : int
        The number of columns in y.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        With `oob_score`: the out-of-bag probabilities, or NaN.
    oob_score_ : float
        With `oob_score`: the score of the out-of-bag predictions.
    n_never_out_of_bag_ : int
        With `oob_score`: how many rows every tree drew. They are left out of the score.

    Examples
    --------
    >>> import weald
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = weald.ForestClassifier(50, oob_score=True, random_state=0).fit(X, y)
    >>> forest.predict(X[::50]).tolist()
    [0, 1, 2]
    >>> forest.oob_score_ > 0.9
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        max_bins: int | None = 255,
        voting: str = "soft",
        balanced_bootstrap: bool = False,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        device: str = "auto",
    ) -> None:
        keep_parameters(self, locals())


class ForestRegressor(ForestModel, LearnerRegressor):
    """A random forest for a number, with calibrated quantiles.

    It takes the parameters of scikit-learn's `RandomForestRegressor`, and a few more. Text and categorical
    columns of a data frame, missing values and sparse matrices need no preparing.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : {"squared_error", "friedman_mse", "absolute_error", "poisson"}, default="squared_error"
        What splits lower. The first two are the same. With "absolute_error" a leaf gives its median.
    max_depth : int, default=None
        The most splits from the root to a leaf. None is no limit.
    min_samples_split : int or float, default=2
        The fewest rows that a node needs to be split. A float is a share of the rows.
    min_samples_leaf : int or float, default=1
        The fewest distinct rows in a leaf. A float is a share of the rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of a tree's weight in a leaf.
    max_features : int, float, {"sqrt", "log2"} or None, default=1.0
        How many columns are offered at each node. A float is a share of them, and None is all.
    max_leaf_nodes : int, default=None
        The most leaves in a tree, which keeps its best splits. None is no limit.
    min_impurity_decrease : float, default=0.0
        The least that a split must gain, for each unit of the tree's weight.
    bootstrap : bool, default=True
        Whether each tree grows on a sample drawn with replacement, or on all the rows.
    oob_score : bool or callable, default=False
        Whether to score each row by the trees that did not draw it. The score is R², or a function of
        (y_true, y_pred).
    n_jobs : int, default=None
        The number of threads. None is every core that the process may use. It does not change the result.
    random_state : int or generator, default=None
        A whole number fixes the result to the bit.
    verbose : int, default=0
        Above 0, progress is printed to the standard error.
    warm_start : bool, default=False
        Whether another `fit` keeps the trees so far, and adds to them up to `n_estimators`.
    ccp_alpha : float, default=0.0
        The strength of cost-complexity pruning. 0 prunes nothing.
    max_samples : int or float, default=None
        How many rows, or groups, each bootstrap draws. A float is a share, and None is as many as there are.
    max_bins : int or None, default=255
        The most values that a numeric column is reduced to. None gives exact splits, and so does 255 on
        up to three columns and 50,000 rows.
    monotonic_cst : array-like of shape (n_features,) or dict, default=None
        For each column, 1 if the prediction may only rise with it, -1 if only fall, and
        otherwise 0. A dict names only some columns.
    categorical_features : list of names or positions, or of flags, default=None
        Further columns to treat as categories. Text and categorical columns of a data frame always are.
    device : {"auto", "cpu", "cuda"}, default="auto"
        "cuda" predicts on an NVIDIA GPU, and the others do not. Trees always grow on the CPU.

    Attributes
    ----------
    estimators_ : list
        The trees, which `len`, indexing and iteration also reach.
    estimators_samples_ : list of ndarray
        The rows that each tree drew. A pickle does not keep them.
    expected_value_ : float or ndarray
        What `shap_values` start from.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the gain that unseen rows confirm, so a column of noise gets about 0.
    n_features_in_ : int
        The number of columns in X.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had any.
    n_outputs_ : int
        The number of columns in y.
    oob_prediction_ : ndarray of shape (n_samples,)
        With `oob_score`: the out-of-bag predictions, or NaN.
    oob_score_ : float
        With `oob_score`: the score of the out-of-bag predictions.
    n_never_out_of_bag_ : int
        With `oob_score`: how many rows every tree drew. They are left out of the score.

    Examples
    --------
    >>> import weald
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = weald.ForestRegressor(50, min_samples_leaf=5, random_state=0).fit(X[:300], y[:300])
    >>> forest.score(X[300:], y[300:]) > 0.3
    True
    >>> forest.predict_quantiles(X[300:], [0.1, 0.9]).shape
    (142, 2)
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        max_bins: int | None = 255,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        device: str = "auto",
    ) -> None:
        keep_parameters(self, locals())

    def predict_quantiles(self, X: Any, quantiles: float | Sequence[float] = (0.05, 0.5, 0.95)) -> Floats:
        """Quantiles of the target given each row, calibrated on out-of-bag rows.

        No quantile is negative if no training target was.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, with the columns that `fit` was given.
        quantiles : float or list of float, default=(0.05, 0.5, 0.95)
            Each from 0 to 1.

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
            Or of shape (n_samples,) for a single float.
        """
        matrix = self._matrix(X)
        levels = np.asarray(quantiles)
        if (
            levels.dtype.kind not in "iuf"
            or levels.ndim > 1
            or not (levels.size and ((levels >= 0) & (levels <= 1)).all())
        ):
            raise WealdError(f"quantiles must be numbers from 0 to 1, not {quantiles!r}.")
        if self._other_outputs:
            raise WealdError("predict_quantiles takes a forest of one output. Fit one for each.")
        self._calibrate()
        if self._calibration is None:
            raise WealdError(
                "predict_quantiles is calibrated on out-of-bag rows, so needs bootstrap=True and no shards."
            )
        result = self._calibration.quantiles(
            self._forest, matrix, levels.ravel().astype(float), self._threads()
        )
        return like(X, result if levels.ndim else result[:, 0])

    def _adopt(self, *fitted: Any) -> None:
        super()._adopt(*fitted)
        self._calibration: QuantileCalibration | None = None

    def _measure_on_training_rows(self) -> None:
        super()._measure_on_training_rows()
        self._calibrate()

    def _calibrate(self) -> None:
        if (
            self._calibration is None
            and (trainer := self._trainer)
            and trainer.population.draws
            and not self._other_outputs
        ):
            self._calibration = QuantileCalibration.out_of_bag(
                self._forest, trainer.binned.representatives(), trainer, self._threads()
            )
