"""Forests and trees as a step of the recipe, which picks their size itself."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.core.errors import WealdError
from weald.core.matrix import FeatureMatrix
from weald.core.progress import Progress, portion, silent
from weald.core.records import Record
from weald.core.target import Target
from weald.core.tasks import INLINE, Executor
from weald.core.text import counted
from weald.learners.leaf_size import choose_leaf_size
from weald.learners.quantile_calibration import COVERAGES, QuantileCalibration
from weald.trees import prediction
from weald.trees.cover import count_leaves, pack_counts, unpack_counts
from weald.trees.describe import NodeDescription, describe
from weald.trees.ensemble import TreeEnsemble
from weald.trees.forest import Forest
from weald.trees.gpu import tables as gpu_tables
from weald.trees.importance import impurity_importances
from weald.trees.out_of_bag import grow_with_out_of_bag
from weald.trees.packing import pack
from weald.trees.pruning_cv import grow_cross_validated
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer, without_weightless
from weald.trees.tree import NodeStats, Tree

Kind = Literal["forest", "bagging", "tree"]
_PRUNING_FOLDS = 5


class ForestV1(Record):
    kind: Kind
    leaf_size: int


# The names of arrays in a model file.
_INTERVALS = ("interval_shares", "interval_margins", "interval_floor")
_NODE_STATS = ("node_sizes", "node_weights", "node_gains", "node_saw_gaps")


@dataclass(frozen=True, eq=False)
class FittedForest:
    kind: Kind
    forest: Forest
    leaf_size: int
    importances: Floats | None = None
    reach: QuantileCalibration | None = None  # for a numeric target
    records: NodeStats | None = None  # for a single tree
    out_of_bag: Floats | None = None  # not saved
    counts: Ints | None = None  # of the training rows in each leaf, to give reasons
    on_gpu: bool = False  # where `predict` runs; not saved

    @cached_property
    def ensemble(self) -> TreeEnsemble:
        return TreeEnsemble.mean_of(self.forest, self.counts)

    @property
    def n_trees(self) -> int:
        return self.forest.n_trees

    @property
    def n_features(self) -> int:
        return self.forest.n_features

    @property
    def n_outputs(self) -> int:
        return self.forest.n_outputs

    @property
    def levels(self) -> Ints:
        return self.forest.levels

    @property
    def used_features(self) -> Ints:
        return self.forest.used_features

    @property
    def cautions(self) -> tuple[str, ...]:
        return ()

    @property
    def stored_rows(self) -> int:
        return 0

    def describe(self) -> str:
        if self.kind == "tree":
            leaves = sum(node.left is None for node in self.nodes())
            return f"One tree, with {leaves:,} {'leaf' if leaves == 1 else 'leaves'}"
        name = f"A {'forest' if self.kind == 'forest' else 'bag'} of {counted(self.n_trees, 'tree')}"
        return f"{name}, with at least {counted(self.leaf_size, 'row')} in each leaf"

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "trees": int(self.n_trees), "leaf_size": int(self.leaf_size)}

    def predict(self, matrix: FeatureMatrix, executor: Executor = INLINE) -> Floats:
        if self.on_gpu:
            return np.asarray(gpu_tables.predict(self.ensemble, matrix.values))
        return prediction.predict(self.ensemble, matrix, executor)

    def intervals(
        self, matrix: FeatureMatrix, coverage: float, executor: Executor = INLINE
    ) -> tuple[Floats, Floats]:
        """Bounds that hold about `coverage` of new rows' targets. They always include the prediction."""
        assert self.reach is not None, "only a numeric target has intervals"
        levels = np.array([1 - coverage, 1 + coverage]) / 2
        lower, upper = self.reach.quantiles(self.forest, matrix, levels, executor).T
        centre = self.predict(matrix, executor)[:, 0]
        return np.minimum(lower, centre), np.maximum(upper, centre)

    def nodes(self) -> list[NodeDescription]:
        assert self.records is not None, "only a single tree can be listed"
        return describe(Tree(self.forest, self.records), entropy=self.forest.n_classes > 0)

    def to_archive(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = pack(self.forest)
        if self.importances is not None:
            arrays["importances"] = self.importances
        if self.counts is not None:
            arrays |= pack_counts(self.counts)
        if self.reach is not None:
            arrays |= dict(zip(_INTERVALS, self.reach, strict=True))
        if self.records is not None:
            arrays |= dict(zip(_NODE_STATS, self.records, strict=True))
        return ForestV1.write(kind=self.kind, leaf_size=self.leaf_size), arrays

    @classmethod
    def from_archive(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        forest, saved = Forest.unpack(arrays), ForestV1.read(settings)
        kind, leaf_size = saved["kind"], saved["leaf_size"]
        if kind == "tree" and forest.n_trees > 1:
            raise WealdError("The forest is damaged: its settings are not valid.")
        importances = _checked(arrays, "importances", forest.n_features) if "importances" in arrays else None
        reach = records = None
        if not forest.n_classes:
            sizes = zip(_INTERVALS, (len(COVERAGES), len(COVERAGES), 1), strict=True)
            reach = QuantileCalibration(*(_checked(arrays, name, size) for name, size in sizes))
            if not ((reach.shares >= 0) & (reach.shares <= 1)).all():
                raise WealdError("The forest is damaged: its intervals are not valid.")
        if kind == "tree":
            records = NodeStats(*(_checked(arrays, name, len(forest.nodes)) for name in _NODE_STATS))
            if not (records.weights > 0).all():
                raise WealdError("The forest is damaged: a node has no weight.")
        return cls(kind, forest, leaf_size, importances, reach, records, counts=unpack_counts(arrays, forest))


def _checked(arrays: Mapping[str, Array], name: str, size: int) -> Array:
    array = arrays.get(name, np.empty(()))
    if array.shape != (size,) or array.dtype.kind not in "bif" or not np.isfinite(array).all():
        raise WealdError(f"The forest is damaged: its array '{name}' is missing or does not fit the others.")
    return array


def usual_trees(n_rows: int, n_columns: int) -> int:
    """More trees steady the probabilities, and on a small table they cost next to nothing."""
    return 500 if n_rows <= 2000 and n_rows * n_columns <= 5_000_000 else 100


@dataclass(frozen=True)
class ForestLearner:
    kind: Kind = "forest"
    trees: int = 100
    leaf_size: int | None = None  # None: by out-of-bag score, or for a single tree, by pruning
    breadth: float = 1.0  # a multiple of the usual number of features that a forest offers at each node

    def fit(
        self,
        matrix: FeatureMatrix,
        target: Target,
        seed: int,
        executor: Executor = INLINE,
        progress: Progress = silent,
        *,
        explain: bool = False,
    ) -> FittedForest:
        """With `explain`, also measure the importances."""
        n_rows, (matrix, target, kept) = matrix.n_rows, without_weightless(matrix, target)
        is_tree = self.kind == "tree"
        trainer = ForestTrainer.prepare(
            matrix, target, Bagging(not is_tree), seed, None if is_tree else 255, executor
        )
        settings = TreeSettings(
            self.n_candidates(matrix.n_features, target),
            entropy=is_tree and target.n_classes > 0,
            min_rows_in_leaf=self.leaf_size or 1,
            random_ties=not is_tree,
        )
        grow = self._grow_tree if is_tree else self._grow_forest
        fitted, settings = grow(trainer, matrix, settings, executor, portion(progress, 0, 0.9))
        if explain:
            importances = impurity_importances(fitted.forest, matrix, trainer, settings, executor)
            counts = count_leaves(fitted.forest, matrix, target.relative_weights, executor)
            fitted = replace(fitted, importances=importances, counts=counts)
        if fitted.out_of_bag is not None:
            out_of_bag = np.full((n_rows, target.n_outputs), np.nan)
            out_of_bag[kept] = fitted.out_of_bag
            fitted = replace(fitted, out_of_bag=out_of_bag)
        progress(1.0)
        return fitted

    def n_candidates(self, n_features: int, target: Target) -> int:
        if self.kind != "forest":
            return n_features
        usual = max(math.isqrt(n_features), 0 if target.n_classes else math.ceil(n_features / 3))
        return min(math.ceil(self.breadth * usual), n_features)

    def _grow_forest(
        self,
        trainer: ForestTrainer,
        matrix: FeatureMatrix,
        settings: TreeSettings,
        executor: Executor,
        progress: Progress,
    ) -> tuple[FittedForest, TreeSettings]:
        pilot, done = None, 0.0
        if self.leaf_size is None:
            done = 200 / (200 + self.trees)
            settings, pilot = choose_leaf_size(
                trainer, matrix, settings, self.trees, executor, portion(progress, 0, done)
            )
        forest, out_of_bag = grow_with_out_of_bag(
            trainer, matrix, settings, self.trees, pilot, executor, portion(progress, done, 1)
        )
        reach = (
            None if forest.n_classes else QuantileCalibration.out_of_bag(forest, matrix, trainer, executor)
        )
        return FittedForest(
            self.kind, forest, settings.min_rows_in_leaf, None, reach, None, out_of_bag
        ), settings

    def _grow_tree(
        self,
        trainer: ForestTrainer,
        matrix: FeatureMatrix,
        settings: TreeSettings,
        executor: Executor,
        progress: Progress,
    ) -> tuple[FittedForest, TreeSettings]:
        prune = self.leaf_size is None
        grown = grow_cross_validated(
            trainer, matrix, settings, _PRUNING_FOLDS, executor, progress, prune=prune
        )
        values = trainer.target.values
        reach = (
            None
            if trainer.target.n_classes
            else QuantileCalibration.held_out(grown.out_of_fold, values, values.min())
        )
        fitted = FittedForest(
            "tree", grown.tree.forest, settings.min_rows_in_leaf, None, reach, grown.tree.records
        )
        return replace(fitted, out_of_bag=grown.out_of_fold), replace(settings, leaf_penalty=grown.penalty)
