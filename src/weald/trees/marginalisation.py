"""Walks that take both branches where a value is unknown, each with its share of the training rows."""

from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array, Bools, Floats, Ints
from weald.core.kernels import helper, kernel
from weald.core.spans import after, flat
from weald.trees.cover import right_shares
from weald.trees.forest import FLAG_BITS, GAPS_RIGHT, ON_LEVELS, Forest

# A walk that carries less than this takes one branch, by lot. That bounds the work on a nearly blank row.
FINEST = 1 / 512
_GOLDEN = (5**0.5 - 1) / 2


class MarginalForest(NamedTuple):
    """A forest, laid out for rows that hold only its `used_features`."""

    nodes: Array
    leaves: Ints
    starts: Ints
    values: Floats
    level_sets: Array
    right: Floats  # for each node, the share of the training rows that went right
    slots: Ints  # for each feature, its place among those used
    finest: float

    @classmethod
    def of(cls, forest: Forest, counts: Ints, finest: float = FINEST) -> Self:
        slots = np.zeros(forest.n_features, np.int64)
        slots[forest.used_features] = np.arange(len(forest.used_features))
        arrays = forest.nodes, forest.leaves, forest.starts, forest.values, forest.level_sets
        return cls(*arrays, right_shares(forest, counts), slots, finest)


class Stack(NamedTuple):
    """The branches still to be walked."""

    nodes: Ints
    weights: Floats

    @classmethod
    def for_trees(cls, forks: MarginalForest) -> Self:
        size = int(np.diff(forks.starts).max()) // 2 + 2  # no tree is deeper
        return cls(np.empty(size, np.int64), np.empty(size))


@helper
def share_going_right(forks: MarginalForest, at: int, weight: float, cells: Array, unknown: Array) -> float:
    node = forks.nodes[at]
    slot = forks.slots[node.feature]
    if unknown[slot]:
        right: float = forks.right[at]
        return right if weight >= forks.finest else 1.0 * (at * _GOLDEN % 1 < right)
    value = cells[slot]
    if value != value:
        return 1.0 if node.link & GAPS_RIGHT else 0.0
    if node.link & ON_LEVELS:
        level = int(value)
        return 1.0 if forks.level_sets[int(node.threshold) + (level >> 3)] >> (level & 7) & 1 else 0.0
    return 1.0 if value > node.threshold else 0.0


@helper
def step_down(stack: Stack, top: int, left: int, weight: float, right: float) -> int:
    """Add the children that get any weight; return the new height of the stack."""
    stack.nodes[top], stack.weights[top] = left, weight * (1 - right)
    top += right < 1
    stack.nodes[top], stack.weights[top] = left + 1, weight * right
    return top + (right > 0)


def average_branches(
    forks: MarginalForest, cells: Floats, unknown: Bools, n_outputs: int, unit: float = 1.0
) -> tuple[Floats, Floats]:
    """Each row's prediction (rows, outputs), and the variance in `unit`s among a tree's leaves, on average.

    `cells` has NaN in every gap. A gap that is not `unknown` takes the forest's own route.
    """
    sums, variances = np.zeros((len(cells), n_outputs)), np.zeros(len(cells))
    rows = np.ascontiguousarray(cells), np.ascontiguousarray(unknown)
    _average(forks, *rows, unit, Stack.for_trees(forks), np.empty(n_outputs), sums, variances)
    n_trees = len(forks.starts) - 1
    return sums / n_trees * unit, np.maximum(variances / n_trees, 0)


@kernel
def _average(
    forks: MarginalForest,
    cells: Array,
    unknown: Array,
    unit: float,
    stack: Stack,
    mean: Array,
    sums: Array,
    out: Array,
) -> None:
    (n_rows, width), n_outputs, stride = cells.shape, len(mean), forks.values.shape[1]
    trees, waiting, own = flat(forks), flat(stack), flat(mean)
    for tree in range(len(trees.starts) - 1):
        for row in range(n_rows):
            values, lacking = after(flat(cells), row * width), after(flat(unknown), row * width)
            for output in range(n_outputs):
                own[output] = 0
            waiting.nodes[0], waiting.weights[0], top, squares = trees.starts[tree], 1.0, 1, 0.0
            while top:
                top -= 1
                at, weight = waiting.nodes[top], waiting.weights[top]
                jump, leaf = trees.nodes[at].link >> FLAG_BITS, trees.leaves[at]
                if jump:
                    right = share_going_right(trees, at, weight, values, lacking)
                    top = step_down(waiting, top, at + jump, weight, right)
                elif leaf < 0:
                    own[~leaf] += weight
                    squares += weight
                else:
                    for output in range(n_outputs):
                        value = trees.values[leaf * stride + output] / unit
                        own[output] += weight * value
                        squares += weight * value * value
            for output in range(n_outputs):
                sums[row, output] += own[output]
                squares -= own[output] * own[output]
            out[row] += squares
