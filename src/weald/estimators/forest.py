"""Random forests with scikit-learn's interface."""

import sys
import warnings
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from weald.core.arrays import Floats, Ints
from weald.core.errors import WealdError
from weald.core.progress import silent
from weald.estimators.base import FitInputs, LearnerClassifier, LearnerRegressor
from weald.estimators.inputs import position_of
from weald.estimators.parameters import seed_from
from weald.estimators.tree_model import TreeModel
from weald.learners.forest import ForestLearner
from weald.learners.outputs import spread_over
from weald.learners.quantile_calibration import QuantileCalibration
from weald.trees import prediction
from weald.trees.forest import Forest
from weald.trees.gpu.devices import like
from weald.trees.importance import permutation_importances
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer

_OUT_OF_BAG_ATTRIBUTES = "oob_score_", "oob_decision_function_", "oob_prediction_", "n_never_out_of_bag_"


class _ForestModel(TreeModel):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the forest. Rows that share a value of `groups` are drawn, and left out of bag, together."""
        learner, inputs = self._learner(), self._inputs(X, y, sample_weight, groups)
        (matrix, target, kept), earlier = self._rows_to_grow_on(inputs), self._trees_to_keep(inputs)
        seed = self._seed if earlier else seed_from(self.random_state)
        progress = _print_progress if self.verbose else silent
        grown = learner.grow(
            matrix, target, seed, self._threads(), progress, out_of_bag=bool(self.oob_score), earlier=earlier
        )
        self._remember_inputs(X, inputs.encoding, inputs.classes)
        self._adopt(grown.forest, grown.trainer, grown.settings)
        self._seed: int = seed
        if grown.out_of_bag is not None:
            self._score_out_of_bag(inputs, kept, grown.out_of_bag)
        return self

    def apply(self, X: Any) -> Ints:
        """(rows, trees): the number of the leaf that each row ends at in each tree."""
        return self._leaves(X)

    def proximities(self, X: Any, Y: Any = None) -> Floats:
        """(rows of X, rows of Y): the share of trees in which two rows share a leaf. Y defaults to X."""
        rows = self._matrix(X)
        others = rows if Y is None else self._matrix(Y)
        return like(X, prediction.proximities(self._forest, rows, others, self._threads()))

    def permutation_importances(self, groups: Sequence[Any] | None = None) -> Floats:
        """How much each tree's out-of-bag error rate, or mean squared error, rises when a column is shuffled.

        Each item of `groups` is a column, by name or position, or a list of columns to shuffle together.
        The result has one figure for each item, or by default for each column.
        """
        check_is_fitted(self)
        if self._trainer is None:
            raise WealdError(
                "A forest that was pickled, or fitted on shards, holds no training rows. "
                "Call permutation_importances before pickling."
            )
        if not self._trainer.population.draws:
            raise WealdError("permutation_importances needs out-of-bag rows, and so bootstrap=True.")
        names = list(getattr(self, "feature_names_in_", range(self.n_features_in_)))
        items: Sequence[Any] = range(len(names)) if groups is None else groups
        listed = [[item] if isinstance(item, str | Integral) else list(item) for item in items]
        if isinstance(groups, str) or not (listed and all(listed)):
            raise WealdError("groups must be a list of columns, or of lists of columns, none of them empty.")
        features = [np.array([position_of(column, names, "groups") for column in group]) for group in listed]
        rows = self._trainer.binned.representatives()
        return permutation_importances(self._forest, rows, self._trainer, features, self._threads())

    def _learner(self) -> ForestLearner:
        return ForestLearner(
            trees=self.n_estimators,
            leaf_size=self.min_samples_leaf,
            growth=self._growth(),
            bagging=self._bagging(),
            max_bins=self.max_bins,
            hard_votes=getattr(self, "voting", None) == "hard",
        )

    def _adopt(self, forest: Forest, trainer: ForestTrainer | None, settings: TreeSettings) -> None:
        super()._adopt(forest, trainer, settings)
        for name in _OUT_OF_BAG_ATTRIBUTES:
            self.__dict__.pop(name, None)

    def _adopt_grown(self, forest: Forest, settings: TreeSettings, importances: Floats, seed: int) -> None:
        """Take on a forest that was grown elsewhere, on rows that it can never look at again."""
        self._adopt(forest.with_majority_votes() if self._learner().hard_votes else forest, None, settings)
        self._importances, self._seed = importances, seed

    def _bagging(self) -> Bagging:
        equal_classes = getattr(self, "balanced_bootstrap", False)
        needs = {
            "oob_score": self.oob_score,
            "max_samples": self.max_samples,
            "balanced_bootstrap": equal_classes,
        }
        if not self.bootstrap and (named := [name for name, value in needs.items() if value]):
            raise WealdError(f"{named[0]} needs bootstrap=True.")
        draws = self.max_samples and (int if isinstance(self.max_samples, Integral) else float)(
            self.max_samples
        )
        reweigh = bool(self.bootstrap) and getattr(self, "class_weight", None) == "balanced_subsample"
        return Bagging(bool(self.bootstrap), draws, bool(equal_classes), reweigh)

    def _trees_to_keep(self, inputs: FitInputs) -> Forest | None:
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        if self.n_estimators < self._forest.n_trees:
            raise WealdError(f"With warm_start, n_estimators cannot fall below {self._forest.n_trees}.")
        if (
            not np.array_equal(inputs.encoding.levels, self._encoding.levels)
            or inputs.encoding.categories != self._encoding.categories
            or (inputs.classes is not None and not np.array_equal(inputs.classes, self.classes_))
        ):
            raise WealdError("With warm_start, X must keep its columns and levels, and y its classes.")
        return self._forest

    def _score_out_of_bag(self, inputs: FitInputs, kept: Ints, outputs: Floats) -> None:
        known = ~np.isnan(outputs[:, 0])
        self.n_never_out_of_bag_ = int((~known).sum())
        if self.n_never_out_of_bag_:
            warnings.warn(
                f"{self.n_never_out_of_bag_} of {len(known)} rows were never out of bag, and are left out of "
                "oob_score_. More trees would cover them.",
                stacklevel=3,
            )
        truth = inputs.target.values[kept][known]
        for_every_row = spread_over(inputs.matrix.n_rows, kept, outputs)
        if is_classifier(self):
            self.oob_decision_function_, truth, score = for_every_row, self.classes_[truth], accuracy_score
        else:
            self.oob_prediction_, score = for_every_row[:, 0], r2_score
        score = self.oob_score if callable(self.oob_score) else score
        self.oob_score_ = float(score(truth, self._answers(outputs[known]))) if known.any() else np.nan


def _print_progress(done: float) -> None:
    print(f"Growing trees: {done:.0%}", end="\n" if done == 1 else "\r", file=sys.stderr)


class ForestClassifier(_ForestModel, LearnerClassifier):
    """A random forest, with the parameters of scikit-learn's `RandomForestClassifier` and these others.

    max_bins: the most values that a numeric column is reduced to. None gives exact splits.
    voting: "soft" averages the leaves' class shares; "hard" gives each tree one vote.
    balanced_bootstrap: draw, for each tree, as many rows from every class as the rarest class has.
    categorical_features: further columns to treat as categories, by name, position or mask.
    device: "cuda" predicts on an NVIDIA GPU; "auto" and "cpu" do not. Trees always grow on the CPU.

    `n_jobs=None` uses every core. Text and categorical columns of a data frame, and gaps, need no coding.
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
        categorical_features: Any = None,
        device: str = "auto",
    ) -> None:
        self._keep_parameters(locals())


class ForestRegressor(_ForestModel, LearnerRegressor):
    """A random forest, with the parameters of scikit-learn's `RandomForestRegressor` and these others.

    max_bins: the most values that a numeric column is reduced to. None gives exact splits.
    categorical_features: further columns to treat as categories, by name, position or mask.
    device: "cuda" predicts on an NVIDIA GPU; "auto" and "cpu" do not. Trees always grow on the CPU.

    `n_jobs=None` uses every core. Text and categorical columns of a data frame, and gaps, need no coding.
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
        categorical_features: Any = None,
        device: str = "auto",
    ) -> None:
        self._keep_parameters(locals())

    def predict_quantiles(self, X: Any, quantiles: float | Sequence[float] = (0.05, 0.5, 0.95)) -> Floats:
        """(rows, quantiles) of the target given each row, or (rows,) for a single quantile."""
        matrix = self._matrix(X)
        levels = np.asarray(quantiles)
        if (
            levels.dtype.kind not in "iuf"
            or levels.ndim > 1
            or not (levels.size and ((levels >= 0) & (levels <= 1)).all())
        ):
            raise WealdError(f"quantiles must be numbers from 0 to 1, not {quantiles!r}.")
        self._calibrate()
        if self._reach is None:
            raise WealdError(
                "predict_quantiles is calibrated on out-of-bag rows, so needs bootstrap=True and no shards."
            )
        result = self._reach.quantiles(self._forest, matrix, levels.ravel().astype(float), self._threads())
        return like(X, result if levels.ndim else result[:, 0])

    def _adopt(self, *fitted: Any) -> None:
        super()._adopt(*fitted)
        self._reach: QuantileCalibration | None = None

    def _measure_on_training_rows(self) -> None:
        super()._measure_on_training_rows()
        self._calibrate()

    def _calibrate(self) -> None:
        if self._reach is None and (trainer := self._trainer) and trainer.population.draws:
            self._reach = QuantileCalibration.out_of_bag(
                self._forest, trainer.binned.representatives(), trainer, self._threads()
            )
