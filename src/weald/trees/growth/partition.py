"""Partitioning a node's rows by their codes, and turning the cut back into a threshold.

A row carries 20 bytes, so that one compiled grower serves every task.
"""

import numpy as np

from weald.core.arrays import Array
from weald.core.kernels import choose, helper, int64, subroutine
from weald.core.simd import (
    WIDTH,
    bits_of,
    count_true,
    first_lanes,
    load,
    max_of,
    permute,
    splat,
    store,
    where,
)
from weald.core.spans import as_words, flat
from weald.trees.bin_edges import MISSING, Edges
from weald.trees.growth.bootstrap import BootstrapSample
from weald.trees.growth.node import Node

ABOVE_ALL = (1 << 31) - 1  # codes
_HALF = WIDTH // 2


def _orders(n_items: int) -> Array:
    """For each set of items that go left: their words in order, then those of the others in reverse."""
    words, orders = np.arange(WIDTH, dtype=np.int32).reshape(n_items, -1), []
    for bits in range(1 << n_items):
        left = (bits >> np.arange(n_items)) & 1 == 1
        orders += [words[left], words[~left][::-1]]
    return np.concatenate(orders)


_ORDERS_OF_EIGHT, _ORDERS_OF_FOUR = _orders(WIDTH), _orders(_HALF)


@helper
def partition(node: Node, codes: Array, cut: int, missing_left: bool, destination: BootstrapSample) -> int:
    """Move the left rows to the front and the others to the back, with no branch; count the left ones."""
    source = BootstrapSample(node.rows, node.weights, node.targets)
    return _partition(source, destination, node.size, codes, MISSING if missing_left else MISSING + 1, cut)


@subroutine
def _partition(
    source: BootstrapSample, destination: BootstrapSample, size: int, codes: Array, lowest: int, cut: int
) -> int:
    done = n_left = 0
    while done + 2 * WIDTH <= size:  # each vector is written whole at both ends, so they must stay apart
        left, back = (load(codes, done) >= lowest) & (load(codes, done) <= cut), size - done + n_left
        rows = permute(load(source.rows, done), load(flat(_ORDERS_OF_EIGHT), WIDTH * bits_of(left)))
        store(destination.rows, n_left, rows)
        store(destination.rows, back - WIDTH, rows)
        _move_four(source, destination, done, bits_of(left) & 15, n_left, back)
        n_early = count_true(left & first_lanes(_HALF))
        front, back = n_left + n_early, back - _HALF + n_early
        _move_four(source, destination, done + _HALF, bits_of(left) >> _HALF, front, back)
        done, n_left = done + WIDTH, n_left + count_true(left)
    for i in range(done, size):
        goes_left = np.uint32(codes[i] - lowest) <= np.uint32(cut - lowest)
        place = choose(goes_left, n_left, size - 1 - i + n_left)
        destination.rows[place] = source.rows[i]
        destination.weights[place] = source.weights[i]
        destination.targets[place] = source.targets[i]
        n_left += int64(goes_left)
    return n_left


@helper
def _move_four(
    source: BootstrapSample, destination: BootstrapSample, first: int, left_bits: int, front: int, back: int
) -> None:
    """Weights and targets take two words each, so a vector holds four."""
    order = load(flat(_ORDERS_OF_FOUR), WIDTH * left_bits)
    for old, new in ((source.weights, destination.weights), (source.targets, destination.targets)):
        moved = permute(load(as_words(old), 2 * first), order)
        store(as_words(new), 2 * front, moved)
        store(as_words(new), 2 * back - WIDTH, moved)


@helper
def neighbours(codes: Array, size: int, cut: int) -> tuple[int, int, bool]:
    """The nearest codes on each side of the cut, and whether there are missing values."""
    below = minus_above = splat(np.int32(-ABOVE_ALL))
    missing = 0
    for i in range(0, size, WIDTH):
        own = where(first_lanes(size - i), load(codes, i), codes[0])
        below = where((own <= cut) & (own > below), own, below)
        minus_above = where((own > cut) & (own * -1 > minus_above), own * -1, minus_above)
        missing |= bits_of(own == MISSING)
    return int64(max_of(below)), -int64(max_of(minus_above)), missing != 0


@helper
def midway(edges: Edges, feature: int, below: int, above: int) -> float:
    """Midway between two bins, or the lower value itself where no float lies between them."""
    if above == ABOVE_ALL:
        return np.inf
    low: float = edges.highs[edges.starts[feature] + below]
    high: float = edges.lows[edges.starts[feature] + above]
    middle = low / 2 + high / 2  # their sum could overflow
    return middle if low <= middle < high else low
