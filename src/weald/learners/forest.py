"""Random forests and bagged trees. Unless it is stated, they pick their leaf size themselves."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.core.errors import WealdError
from weald.core.matrix import FeatureMatrix
from weald.core.progress import Progress, portion, silent
from weald.core.records import Record
from weald.core.spelling import Opt
from weald.core.target import Target
from weald.core.tasks import INLINE, Executor
from weald.core.text import counted
from weald.learners.base import BaseLearner, multiple
from weald.learners.leaf_size import LEAF_SIZES, choose_leaf_size
from weald.learners.outputs import spread_over
from weald.learners.protocol import (
    BaggedTrees,
    Candidate,
    Intervals,
    Learner,
    LearnerRequest,
    LearnerSpec,
    LearnerTags,
    Purpose,
    SearchContext,
)
from weald.learners.quantile_calibration import COVERAGES, QuantileCalibration
from weald.learners.tree_growth import GrownTrees, GrowthParameters
from weald.trees import prediction
from weald.trees.cover import count_leaves, pack_counts, unpack_counts
from weald.trees.describe import NodeDescription, describe
from weald.trees.ensemble import TreeEnsemble
from weald.trees.forest import Forest, concatenate
from weald.trees.gpu import tables as gpu_tables
from weald.trees.importance import impurity_importances
from weald.trees.out_of_bag import grow_with_out_of_bag
from weald.trees.packing import pack
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer, without_weightless
from weald.trees.tree import NodeStats, Tree

Kind = Literal["forest", "bagging", "tree"]
_RACING_TREES = 100
_REVIEW_TREES, _REVIEW_ROWS = 60, 1000
_MANY_ROWS = 1500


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
    cautions: tuple[str, ...] = ()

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

    @property
    def coefficients(self) -> None:
        return None

    @property
    def intervals(self) -> Intervals | None:
        return None if self.reach is None else self._bounds

    def _bounds(
        self, matrix: FeatureMatrix, coverage: float, executor: Executor = INLINE
    ) -> tuple[Floats, Floats]:
        assert self.reach is not None
        levels = np.array([1 - coverage, 1 + coverage]) / 2
        lower, upper = self.reach.quantiles(self.forest, matrix, levels, executor).T
        centre = self.predict(matrix, executor)[:, 0]
        return np.minimum(lower, centre), np.maximum(upper, centre)

    def nodes(self) -> list[NodeDescription]:
        if self.records is None:
            return []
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


def few_trees(n_rows: int) -> int:
    """Enough to compare sets of columns. More rows average out more of the trees' noise."""
    return int(np.clip(2000 / math.sqrt(n_rows), 32, 300))


class BaseTreeLearner(BaseLearner):
    """Every forest and tree comes from `grow`. `fit` adds the measurements that a pipeline needs."""

    kind: Kind

    @abstractmethod
    def grow(
        self,
        matrix: FeatureMatrix,
        target: Target,
        seed: int,
        executor: Executor = INLINE,
        progress: Progress = silent,
        *,
        out_of_bag: bool = False,
    ) -> GrownTrees:
        """Every row should have some weight."""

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
        n_rows, (matrix, target, kept) = matrix.n_rows, without_weightless(matrix, target)
        growing = portion(progress, 0, 0.9)
        grown = self.grow(matrix, target, seed, executor, growing, out_of_bag=self.tags.out_of_bag)
        fitted = FittedForest(
            self.kind,
            grown.forest,
            grown.settings.min_rows_in_leaf,
            reach=grown.calibration(matrix, executor),
            records=grown.records,
            out_of_bag=None if grown.out_of_bag is None else spread_over(n_rows, kept, grown.out_of_bag),
        )
        if explain:
            importances = impurity_importances(grown.forest, matrix, grown.trainer, grown.settings, executor)
            counts = count_leaves(grown.forest, matrix, target.relative_weights, executor)
            fitted = replace(fitted, importances=importances, counts=counts)
        progress(1.0)
        return fitted


@dataclass(frozen=True)
class ForestLearner(BaseTreeLearner):
    kind: Kind = "forest"  # "bagging" offers every feature at each node
    trees: int = 100
    leaf_size: float | None = None  # None: by out-of-bag score
    breadth: float = 1.0  # a multiple of the number of features that a forest offers at each node
    _: KW_ONLY
    growth: GrowthParameters = field(default_factory=GrowthParameters)
    bagging: Bagging = field(default_factory=Bagging)
    max_bins: int | None = 255
    hard_votes: bool = False

    @property
    def tags(self) -> LearnerTags:
        return LearnerTags(
            native_ordinals=True, out_of_bag=self.bagging.bootstrap, ensemble=True, distributed=True
        )

    @property
    def bagged_trees(self) -> BaggedTrees:
        return self

    def settings(self, n_rows: int, n_features: int, n_classes: int) -> TreeSettings:
        growth = self.growth if self.kind == "forest" else replace(self.growth, max_features=None)
        return growth.settings(n_rows, n_features, n_classes, self.leaf_size or 1, self.breadth)

    def grow(
        self,
        matrix: FeatureMatrix,
        target: Target,
        seed: int,
        executor: Executor = INLINE,
        progress: Progress = silent,
        *,
        out_of_bag: bool = False,
        earlier: Forest | None = None,
    ) -> GrownTrees:
        """`earlier` trees, grown with the same seed, are kept and added to."""
        trainer = ForestTrainer.prepare(matrix, target, self.bagging, seed, self.max_bins, executor)
        settings = self.settings(matrix.n_rows, matrix.n_features, target.n_classes)
        if self.leaf_size is None:
            done = 200 / (200 + self.trees)
            sizing, progress = portion(progress, 0, done), portion(progress, done, 1)
            settings, earlier = choose_leaf_size(trainer, matrix, settings, self.trees, executor, sizing)
        if out_of_bag:
            forest, predictions = grow_with_out_of_bag(
                trainer, matrix, settings, self.trees, earlier, executor, progress, hard_votes=self.hard_votes
            )
            return GrownTrees(forest, trainer, settings, predictions)
        parts = [earlier] if earlier else []
        if trees := range(earlier.n_trees if earlier else 0, self.trees):
            grown = trainer.grow_forest(settings, trees, executor, progress)
            parts.append(grown.with_majority_votes() if self.hard_votes else grown)
        return GrownTrees(concatenate(parts), trainer, settings)

    def search_space(self, context: SearchContext) -> Sequence[Candidate]:
        """A forest picks its own leaf size, so its other main setting is searched."""
        versions = {"": self}
        if context.tune and self.kind == "forest":
            versions |= {multiple("columns a split", k): replace(self, breadth=k) for k in (0.4, 2.5)}
        elif context.tune:
            versions |= {name: replace(self, leaf_size=size) for name, size in leaf_sizes_to_tune(context)}
        n_racing = min(self.trees, _RACING_TREES)
        return [Candidate(name, each, replace(each, trees=n_racing)) for name, each in versions.items()]

    def proxies(self, n_rows: int, purpose: Purpose) -> Sequence[Learner]:
        if purpose == "review":
            return [replace(self, trees=min(self.trees, _REVIEW_TREES * (1 if n_rows > _REVIEW_ROWS else 3)))]
        quick = QuickForest(**{**vars(self), "trees": min(self.trees, few_trees(n_rows))})
        if purpose == "steps":  # a few columns bear far less detail than the rows could give
            return [replace(quick, leaf_size=self.leaf_size or max(round(n_rows**0.4 / 3), 1), breadth=1.0)]
        # On many rows the smallest leaves take the longest, and hardly change which set is better.
        sizes = [size for size in LEAF_SIZES[n_rows > _MANY_ROWS :] if size == 1 or 20 * size <= n_rows]
        return [quick] if self.leaf_size else [replace(quick, leaf_size=size) for size in reversed(sizes)]


@dataclass(frozen=True)
class QuickForest(ForestLearner):
    """A forest that only predicts: it has no intervals, importances or out-of-bag scores."""

    @property
    def tags(self) -> LearnerTags:
        return replace(super().tags, out_of_bag=False)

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
        grown = self.grow(matrix, target, seed, executor, progress)
        return FittedForest(self.kind, grown.forest, grown.settings.min_rows_in_leaf)


def leaf_sizes_to_tune(context: SearchContext) -> list[tuple[str, int]]:
    n_rows = context.matrix.n_rows
    return [(f"leaf size {size}", size) for size in LEAF_SIZES if size == 1 or 5 * size <= n_rows]


def check_leaf_size_is_free(kind: Kind, request: LearnerRequest) -> None:
    if request.tune and request.leaf_size is not None:
        raise WealdError(
            f"For {Opt('learner', kind)}, {Opt('tune', ...)} searches the leaf size. Drop it, or "
            f"{Opt('leaf_size')}."
        )


def _make_forest(request: LearnerRequest) -> ForestLearner:
    trees = request.trees or usual_trees(request.n_rows, request.n_columns)
    return ForestLearner("forest", trees, request.leaf_size)


def _make_bagging(request: LearnerRequest) -> ForestLearner:
    check_leaf_size_is_free("bagging", request)
    return replace(_make_forest(request), kind="bagging")


FOREST = LearnerSpec(_make_forest, FittedForest.from_archive, ("trees", "leaf_size"), auto_rank=0)
BAGGING = LearnerSpec(_make_bagging, FittedForest.from_archive, ("trees", "leaf_size"))
