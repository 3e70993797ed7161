"""The buffers that the grower writes nodes into."""

from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array
from weald.core.kernels import helper, int64
from weald.trees.growth.node import Node
from weald.trees.growth.random_numbers import random_share
from weald.trees.nodes import FLAG_BITS, NODE, value_width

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
    saw_missing: Array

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
            saw_missing=np.empty(n_nodes, np.bool_),
        )


@helper
def add_nodes(buffers: NodeBuffers, count: int) -> int:
    """Set aside `count` nodes; return the first."""
    buffers.used[N_NODES] += count
    return int64(buffers.used[N_NODES] - count)


@helper
def write_split(
    buffers: NodeBuffers,
    at: int,
    node: Node,
    feature: int,
    threshold: float,
    flags: int,
    gain: float,
    saw_missing: bool,
) -> None:
    """Make node `at` a split, whose children are the next two nodes."""
    buffers.sizes[at], buffers.weights[at], buffers.gains[at], buffers.saw_missing[at] = (
        node.size,
        node.weight,
        gain,
        saw_missing,
    )
    buffers.thresholds[2 * at], buffers.leaves[at] = threshold, 0
    buffers.words[4 * at + 2], buffers.words[4 * at + 3] = (
        feature,
        (add_nodes(buffers, 2) - at) << FLAG_BITS | flags,
    )


@helper
def write_leaf(
    buffers: NodeBuffers, at: int, node: Node, labels: Array, n_classes: int, scale: float, seed: int
) -> bool:
    """Make node `at` a leaf; return False if `values` is full."""
    buffers.sizes[at], buffers.weights[at], buffers.gains[at], buffers.saw_missing[at] = (
        node.size,
        node.weight,
        0.0,
        False,
    )
    buffers.thresholds[2 * at] = np.inf  # nothing exceeds this, so a row that has arrived stays
    buffers.words[4 * at + 2] = buffers.words[4 * at + 3] = 0
    if n_classes and node.n_channels == 1:
        buffers.leaves[at] = ~labels[0]
        return True
    width = n_classes if n_classes else 2
    first = buffers.used[N_VALUES] * width
    if first + width > len(buffers.values):
        return False
    buffers.leaves[at] = buffers.used[N_VALUES]
    buffers.used[N_VALUES] += 1
    for label in range(n_classes):
        buffers.values[first + label] = 0.0
    if n_classes:
        for channel in range(node.n_channels):
            buffers.values[first + labels[channel]] = node.totals[channel] / node.weight
    else:
        buffers.values[first], buffers.values[first + 1] = node.mean * scale, _draw_target(node, seed) * scale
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
