"""What a split search is told about a node, and what it answers."""

from typing import NamedTuple

import numpy as np

from weald.core.arrays import Array
from weald.core.kernels import helper
from weald.core.simd import WIDTH, count_true, first_lanes, load, splat, store, sum_of, where

OVERRUN = 32  # loops read up to this many rows past the end of a node, and ignore them


class Node(NamedTuple):
    """A node's rows and totals.

    Each row adds an amount to one channel. For classes, a channel is one of the classes present in the
    node, and the amount is the row's weight. For a numeric target there is one channel, and the amount is
    the weight times the target's distance from the node's mean. Gini and squared error are then one formula.
    """

    start: int  # in the BootstrapSample; nodes are visited in rising order of this
    size: int
    rows: Array
    weights: Array
    targets: Array
    channels: Array  # of each row
    totals: Array  # of each channel
    n_channels: int
    weight: float
    mean: float
    squares: float  # weight times Gini impurity, or times variance
    is_numeric: bool
    min_rows: int  # on each side of a split
    min_weight: float


class Split(NamedTuple):
    gain: float  # the fall in weight times impurity; negative if there is no split
    order: int  # the candidate's place in the node's draw, which settles ties
    cut: int  # codes up to this go left; for a category, see `CategorySplitter.going_right`
    missing_left: bool


NO_SPLIT = Split(-1.0, 0, 0, False)


@helper
def beats(gain: float, order: int, best: Split) -> bool:
    return gain > best.gain or (gain == best.gain and order < best.order)


@helper
def amount_of(node: Node, i: int) -> float:
    return node.weights[i] * (node.targets[i] - node.mean if node.is_numeric else 1.0)  # type: ignore[no-any-return]


@helper
def total_classes(
    size: int, weights: Array, targets: Array, channels: Array, totals: Array, labels: Array
) -> tuple[int, float, float]:
    """Give each class that is present a channel; return their number, the node's weight and its squares."""
    i = n_channels = 0
    weight = purity = 0.0
    while i < size:
        label, sums = targets[i], splat(0.0)
        while i + WIDTH <= size and targets[i + WIDTH - 1] == label:
            sums += load(weights, i)
            store(channels, i, splat(np.int32(n_channels)))
            i += WIDTH
        same = (load(targets, i) == label) & first_lanes(size - i)
        sums += where(same, load(weights, i), 0.0)
        store(channels, i, splat(np.int32(n_channels)))
        i += count_true(same)
        total = sum_of(sums)
        totals[n_channels], labels[n_channels] = total, label
        n_channels, weight, purity = n_channels + 1, weight + total, purity + total * total
    if n_channels == 1:
        return 1, weight, 0.0
    return n_channels, weight, max(weight - purity / weight, 1e-16 * weight)


@helper
def total_numbers(size: int, weights: Array, targets: Array) -> tuple[float, float, float]:
    """Return the node's weight, mean and squares, which are 0 exactly when all its targets are equal."""
    origin = targets[0]  # near the mean, so that a large common offset costs no precision
    weight_sums = moments = square_sums = splat(0.0)
    for i in range(0, size, WIDTH):
        own, distance = where(first_lanes(size - i), load(weights, i), 0.0), load(targets, i) - origin
        weight_sums, moments = weight_sums + own, moments + own * distance
        square_sums += own * distance * distance
    weight, moment, squares = sum_of(weight_sums), sum_of(moments), sum_of(square_sums)
    return weight, origin + moment / weight, max(squares - moment * moment / weight, 1e-12 * squares)
