"""The buffers that the grower writes nodes into."""

from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array
from weald.core.kernels import helper, int64
from weald.trees.forest import FLAG_BITS, NODE, value_width
from weald.trees.growth.node import Node
from weald.trees.growth.random_numbers import random_share

N_NODES, N_VALUES, N_BYTES = range(3)  # the entries of `used`


class NodeBuffers(NamedTuple):
    """A Forest's arrays with room to spare, and what was seen at each node."""

    thresholds: Array  # the nodes, viewed as float64 ...
    words: Array  # ... and as uint32
    leaves: Array
    values: Array
    level_sets: Array
    used: Array
    sizes: Array
    weights: Array
    gains: Array
    saw_gaps: Array

    @classmethod
    def empty(cls, n_nodes: int, n_values: int, n_bytes: int, n_classes: int) -> Self:
        nodes = np.empty(n_nodes, NODE)
        return cls(
            nodes.view(np.float64),
            nodes.view(np.uint32),
            leaves=np.empty(n_nodes, np.int32),
            values=np.empty((n_values, value_width(n_classes))),
            level_sets=np.empty(n_bytes, np.uint8),
            used=np.zeros(3, np.int64),
            sizes=np.empty(n_nodes, np.int32),
            weights=np.empty(n_nodes),
            gains=np.empty(n_nodes),
            saw_gaps=np.empty(n_nodes, np.bool_),
        )


@helper
def add_nodes(draft: NodeBuffers, count: int) -> int:
    """Set aside `count` nodes; return the first."""
    draft.used[N_NODES] += count
    return int64(draft.used[N_NODES] - count)


@helper
def write_split(
    draft: NodeBuffers,
    at: int,
    node: Node,
    feature: int,
    threshold: float,
    flags: int,
    gain: float,
    saw_gaps: bool,
) -> None:
    """Make node `at` a split, whose children are the next two nodes."""
    draft.sizes[at], draft.weights[at], draft.gains[at], draft.saw_gaps[at] = (
        node.size,
        node.weight,
        gain,
        saw_gaps,
    )
    draft.thresholds[2 * at], draft.leaves[at] = threshold, 0
    draft.words[4 * at + 2], draft.words[4 * at + 3] = (
        feature,
        (add_nodes(draft, 2) - at) << FLAG_BITS | flags,
    )


@helper
def write_leaf(
    draft: NodeBuffers, at: int, node: Node, labels: Array, n_classes: int, scale: float, seed: int
) -> bool:
    """Make node `at` a leaf; return False if `values` is full."""
    draft.sizes[at], draft.weights[at], draft.gains[at], draft.saw_gaps[at] = (
        node.size,
        node.weight,
        0.0,
        False,
    )
    draft.thresholds[2 * at] = np.inf  # nothing exceeds this, so a row that has arrived stays
    draft.words[4 * at + 2] = draft.words[4 * at + 3] = 0
    if n_classes and node.n_channels == 1:
        draft.leaves[at] = ~labels[0]
        return True
    width = n_classes if n_classes else 2
    first = draft.used[N_VALUES] * width
    if first + width > len(draft.values):
        return False
    draft.leaves[at] = draft.used[N_VALUES]
    draft.used[N_VALUES] += 1
    for label in range(n_classes):
        draft.values[first + label] = 0.0
    if n_classes:
        for channel in range(node.n_channels):
            draft.values[first + labels[channel]] = node.totals[channel] / node.weight
    else:
        draft.values[first], draft.values[first + 1] = node.mean * scale, _draw_target(node, seed) * scale
    return True


@helper
def _draw_target(node: Node, seed: int) -> float:
    """One of the node's targets, chosen by weight. Across the trees, these give the quantiles."""
    i = 0
    if node.squares > 0:
        remaining = random_share(seed, -3) * node.weight - node.weights[0]
        while remaining > 0 and i + 1 < node.size:
            i += 1
            remaining -= node.weights[i]
    return node.targets[i]  # type: ignore[no-any-return]
