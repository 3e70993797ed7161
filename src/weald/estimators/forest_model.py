"""What the two forest estimators share: fitting, members and out-of-bag scores."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from weald.core.arrays import Floats, Ints
from weald.core.errors import WealdError
from weald.core.matrix import FeatureMatrix
from weald.core.progress import silent
from weald.core.target import Target
from weald.estimators.base import FitInputs
from weald.estimators.inputs import position_of
from weald.estimators.members import members_of
from weald.estimators.parameters import seed_from
from weald.estimators.tree_model import NotKeptError, TreeModel
from weald.learners.forest import ForestLearner
from weald.learners.outputs import spread_over
from weald.learners.tree_growth import GrownTrees
from weald.trees import prediction
from weald.trees.bags import BagCounts
from weald.trees.ensemble import TreeEnsemble
from weald.trees.forest import Forest
from weald.trees.gpu.devices import like
from weald.trees.importance import permutation_importances, without_ties
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer

_OUT_OF_BAG_ATTRIBUTES = "oob_score_", "oob_decision_function_", "oob_prediction_", "n_never_out_of_bag_"
_IN_SCIKIT_LEARN = {  # the words that programs look for
    "oob_score": " Out of bag estimation only available if bootstrap=True.",
    "max_samples": " That is, `max_sample` cannot be set if `bootstrap=False`.",
}


class ForestModel(TreeModel):
    _counts: BagCounts | None = None  # of the first trees, or of all

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the forest.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The training rows. NaN and None are missing values.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Each row's class or number. Several outputs share their splits.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts.
        groups : array-like of shape (n_samples,), default=None
            Rows that share a value are drawn, and left out of bag, together.

        Returns
        -------
        self
            The fitted estimator.
        """
        learner, inputs = self._learner(), self._inputs(X, y, sample_weight, groups)
        (matrix, target, kept), earlier = self._rows_to_grow_on(inputs), self._trees_to_keep(inputs)
        seed = self._seed if earlier else seed_from(self.random_state)
        forests, grown, out_of_bag = self._grow(learner, matrix, target, seed, earlier)
        counts = self._count_bags() if earlier else None  # while the rows that they grew on are here
        self._remember_inputs(X, inputs.encoding, inputs.classes)
        self._adopt(forests, grown.trainer, grown.settings)
        self._counts, self._kept = counts, kept
        self._seed: int = seed
        if out_of_bag:
            self._score_out_of_bag(inputs, kept, out_of_bag)
        return self

    @property
    def estimators_(self) -> list[Any]:
        """The trees, as `TreeClassifier` or `TreeRegressor`. Changing them does not change the forest."""
        check_is_fitted(self)
        if self._views is None:
            self._views = members_of(self, self._bags())
        members: list[Any] = self._views
        return members

    @property
    def estimators_samples_(self) -> list[Ints]:
        """For each tree, the positions of the rows that it drew, each as often as it was drawn."""
        trainer, samples = self._training_rows("estimators_samples_"), list[Ints]()
        for tree in range(len(self)):
            rows = np.sort(trainer.sample_of(tree)[0])
            samples.append(self._kept[rows].repeat(trainer.times_drawn(tree)[rows]).astype(np.int32))
        return samples

    def __len__(self) -> int:
        check_is_fitted(self)
        return self._forest.n_trees

    def __getitem__(self, index: int | slice) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True  # fitted or not, which `__len__` would otherwise decide

    def decision_path(self, X: Any) -> tuple[Any, Ints]:
        """The nodes that each row passes through.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, with the columns that `fit` was given.

        Returns
        -------
        indicator : sparse matrix of shape (n_samples, n_nodes)
            1 for each such node, tree after tree.
        n_nodes_ptr : ndarray of shape (n_estimators + 1,)
            Where each tree's nodes start.
        """
        return self._paths(X), self._forest.starts.copy()

    def apply(self, X: Any) -> Ints:
        """The leaf that each row ends at in each tree.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, with the columns that `fit` was given.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators)
            The number of each leaf within its tree.
        """
        return self._leaves(X)

    def proximities(self, X: Any, Y: Any = None) -> Floats:
        """How alike the trees find each pair of rows.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The rows, with the columns that `fit` was given.
        Y : like X, of shape (n_others, n_features), default=None
            The rows to compare them with. None is X itself.

        Returns
        -------
        ndarray of shape (n_samples, n_others)
            The share of the trees in which the two rows share a leaf.
        """
        rows = self._matrix(X)
        others = rows if Y is None else self._matrix(Y)
        return like(X, prediction.proximities(self._forest, rows, others, self._threads()))

    def permutation_importances(self, groups: Sequence[Any] | None = None) -> Floats:
        """How much the trees' out-of-bag error rises when a column is shuffled.

        It needs the training rows, which a pickle does not keep.

        Parameters
        ----------
        groups : list, default=None
            Each item is a column, by name or position, or a list of columns to shuffle together. None is each
            column in turn. Shuffle correlated columns together, or each covers for the others.

        Returns
        -------
        ndarray of shape (n_groups,)
            The rise in a tree's error rate, or mean squared error, on average.
        """
        trainer = self._training_rows("permutation_importances")
        if not trainer.population.draws:
            raise WealdError("permutation_importances needs out-of-bag rows, and so bootstrap=True.")
        names = list(getattr(self, "feature_names_in_", range(self.n_features_in_)))
        items: Sequence[Any] = range(len(names)) if groups is None else groups
        listed = [[item] if isinstance(item, str | Integral) else list(item) for item in items]
        if isinstance(groups, str) or not (listed and all(listed)):
            raise WealdError("groups must be a list of columns, or of lists of columns, none of them empty.")
        features = [np.array([position_of(column, names, "groups") for column in group]) for group in listed]
        rows, threads = trainer.binned.representatives(), self._threads()
        rises = [
            permutation_importances(own, rows, drawn, features, threads)
            for own, drawn in self._with_trainers(trainer)
        ]
        return np.asarray(np.mean(rises, axis=0))

    def _training_rows(self, purpose: str) -> ForestTrainer:
        check_is_fitted(self)
        if self._trainer is None:
            raise NotKeptError(
                "A forest that was pickled, or fitted on shards, holds no training rows. "
                f"Call {purpose} before pickling."
            )
        return self._trainer

    def _grow(
        self, learner: ForestLearner, matrix: FeatureMatrix, target: Target, seed: int, earlier: list[Forest]
    ) -> tuple[list[Forest], GrownTrees, list[Floats]]:
        """Each output's trees, how they were grown, and each output's out-of-bag predictions if wanted."""
        threads, progress = self._threads(), _print_progress if self.verbose else silent
        if not target.outputs:
            kept = earlier[0] if earlier else None
            grown = learner.grow(
                matrix, target, seed, threads, progress, out_of_bag=bool(self.oob_score), earlier=kept
            )
            return [grown.forest], grown, [] if grown.out_of_bag is None else [grown.out_of_bag]
        if learner.bagging.equal_classes:
            raise WealdError("balanced_bootstrap takes one output. Use class_weight='balanced' with several.")
        if self.oob_score and any(output.n_classes > 2 for output in target.outputs):
            raise WealdError(
                "The type of target cannot be used to compute OOB estimates: several outputs may have only "
                "two classes each. Drop oob_score."
            )
        learner = replace(learner, bagging=replace(learner.bagging, reweigh_classes=False))
        return learner.grow_for_outputs(
            matrix, target, seed, threads, progress, bool(self.oob_score), earlier
        )

    def _learner(self) -> ForestLearner:
        return ForestLearner(
            trees=self.n_estimators,
            leaf_size=self.min_samples_leaf,
            growth=self._growth(),
            bagging=self._bagging(),
            max_bins=self.max_bins,
            hard_votes=getattr(self, "voting", None) == "hard",
        )

    def _adopt(self, forests: list[Forest], trainer: ForestTrainer | None, settings: TreeSettings) -> None:
        super()._adopt(forests, trainer, settings)
        for name in (*_OUT_OF_BAG_ATTRIBUTES, "_counts"):
            self.__dict__.pop(name, None)

    def _measure_on_training_rows(self) -> None:
        super()._measure_on_training_rows()
        self._count_bags()

    def _count_bags(self) -> BagCounts | None:
        forest, known = self._forest, [self._counts] if self._counts else []
        first = int(forest.starts.searchsorted(len(known[0].saw_missing))) if known else 0
        if self._trainer and first < forest.n_trees:
            more = BagCounts.of(forest, self._trainer, range(first, forest.n_trees), self._threads())
            self._counts = BagCounts.joined([*known, more])
        return self._counts

    def _bags(self) -> BagCounts:
        if (counts := self._count_bags()) is None or not counts.sizes.all():
            raise NotKeptError(
                "This forest does not know how many rows its leaves hold, since an earlier release "
                "pickled it. Fit it again."
            )
        return counts

    def _covered(self) -> list[TreeEnsemble]:
        return [TreeEnsemble.mean_of(forest, self._bags().weights) for forest in self._forests]

    def _adopt_grown(
        self, forest: Forest, settings: TreeSettings, importances: Floats, cover: Ints, seed: int
    ) -> None:
        """Take on a forest that was grown elsewhere, on rows that it can never look at again."""
        self._adopt([forest.with_majority_votes() if self._learner().hard_votes else forest], None, settings)
        self._importances, self._seed = without_ties(importances, forest), seed
        self._counts = BagCounts(cover, cover, np.zeros(len(forest.nodes), bool))

    def _bagging(self) -> Bagging:
        equal_classes = getattr(self, "balanced_bootstrap", False)
        needs = {
            "oob_score": self.oob_score,
            "max_samples": self.max_samples,
            "balanced_bootstrap": equal_classes,
        }
        if not self.bootstrap and (named := [name for name, value in needs.items() if value]):
            raise WealdError(f"{named[0]} needs bootstrap=True.{_IN_SCIKIT_LEARN.get(named[0], '')}")
        draws = self.max_samples and (int if isinstance(self.max_samples, Integral) else float)(
            self.max_samples
        )
        reweigh = bool(self.bootstrap) and getattr(self, "class_weight", None) == "balanced_subsample"
        return Bagging(bool(self.bootstrap), draws, bool(equal_classes), reweigh)

    def _trees_to_keep(self, inputs: FitInputs) -> list[Forest]:
        if self.warm_start and getattr(self, "class_weight", None) in ("balanced", "balanced_subsample"):
            warnings.warn(
                'class_weight presets "balanced" or "balanced_subsample" are not recommended for warm_start '
                "on rows that change, since each fit would weigh the classes differently.",
                stacklevel=3,
            )
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return []
        if self.n_estimators < len(self):
            raise WealdError(
                f"With warm_start, n_estimators cannot fall below {len(self)}: it must be larger or equal to "
                "len(estimators_)."
            )
        if (
            not np.array_equal(inputs.encoding.levels, self._encoding.levels)
            or inputs.encoding.categories != self._encoding.categories
            or len(inputs.target.each_output()) != self.n_outputs_
            or (inputs.classes is not None and not all(map(np.array_equal, inputs.classes, self.classes_)))
            or (inputs.classes is not None and len(inputs.classes) != len(self.classes_))
        ):
            raise WealdError("With warm_start, X must keep its columns and levels, and y its classes.")
        if self.n_estimators == len(self):
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.", stacklevel=3
            )
        return self._forests

    def _score_out_of_bag(self, inputs: FitInputs, kept: Ints, outputs: list[Floats]) -> None:
        known = ~np.isnan(outputs[0][:, 0])
        self.n_never_out_of_bag_ = int((~known).sum())
        if self.n_never_out_of_bag_:
            warnings.warn(
                f"{self.n_never_out_of_bag_} of {len(known)} rows were never out of bag. Some inputs do not "
                "have OOB scores, then, and are left out of oob_score_. More trees would cover them.",
                stacklevel=3,
            )
        targets, several = inputs.target.take(kept[known]).each_output(), len(outputs) > 1
        if is_classifier(self):  # an output that has one class gets a column of 0 for the other
            width = max(own.shape[1] for own in outputs)
            outputs = [np.pad(own, [(0, 0), (0, width - own.shape[1])]) for own in outputs]
        by_row = np.stack([spread_over(inputs.matrix.n_rows, kept, own) for own in outputs], axis=-1)
        by_row = by_row if several else by_row[..., 0]
        if is_classifier(self):
            self.oob_decision_function_, score = by_row, accuracy_score
        else:
            self.oob_prediction_, score = by_row[:, 0], r2_score
        truths = [
            one.values[:, None] == np.arange(one.n_classes) if one.n_classes else one.values[:, None]
            for one in targets
        ]
        truth, answers = (
            self._answers(each if several else each[0]) for each in (truths, [own[known] for own in outputs])
        )
        if several and not callable(self.oob_score) and is_classifier(self):  # whatever the labels are
            truth, answers = (truth == answers).all(axis=1), np.ones(len(truth), bool)
        score = self.oob_score if callable(self.oob_score) else score
        self.oob_score_ = float(score(truth, answers)) if known.any() else np.nan


def _print_progress(done: float) -> None:
    print(f"Growing trees: {done:.0%}", end="\n" if done == 1 else "\r", file=sys.stderr)
