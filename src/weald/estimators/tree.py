"""Single decision trees with scikit-learn's interface."""

from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from weald.core.arrays import Ints
from weald.core.errors import WealdError
from weald.core.target import Target
from weald.estimators.base import LearnerClassifier, LearnerRegressor
from weald.estimators.parameters import seed_from
from weald.estimators.targets import checked_labels, checked_weights
from weald.estimators.tree_model import TreeModel
from weald.learners.tree import TreeLearner
from weald.trees.describe import NodeDescription, describe
from weald.trees.pruning import prune_by_errors
from weald.trees.tree import Tree


class _SingleTree(TreeModel):
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the tree. Rows that share a value of `groups` are held out together for pruning."""
        learner, inputs = self._learner(), self._inputs(X, y, sample_weight, groups)
        matrix, target, _ = self._rows_to_grow_on(inputs)
        offered = learner.settings(matrix.n_rows, matrix.n_features, target.n_classes).n_candidates
        uses_chance = self.pruning or offered < matrix.n_features
        seed = seed_from(self.random_state) if uses_chance or self.random_state is not None else 0
        grown = learner.grow(matrix, target, seed, self._threads())
        assert grown.records is not None
        self._remember_inputs(X, inputs.encoding, inputs.classes)
        self._adopt(grown.forest, grown.trainer, grown.settings)
        self._records, self.ccp_alpha_ = grown.records, grown.settings.leaf_penalty
        return self

    def prune(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Remove every branch that does no better on these held-out rows than a leaf would."""
        matrix = self._matrix(X)
        values = checked_labels(y, matrix.n_rows, is_classifier(self))
        if is_classifier(self):
            numbers = {label: number for number, label in enumerate(self.classes_.tolist())}
            if stray := set(values.tolist()) - set(numbers):
                raise WealdError(f"y holds {min(stray)!r}, but the classes are {list(numbers)}.")
            values = np.array([numbers[label] for label in values.tolist()])
        target = Target(values, self._forest.n_classes, checked_weights(sample_weight, matrix.n_rows))
        tree = prune_by_errors(self._tree(), matrix, target)
        importances = np.zeros(self.n_features_in_)
        importances[tree.forest.used_features] = self.feature_importances_[tree.forest.used_features]
        self._forest, self._records = tree.forest, tree.records
        self._importances = importances / (importances.sum() or 1.0)
        return self

    def apply(self, X: Any) -> Ints:
        """The leaf that each row ends at, as a position in `nodes_`."""
        return self._leaves(X)[:, 0]

    @property
    def nodes_(self) -> list[NodeDescription]:
        """Every node with its rows, value, gain and split. The root is first."""
        return describe(self._tree(), self._settings.entropy)

    @property
    def categories_(self) -> dict[int, list[Any]]:
        """The levels of each categorical column, in the order that `left_levels` counts them."""
        check_is_fitted(self)
        return {column: list(levels) for column, levels in self._encoding.categories.items()}

    def get_depth(self) -> int:
        return self._tree().depth()

    def get_n_leaves(self) -> int:
        return (len(self._tree().forest.nodes) + 1) // 2

    def _learner(self) -> TreeLearner:
        growth = self._growth()
        if self.pruning == "cost-complexity" and self.ccp_alpha:
            raise WealdError("pruning='cost-complexity' chooses ccp_alpha itself. Give one or the other.")
        return TreeLearner(
            leaf_size=self.min_samples_leaf,
            pruning=self.pruning,
            pruning_folds=self.pruning_folds,
            validation_fraction=self.validation_fraction,
            out_of_fold=False,
            growth=growth,
            max_bins=self.max_bins,
        )

    def _tree(self) -> Tree:
        check_is_fitted(self)
        return Tree(self._forest, self._records)


class TreeClassifier(_SingleTree, LearnerClassifier):
    """A decision tree, with the parameters of scikit-learn's `DecisionTreeClassifier` and these others.

    pruning: "cost-complexity" chooses its strength by cross-validation, and leaves it in `ccp_alpha_`.
        "reduced-error" holds out `validation_fraction` of the rows, and prunes by the errors on those.
    max_bins: the most values that a numeric column is reduced to. None gives exact splits.
    categorical_features: further columns to treat as categories, by name, position or mask.

    It splits on information gain by default. Of equally good columns, the first wins.
    """

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        pruning: str | None = None,
        pruning_folds: int = 5,
        validation_fraction: float = 0.25,
        max_bins: int | None = None,
        n_jobs: int | None = None,
        categorical_features: Any = None,
    ) -> None:
        self._keep_parameters(locals())


class TreeRegressor(_SingleTree, LearnerRegressor):
    """A regression tree, with the parameters of scikit-learn's `DecisionTreeRegressor`.

    The others are as in `TreeClassifier`.
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        pruning: str | None = None,
        pruning_folds: int = 5,
        validation_fraction: float = 0.25,
        max_bins: int | None = None,
        n_jobs: int | None = None,
        categorical_features: Any = None,
    ) -> None:
        self._keep_parameters(locals())
