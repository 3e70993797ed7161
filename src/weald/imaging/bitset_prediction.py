"""The sums of a forest's leaves for 512 pixels at a time, with each pixel as one bit.

Walking costs a chain of loads for every pixel in every tree. But a pixel model has few features with few
thresholds, so one table can hold, for each threshold, the set of pixels above it. Number a tree's leaves from
left to right. Each split then divides two neighbouring leaves, and the pixels that end to the right of that
border are those beyond its subtree, and those that reach its subtree and are above its threshold: one AND and
one OR for all 512. Crossing a border flips one bit of the Gray code of the leaf's number, so one XOR more
records it. No branch depends on a pixel, and the sums are those of `trees.prediction`, to the bit.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from weald.core.arrays import Array, Floats
from weald.core.kernels import helper, kernel, primitive
from weald.core.simd import WIDTH, load, splat, store, where
from weald.core.spans import after, as_words, flat, prefetch
from weald.imaging.bitset_forest import CODES, MOST_DEPTH, PIXELS, BitsetForest

_HALVES, _BITS = 2 * WIDTH, 32  # a set is WIDTH words of 64 bits; pixel p is bit p // 16 of half p % 16


class _BitBuffers(NamedTuple):
    above: Array  # a set for each feature and code
    borders: Array  # every pixel, none, and then a set for each depth
    planes: Array  # a set for each bit of the leaf's number
    numbers: Array  # for each pixel
    sums: Array  # (classes, PIXELS)


def leaf_totals(bitsets: BitsetForest, features: Array) -> Floats:
    """(pixels, classes): the sum of each pixel's leaves, from (features, pixels) of float32 with no NaN."""
    n_classes, sets = bitsets.values.shape[1], (_sets(bitsets.cuts.size), _sets(MOST_DEPTH + 2), _sets(_BITS))
    buffers = _BitBuffers(*sets, np.zeros(PIXELS, np.int32), np.zeros(n_classes * PIXELS))
    buffers.borders[:WIDTH] = -1
    result = np.empty((features.shape[1], n_classes))
    _sum_leaves(bitsets, np.ascontiguousarray(features), buffers, result)
    return result


def _sets(count: int) -> Array:
    """Aligned, so that a set is one line of the cache and not parts of two."""
    spare = np.zeros((count + 1) * WIDTH, np.int64)
    start = -spare.ctypes.data // spare.itemsize % WIDTH
    return spare[start : start + count * WIDTH]


def _bitwise(instruction: str) -> Callable[..., Any]:
    def define(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return (left(left, right), generate) if left == right else None

    return primitive(define)


_or, _xor = _bitwise("or_"), _bitwise("xor")


@kernel
def _sum_leaves(bitsets: BitsetForest, features: Array, scratch: _BitBuffers, result: Array) -> None:
    trees, buffers, cells, out = flat(bitsets), flat(scratch), flat(features), flat(result)
    (n_pixels, n_classes), n_trees = result.shape, len(bitsets.starts) - 1
    for first in range(0, n_pixels, PIXELS):
        count = min(PIXELS, n_pixels - first)
        for feature in range(len(features)):
            cuts, above = after(trees.cuts, feature * CODES), after(buffers.above, feature * CODES * WIDTH)
            _sort_into_sets(after(cells, feature * n_pixels + first), count, cuts, buffers.numbers, above)
        for i in range(len(buffers.sums)):
            buffers.sums[i] = 0.0
        for tree in range(n_trees):
            leaves = after(trees.values, (trees.starts[tree] + tree) * n_classes)
            _apply_splits(trees, tree, buffers, leaves, n_classes)
            _read_numbers(buffers, trees.bits[tree])
            _add_leaves(leaves, n_classes, buffers)
        for pixel in range(count):
            for k in range(n_classes):
                out[(first + pixel) * n_classes + k] = buffers.sums[k * PIXELS + pixel]


@helper
def _sort_into_sets(values: Array, count: int, cuts: Array, codes: Array, above: Array) -> None:
    """Set `c` of `above` becomes the pixels that exceed at least `c` of the cuts."""
    for pixel in range(count):
        codes[pixel] = 0
    step = CODES // 2
    while step:  # a binary search, with the pixels side by side
        for pixel in range(count):
            codes[pixel] += step * (values[pixel] > cuts[codes[pixel] + step - 1])
        step //= 2
    halves, pixels = as_words(above), splat(0)
    for code in range(CODES):
        store(above, code * WIDTH, pixels)
    for pixel in range(count):
        halves[codes[pixel] * _HALVES + pixel % _HALVES] |= 1 << (pixel // _HALVES)
    for code in range(CODES - 1, 0, -1):
        pixels = _or(pixels, load(above, code * WIDTH))
        store(above, code * WIDTH, pixels)


@helper
def _apply_splits(
    trees: BitsetForest, tree: int, buffers: _BitBuffers, leaves: Array, n_classes: int
) -> None:
    """Leave in `buffers.planes` the Gray code of each pixel's leaf, and the `leaves` in the cache."""
    for bit in range(trees.bits[tree]):
        store(buffers.planes, bit * WIDTH, splat(0))
    first = trees.starts[tree]
    for split in range(first, trees.starts[tree + 1]):
        slots = after(trees.slots, 4 * split)
        reached, beyond, own, plane = slots[0], slots[1], slots[2], slots[3]
        prefetch(leaves, (split - first) * n_classes)
        above = load(buffers.above, trees.tests[split])
        right = _or(load(buffers.borders, beyond), load(buffers.borders, reached) & above)
        store(buffers.borders, own, right)
        store(buffers.planes, plane, _xor(load(buffers.planes, plane), right))


@helper
def _add_leaves(leaves: Array, n_classes: int, buffers: _BitBuffers) -> None:
    """Two classes at a time, which share the work of finding the leaf."""
    for k in range(0, n_classes - 1, 2):
        values, sums = after(leaves, k), after(buffers.sums, k * PIXELS)
        for pixel in range(PIXELS):
            leaf = buffers.numbers[pixel] * n_classes
            sums[pixel] += values[leaf]
            sums[PIXELS + pixel] += values[leaf + 1]
    if n_classes % 2:
        values, sums = after(leaves, n_classes - 1), after(buffers.sums, (n_classes - 1) * PIXELS)
        for pixel in range(PIXELS):
            sums[pixel] += values[buffers.numbers[pixel] * n_classes]


@helper
def _read_numbers(buffers: _BitBuffers, n_bits: int) -> None:
    binary = splat(0)
    for bit in range(n_bits - 1, -1, -1):  # from the Gray code
        binary = _xor(binary, load(buffers.planes, bit * WIDTH))
        store(buffers.planes, bit * WIDTH, binary)
    halves, one = as_words(buffers.planes), splat(np.int32(1))
    for place in range(_BITS):
        mask = splat(np.int32(1 << place))
        first = second = splat(np.int32(0))
        for bit in range(n_bits - 1, -1, -1):
            first = first + first + where(load(halves, bit * _HALVES) & mask == mask, one, 0)
            second = second + second + where(load(halves, bit * _HALVES + WIDTH) & mask == mask, one, 0)
        store(buffers.numbers, place * _HALVES, first)
        store(buffers.numbers, place * _HALVES + WIDTH, second)
