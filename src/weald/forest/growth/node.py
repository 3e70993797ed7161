"""What a split search is told about a node, and what it answers."""

from typing import NamedTuple

from weald.core.arrays import Array
from weald.core.kernels import helper, subroutine


class Node(NamedTuple):
    """A node's rows and totals.

    Each row adds an amount to one channel. For classes, a channel is one of the classes present in the
    node, and the amount is the row's weight. For a numeric target there is one channel, and the amount is
    the weight times the target's distance from the node's mean. Gini and squared error are then one formula.
    """

    start: int  # in the Sample; nodes are visited in rising order of this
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
    cut: int  # codes up to this go left
    gaps_left: bool


NO_SPLIT = Split(-1.0, 0, 0, False)


@helper
def beats(gain: float, order: int, best: Split) -> bool:
    return gain > best.gain or (gain == best.gain and order < best.order)


@helper
def amount_of(node: Node, i: int) -> float:
    return node.weights[i] * (node.targets[i] - node.mean if node.is_numeric else 1.0)  # type: ignore[no-any-return]


@subroutine
def total_classes(
    size: int, weights: Array, targets: Array, channels: Array, totals: Array, labels: Array
) -> tuple[int, float, float]:
    """Give each class that is present a channel; return their number, the node's weight and its squares."""
    i = n_channels = 0
    weight = purity = 0.0
    while i < size:
        label, total = targets[i], 0.0
        while i < size and targets[i] == label:
            total += weights[i]
            channels[i] = n_channels
            i += 1
        totals[n_channels], labels[n_channels] = total, label
        n_channels, weight, purity = n_channels + 1, weight + total, purity + total * total
    return n_channels, weight, max(weight - purity / weight, 1e-16 * weight * (n_channels - 1))


@subroutine
def total_numbers(size: int, weights: Array, targets: Array) -> tuple[float, float, float]:
    """Return the node's weight, mean and squares, which are 0 exactly when all its targets are equal."""
    origin = targets[0]  # near the mean, so that a large common offset costs no precision
    weight = moment = squares = 0.0
    for i in range(size):
        distance = targets[i] - origin
        weight += weights[i]
        moment += weights[i] * distance
        squares += weights[i] * distance * distance
    return weight, origin + moment / weight, max(squares - moment * moment / weight, 1e-12 * squares)
