"""A fitted forest, as a few flat arrays."""

from collections.abc import Sequence
from dataclasses import InitVar, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from weald.core.arrays import Array, Bools, Floats, Ints
from weald.core.errors import WealdError
from weald.core.kernels import kernel
from weald.core.tasks import INLINE, Executor

# `link` is the distance to the left child, times four, plus two flags; it is 0 in a leaf. The right child
# follows the left. A row goes right if its value exceeds `threshold`. In a split on a category, `threshold`
# is instead where the split's set of levels starts in `level_sets`.
NODE = np.dtype([("threshold", "<f8"), ("feature", "<u4"), ("link", "<u4")], align=True)
GAPS_RIGHT, ON_LEVELS, FLAG_BITS = 1, 2, 2


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees one after another, each in the order of a depth-first visit with siblings side by side.

    Only what prediction needs is here. Counts and gains are worked out when someone asks for them.
    """

    nodes: Array  # NODE
    leaves: Ints  # for each leaf, its row of `values`, or ~class if it holds one class; 0 for a split
    starts: Ints  # each tree's root, and then the number of nodes
    values: Floats  # class shares; for a numeric target, the mean and one of the leaf's own targets
    level_sets: Array  # uint8: for each split on a category, a bit for each level, set if it goes right
    levels: Ints  # as in FeatureMatrix
    n_classes: int
    known_sound: InitVar[bool] = False

    def __post_init__(self, known_sound: bool) -> None:
        # Kernels do not check their indices, so nothing unsound may ever be called a Forest.
        if not (known_sound or (self._has_right_shapes() and _is_sound(self.n_classes, *self._arrays()))):
            raise WealdError("The forest is damaged: its nodes do not form valid trees.")

    def __reduce__(self) -> tuple[Any, ...]:
        from weald.forest.packing import from_bytes, to_bytes

        return from_bytes, (to_bytes(self),)

    @property
    def n_trees(self) -> int:
        return len(self.starts) - 1

    @property
    def n_features(self) -> int:
        return len(self.levels)

    @property
    def n_outputs(self) -> int:
        return max(self.n_classes, 1)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.nodes, self.leaves, self.values, self.level_sets))

    @property
    def is_split(self) -> Bools:
        return np.asarray(self.nodes["link"] != 0)

    @property
    def left_children(self) -> Ints:
        """Each node's left child; a leaf is its own."""
        return np.asarray(np.arange(len(self.nodes)) + (self.nodes["link"] >> FLAG_BITS))

    @cached_property
    def used_features(self) -> Ints:
        return np.unique(self.nodes["feature"][self.is_split]).astype(np.intp)

    @cached_property
    def has_categories(self) -> bool:
        return bool(self.levels.any())

    def with_majority_votes(self) -> Self:
        """The same trees with each leaf giving its whole vote to its commonest class, the first of equals."""
        mixed = ~self.is_split & (self.leaves >= 0)
        leaves = self.leaves.copy()
        leaves[mixed] = ~self.values.argmax(axis=1)[leaves[mixed]]
        return replace(self, leaves=leaves, values=self.values[:0].copy())

    def _arrays(self) -> tuple[Array, Array, Array, Array, Array, Array]:
        return self.nodes, self.leaves, self.starts, self.values, self.level_sets, self.levels

    def _has_right_shapes(self) -> bool:
        dtypes = NODE, np.int32, np.int64, np.float64, np.uint8, np.int32
        return (
            all(a.dtype == d and a.flags.c_contiguous for a, d in zip(self._arrays(), dtypes, strict=True))
            and [array.ndim for array in self._arrays()] == [1, 1, 1, 2, 1, 1]
            and self.values.shape[1] == value_width(self.n_classes)
            and len(self.levels) > 0
            and len(self.starts) > 1
            and self.starts[0] == 0
            and self.starts[-1] == len(self.nodes) == len(self.leaves)
        )


def value_width(n_classes: int) -> int:
    """The number of columns in a forest's `values`."""
    return n_classes or 2


def concatenate(parts: Sequence[Forest], executor: Executor = INLINE) -> Forest:
    """One forest of all the trees of `parts`, in order."""
    if len(parts) == 1:
        return parts[0]
    levels, n_classes = parts[0].levels, parts[0].n_classes
    if not all(part.n_classes == n_classes and np.array_equal(part.levels, levels) for part in parts):
        raise WealdError("Forests with different columns or classes cannot be joined.")
    sizes = [(0, 0, 0)] + [(len(part.nodes), len(part.values), len(part.level_sets)) for part in parts]
    offsets = np.cumsum(sizes, axis=0)
    n_nodes, n_values, n_bytes = offsets[-1]
    if n_values > np.iinfo(np.int32).max:
        raise WealdError("The forest has over two billion leaves. Grow fewer trees, or larger leaves.")
    nodes, leaves = np.empty(n_nodes, NODE), np.empty(n_nodes, np.int32)
    values, level_sets = np.empty((n_values, parts[0].values.shape[1])), np.empty(n_bytes, np.uint8)

    def copy(index: int) -> None:
        part, (node, value, byte) = parts[index], offsets[index]
        _copy_moved(part.nodes, part.leaves, nodes[node:], leaves[node:], value, byte)
        values[value : value + len(part.values)] = part.values
        level_sets[byte : byte + len(part.level_sets)] = part.level_sets

    list(executor.map(copy, range(len(parts))))
    roots = [part.starts[:-1] + offset for part, offset in zip(parts, offsets[:-1, 0], strict=True)]
    starts = np.concatenate([*roots, [n_nodes]])
    return Forest(nodes, leaves, starts, values, level_sets, levels, n_classes, known_sound=True)


@kernel
def _copy_moved(
    nodes: Array, leaves: Array, new_nodes: Array, new_leaves: Array, first_value: int, first_byte: int
) -> None:
    for at in range(len(nodes)):
        node = nodes[at]
        new_nodes[at] = node
        if node.link & ON_LEVELS:
            new_nodes[at].threshold += first_byte
        new_leaves[at] = leaves[at] + first_value * ((node.link == 0) & (leaves[at] >= 0))


@kernel
def _is_sound(
    n_classes: int,
    nodes: Array,
    leaves: Array,
    starts: Array,
    values: Array,
    level_sets: Array,
    levels: Array,
) -> bool:
    """Whether every walk ends at a leaf of its own tree, and reads only what exists on the way."""
    sound = True
    for tree in range(len(starts) - 1):
        end = starts[tree + 1]
        if not starts[tree] < end <= len(nodes):
            return False
        for at in range(starts[tree], end):
            node = nodes[at]
            if node.feature >= len(levels):
                return False
            jump = node.link >> FLAG_BITS
            as_leaf = (node.link == 0) & (node.threshold == np.inf)
            as_leaf &= (leaves[at] >= -n_classes) & (leaves[at] < len(values))
            sound &= as_leaf | ((jump > 0) & (at + jump + 1 < end) & (node.threshold == node.threshold))
            if node.link & ON_LEVELS:
                n_bytes = (levels[node.feature] + 7) // 8
                sound &= (n_bytes > 0) & (node.threshold >= 0) & (node.threshold + n_bytes <= len(level_sets))
    return sound
