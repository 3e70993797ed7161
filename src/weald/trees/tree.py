"""A tree together with what was seen at its nodes, for pruning and for explaining."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array, Bools, Floats, Ints
from weald.core.kernels import kernel
from weald.trees.forest import Forest
from weald.trees.nodes import FLAG_BITS, ON_LEVELS, gather_level_sets


class NodeStats(NamedTuple):
    """One entry for each node."""

    sizes: Ints  # distinct rows
    weights: Floats
    gains: Floats  # the fall in weight times impurity
    saw_missing: Bools


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree is a forest of one. Only the grower puts a batch of trees in one of these."""

    forest: Forest
    node_stats: NodeStats

    def children(self) -> Ints:
        """(nodes, 2): each node's left and right child, or -1 in a leaf."""
        return np.where(self.forest.is_split[:, None], self.forest.left_children[:, None] + [0, 1], -1)

    def depth(self) -> int:
        children, depth = self.children(), -1
        level: Ints = np.zeros(1, np.intp)
        while len(level):
            level, depth = children[level][children[level] >= 0], depth + 1
        return depth

    def node_values(self) -> Floats:
        """(nodes, outputs): what each node would predict if it were a leaf."""
        forest, weights = self.forest, self.node_stats.weights[:, None]
        is_pure, is_mixed = forest.leaves < 0, ~forest.is_split & (forest.leaves >= 0)
        values = np.zeros((len(forest.nodes), forest.n_outputs))
        values[is_pure, ~forest.leaves[is_pure]] = 1.0
        values[is_mixed] = forest.values[forest.leaves[is_mixed], : forest.n_outputs]
        sums = values * (weights / weights[0])
        sum_upwards(forest.nodes, sums)
        return np.where(forest.is_split[:, None], sums / (weights / weights[0]), values)

    def cut_back(self, keep: Bools) -> Self:
        """The tree with every split that is not in `keep` made a leaf."""
        return self.rebuilt(np.where(keep[:, None], self.children(), -1))

    def rebuilt(self, children: Ints) -> Self:
        """The tree that `children` describes from node 0, in the order that the grower would have written."""
        old, (order, jumps, stack) = self.forest, np.empty((3, len(children)), np.int64)
        count = _visit(np.ascontiguousarray(children, np.int64), order, jumps, stack)
        order, jumps = order[:count], jumps[:count]
        nodes, leaves = old.nodes[order], old.leaves[order]
        is_new_leaf = (jumps == 0) & (nodes["link"] != 0)
        nodes["link"] = jumps << FLAG_BITS | nodes["link"] & ((1 << FLAG_BITS) - 1)
        nodes[jumps == 0] = np.inf, 0, 0

        has_value = (jumps == 0) & (leaves >= 0)
        values = np.empty((has_value.sum(), old.values.shape[1]))
        values[~is_new_leaf[has_value]] = old.values[leaves[has_value & ~is_new_leaf]]
        if is_new_leaf.any():
            values[is_new_leaf[has_value]] = self._values_as_leaves(order[is_new_leaf])
        leaves[has_value] = np.arange(len(values))

        level_sets, offsets = gather_level_sets(old, nodes)
        nodes["threshold"][nodes["link"] & ON_LEVELS != 0] = offsets
        forest = Forest(
            nodes, leaves, np.array([0, count], np.int64), values, level_sets, old.levels, old.n_classes
        )
        sizes, weights, gains, saw_missing = self.node_stats
        kept = NodeStats(
            sizes[order], weights[order], gains[order] * (jumps > 0), saw_missing[order] & (jumps > 0)
        )
        return type(self)(forest, kept)

    def _values_as_leaves(self, nodes: Ints) -> Floats:
        values = self.node_values()[nodes]
        if self.forest.n_classes:
            return values
        # The target that stands for the new leaf is that of an old one below it, chosen by weight.
        left, weights, random = (
            self.forest.left_children,
            self.node_stats.weights,
            np.random.default_rng(len(nodes)),
        )
        while (moving := left[nodes] != nodes).any():
            goes_right = random.random(len(nodes)) * weights[nodes] > weights[left[nodes]]
            nodes = left[nodes] + (goes_right & moving)
        return np.column_stack([values, self.forest.values[self.forest.leaves[nodes], 1]])


@kernel
def sum_upwards(nodes: Array, sums: Array) -> None:
    """Give each split, in `sums` (nodes, anything), the total of its children."""
    for at in range(len(nodes) - 1, -1, -1):
        left = at + (nodes[at].link >> FLAG_BITS)
        if left != at:
            for column in range(sums.shape[1]):
                sums[at, column] = sums[left, column] + sums[left + 1, column]


@kernel
def _visit(children: Array, order: Array, jumps: Array, stack: Array) -> int:
    """List the nodes in a Forest's order, each with the distance to its left child; return their number."""
    order[0], stack[0], count, top = 0, 0, 1, 1
    while top:
        top -= 1
        at = stack[top]
        jumps[at] = 0
        if children[order[at], 0] >= 0:
            order[count], order[count + 1] = children[order[at], 0], children[order[at], 1]
            jumps[at], stack[top], stack[top + 1] = count - at, count + 1, count
            count, top = count + 2, top + 2
    return count
