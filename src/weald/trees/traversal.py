"""Walking rows down trees.

Hundreds of walks advance together, one level at a time and with no branch, so that their loads overlap.
A walk stays at its leaf, and every few levels those that have arrived are dropped from the list.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from weald.core.arrays import Array, Ints
from weald.core.kernels import helper, kernel, subroutine
from weald.core.matrix import FeatureMatrix, InfiniteValueError
from weald.core.spans import after, flat
from weald.trees.forest import Forest
from weald.trees.nodes import FLAG_BITS, MISSING_RIGHT, ON_LEVELS

_WALKS = 512
_LEVELS_AT_A_TIME = 4
_TILE_CELLS = 1 << 17


class _Trees(NamedTuple):
    thresholds: Array  # the nodes, viewed as float64 ...
    words: Array  # ... and as uint32
    level_sets: Array
    levels: Array


class _Walks(NamedTuple):
    """For each walk under way: its node, where its row's values start, and where its answer goes."""

    nodes: Array
    offsets: Array
    slots: Array


class Walker(NamedTuple):
    """Some rows, laid out for walking. Make one with `over`."""

    values: Any  # a CSR array, or the cells in row order
    has_missing: bool

    @classmethod
    def over(cls, matrix: FeatureMatrix) -> Self:
        cells = _read_only(matrix.values.data if matrix.is_sparse else matrix.values)
        return cls(matrix.values if matrix.is_sparse else cells, _has_missing(cells, matrix))

    def find_leaves(self, forest: Forest, trees: range, rows: Ints) -> Ints:
        """(trees, rows): the node that each row ends at, counted from the start of the forest."""
        model = forest.nodes.view(np.float64), forest.nodes.view(np.uint32), forest.level_sets, forest.levels
        roots, found = forest.starts[trees.start : trees.stop], np.empty((len(trees), len(rows)), np.int64)
        is_plain = not (self.has_missing or forest.has_categories)  # a comparison then settles every step
        scratch = np.empty(3 * _WALKS, np.int64)
        if isinstance(self.values, np.ndarray):
            _walk_dense(*model, roots, rows, self.values, is_plain, scratch, found)
        else:
            tile = np.zeros((min(max(_TILE_CELLS // forest.n_features, 1), _WALKS), forest.n_features))
            stored = tuple(map(_read_only, (self.values.indptr, self.values.indices, self.values.data)))
            _walk_sparse(_Trees(*model), roots, rows, stored, tile, is_plain, scratch, found)
        return found


def _read_only(array: Array) -> Array:
    """Flat, and always read-only, since Numba would compile a kernel again for the other kind."""
    cells = array.ravel().view()
    cells.flags.writeable = False
    return cells


def _has_missing(cells: Array, matrix: FeatureMatrix) -> bool:
    n_missing, n_infinite = _count_unusual(cells)
    if n_infinite:
        values = matrix.values
        where = values.indices[np.isinf(values.data)] if matrix.is_sparse else np.nonzero(np.isinf(values))[1]
        raise InfiniteValueError(int(where[0]))
    return n_missing


@kernel
def _count_unusual(cells: Array) -> tuple[bool, bool]:
    values, missing, infinities = flat(cells), False, False
    for i in range(len(values)):
        missing |= values[i] != values[i]
        infinities |= abs(values[i]) == np.inf
    return missing, infinities


@kernel
def _walk_dense(
    thresholds: Array,  # loose arrays, as Numba takes longer to recognise a bundle than to walk one row
    words: Array,
    level_sets: Array,
    levels: Array,
    roots: Array,
    rows: Array,
    cells: Array,
    is_plain: bool,
    scratch: Array,
    found: Array,
) -> None:
    trees = _Trees(flat(thresholds), flat(words), flat(level_sets), flat(levels))
    walks, chosen, width, n_walks = _walks_in(flat(scratch)), flat(rows), len(levels), 0
    for tree in range(len(roots)):
        for i in range(len(chosen)):
            walks.nodes[n_walks], walks.offsets[n_walks] = roots[tree], chosen[i] * width
            walks.slots[n_walks] = tree * len(chosen) + i
            n_walks += 1
            if n_walks == _WALKS or (tree + 1 == len(roots) and i + 1 == len(chosen)):
                _walk_to_leaves(trees, flat(cells), is_plain, walks, n_walks, flat(found))
                n_walks = 0


@kernel
def _walk_sparse(
    trees: _Trees,
    roots: Array,
    rows: Array,
    stored: tuple[Array, ...],
    tile: Array,
    is_plain: bool,
    scratch: Array,
    found: Array,
) -> None:
    """Spread a few rows at a time over `tile`, walk them, and wipe them off again."""
    starts, features, values = stored
    walks, cells, (height, width) = _walks_in(flat(scratch)), flat(tile), tile.shape
    for first in range(0, len(rows), height):
        last, n_walks = min(first + height, len(rows)), 0
        for i in range(first, last):
            for entry in range(starts[rows[i]], starts[rows[i] + 1]):
                cells[(i - first) * width + features[entry]] += values[entry]
        for tree in range(len(roots)):
            for i in range(first, last):
                walks.nodes[n_walks], walks.offsets[n_walks] = roots[tree], (i - first) * width
                walks.slots[n_walks] = tree * len(rows) + i
                n_walks += 1
                if n_walks == _WALKS or (tree + 1 == len(roots) and i + 1 == last):
                    _walk_to_leaves(flat(trees), cells, is_plain, walks, n_walks, flat(found))
                    n_walks = 0
        for i in range(first, last):
            for entry in range(starts[rows[i]], starts[rows[i] + 1]):
                cells[(i - first) * width + features[entry]] = 0.0


@helper
def _walks_in(scratch: Array) -> _Walks:
    return _Walks(scratch, after(scratch, _WALKS), after(scratch, 2 * _WALKS))


@subroutine
def _walk_to_leaves(
    trees: _Trees, cells: Array, is_plain: bool, walks: _Walks, n_walks: int, found: Array
) -> None:
    while n_walks:
        for _ in range(_LEVELS_AT_A_TIME):
            for k in range(n_walks):
                at = walks.nodes[k]
                words, threshold = after(trees.words, 4 * at), trees.thresholds[2 * at]
                feature, link = words[2], words[3]
                value = cells[walks.offsets[k] + feature]
                right = value > threshold if is_plain else _goes_right(trees, value, threshold, feature, link)
                walks.nodes[k] = at + (link >> FLAG_BITS) + right
        n_moving = 0
        for k in range(n_walks):
            at, offset, slot = walks.nodes[k], walks.offsets[k], walks.slots[k]
            found[slot] = at
            walks.nodes[n_moving], walks.offsets[n_moving], walks.slots[n_moving] = at, offset, slot
            n_moving += trees.words[4 * at + 3] != 0
        n_walks = n_moving


@helper
def _goes_right(trees: _Trees, value: float, threshold: float, feature: int, link: int) -> bool:
    if link & ON_LEVELS:
        if 0 <= value < trees.levels[feature]:
            level = int(value)
            return trees.level_sets[int(threshold) + (level >> 3)] >> (level & 7) & 1 != 0  # type: ignore[no-any-return]
        return link & MISSING_RIGHT != 0
    return (value > threshold) | ((value != value) & (link & MISSING_RIGHT != 0))
