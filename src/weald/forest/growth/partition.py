"""Parting a node's rows by their codes, and turning the cut back into a threshold."""

import numpy as np

from weald.core.arrays import Array
from weald.core.kernels import choose, helper, int64
from weald.core.lanes import WIDTH, bits_of, first_lanes, load, max_of, splat, where
from weald.forest.edges import GAP, Edges
from weald.forest.growth.node import Node
from weald.forest.growth.sampling import Sample

ABOVE_ALL = (1 << 31) - 1  # codes


@helper
def partition(node: Node, codes: Array, cut: int, gaps_left: bool, destination: Sample) -> int:
    """Move the left rows to the front and the others to the back, with no branch; count the left ones."""
    lowest_left, n_left = GAP if gaps_left else GAP + 1, 0
    for i in range(node.size):
        goes_left = np.uint32(codes[i] - lowest_left) <= np.uint32(cut - lowest_left)
        place = choose(goes_left, n_left, node.size - 1 - i + n_left)
        destination.rows[place] = node.rows[i]
        destination.weights[place] = node.weights[i]
        destination.targets[place] = node.targets[i]
        n_left += int64(goes_left)
    return n_left


@helper
def neighbours(codes: Array, size: int, cut: int) -> tuple[int, int, bool]:
    """The nearest codes on each side of the cut, and whether there are gaps."""
    below = minus_above = splat(np.int32(-ABOVE_ALL))
    gaps = 0
    for i in range(0, size, WIDTH):
        own = where(first_lanes(size - i), load(codes, i), codes[0])
        below = where((own <= cut) & (own > below), own, below)
        minus_above = where((own > cut) & (own * -1 > minus_above), own * -1, minus_above)
        gaps |= bits_of(own == GAP)
    return int64(max_of(below)), -int64(max_of(minus_above)), gaps != 0


@helper
def midway(edges: Edges, feature: int, below: int, above: int) -> float:
    """Midway between two bins, or the lower value itself where no float lies between them."""
    if above == ABOVE_ALL:
        return np.inf
    low: float = edges.highs[edges.starts[feature] + below]
    high: float = edges.lows[edges.starts[feature] + above]
    middle = low / 2 + high / 2  # their sum could overflow
    return middle if low <= middle < high else low
