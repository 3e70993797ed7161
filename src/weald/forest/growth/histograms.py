"""The usual split search: byte codes, Gini or squared error, and eight candidates at a time.

Each candidate has a lane. The histogram is laid out as (plane, bin, lane), with a plane for each
channel, so one pass over the bins scores all eight. Its cells are 32-bit integers: the node's weight is
shared out as about a billion units, which keeps the sums exact and the vectors wide.

Most nodes have far fewer rows than there are bins. They first replace each code by its rank within the
node, so the pass takes one step for each row instead.
"""

from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array
from weald.core.kernels import helper, subroutine
from weald.core.lanes import (
    WIDTH,
    Lanes,
    bits_of,
    first_lanes,
    first_true,
    lane_of,
    load,
    load_square,
    max_of,
    splat,
    square,
    store,
    sum_of,
    to_floats,
    to_ints,
    where,
)
from weald.core.spans import after, prefetch
from weald.forest.binning import BinnedMatrix, DenseCodes
from weald.forest.edges import GAP
from weald.forest.growth.node import OVERRUN, Node, Split, beats

_UNITS = float(1 << 30)
_PLANE = 258 * WIDTH  # a little over 256 bins, so that planes do not compete for the same cache sets
_BY_ROW_SHARE = 8  # nodes with under this fraction of the rows read the codes by row


class Histograms(NamedTuple):
    """The codes, and one worker's scratch space."""

    codes: DenseCodes
    n_rows: int
    n_codes: Array
    has_gaps: Array
    spent_until: Array  # a feature cannot split any node that starts before this
    orders: Array  # for each lane, its candidate's place in the draw
    offsets: Array  # for each lane, where its feature's codes start
    block: Array  # (rows of the node, lanes) of codes
    ranks: Array  # the same, as ranks
    units: Array  # (layers, rows of the node)
    planes: Array  # the same, for the plane that those units go in
    cells: Array  # all 0 between searches
    running: Array  # (channels, lanes)
    shares: Array  # each channel's share of the node's weight

    @classmethod
    def empty(cls, binned: BinnedMatrix, n_classes: int, spent_until: Array) -> Self:
        assert isinstance(binned.codes, DenseCodes)
        n_rows, n_planes = binned.n_rows, max(n_classes, 2) + 1
        return cls(
            binned.codes,
            n_rows,
            binned.edges.n_codes,
            binned.edges.has_gaps,
            spent_until,
            orders=np.zeros(WIDTH, np.int64),
            offsets=np.zeros(WIDTH, np.int64),
            block=np.zeros((n_rows + WIDTH) * WIDTH, np.uint8),
            ranks=np.zeros((256 + WIDTH) * WIDTH, np.uint8),
            units=np.empty(3 * n_rows + WIDTH, np.int32),
            planes=np.empty(3 * n_rows + WIDTH, np.int32),
            cells=_aligned_zeros(n_planes * _PLANE),
            running=_aligned_zeros(n_planes * WIDTH),
            shares=np.empty(n_planes, np.float32),
        )


def _aligned_zeros(size: int) -> Array:
    padded = np.zeros(size + 16, np.int32)
    return padded[-padded.ctypes.data % 64 // 4 :][:size]


class _Scale(NamedTuple):
    """A node in the histogram's units."""

    n_layers: int  # of `units`: weights, then amounts for a numeric target, then ones if rows are counted
    n_planes: int  # not counting the plane of rows
    is_numeric: bool  # if so, the planes are the weights and the amounts
    total: int
    least: int  # on each side of a split
    size: int
    min_rows: int


@helper
def search_histograms(
    search: Histograms, node: Node, candidates: Array, first: int, last: int, best: Split
) -> Split:
    if node.size == 2 and node.min_weight == 0:
        return _separate_pair(search, node, candidates, first, last, best)
    scale = _share_out_units(search, node)
    to_gain = node.squares if node.is_numeric else node.weight * (2.0 if node.n_channels == 2 else 1.0)
    codes, row_step, feature_step = _layout(search, node)
    while first < last:
        n_lanes, n_bins, maybe_gaps = 0, 0, False
        while first < last and n_lanes < WIDTH:
            feature = candidates[first]
            search.orders[n_lanes], search.offsets[n_lanes] = first, feature * feature_step
            is_live = search.spent_until[feature] <= node.start
            n_bins = max(n_bins, search.n_codes[feature] * is_live)
            maybe_gaps |= search.has_gaps[feature] & is_live
            n_lanes, first = n_lanes + is_live, first + 1
        if n_lanes == 0:
            break
        _gather(codes, search.offsets, n_lanes, node.rows, node.size, row_step, search.block)

        can_split = 0
        for gaps_right in range(2):
            if gaps_right and not (maybe_gaps and _move_gaps_last(search.block, node.size, n_lanes, n_bins)):
                break
            by_rank = node.size * node.size < 6 * (scale.n_planes + 1) * (n_bins - node.size)
            if by_rank:
                _rank(search.block, node.size, search.ranks)
            bins = search.ranks if by_rank else search.block
            _fill(search.cells, bins, n_lanes, node.size, search.units, search.planes, scale.n_layers)
            scores, cuts = _scan(
                search.cells, node.size if by_rank else n_bins, scale, search.running, search.shares
            )
            can_split |= bits_of(scores >= 0)
            lane = first_true(scores == max_of(scores))
            gain = lane_of(scores, lane) * to_gain
            if gain >= 0 and beats(gain, search.orders[lane], best):
                cut = lane_of(cuts, lane)
                if by_rank:
                    cut = _code_at_rank(search.block, search.ranks, lane, cut)
                best = Split(gain, search.orders[lane], cut + gaps_right, not gaps_right)

        for lane in range(n_lanes):  # a feature that cannot split a node cannot split a part of it
            until = (node.start + node.size) * (~can_split >> lane & 1)
            search.spent_until[candidates[search.orders[lane]]] = until
    return best


@helper
def _separate_pair(
    search: Histograms, node: Node, candidates: Array, first: int, last: int, best: Split
) -> Split:
    """Any feature on which two rows differ splits them perfectly. A third of a regression's splits are these."""
    codes, row_step, feature_step = _layout(search, node)
    for order in range(first, last):
        column = after(codes, candidates[order] * feature_step)
        one, other = column[node.rows[0] * row_step], column[node.rows[1] * row_step]
        if one != other and search.spent_until[candidates[order]] <= node.start:
            return Split(node.squares, order, np.int64(min(one, other)), True)
    return best


@helper
def histogram_codes(search: Histograms, node: Node, feature: int, out: Array) -> None:
    codes, row_step, feature_step = _layout(search, node)
    column = after(codes, feature * feature_step)
    for i in range(node.size):
        out[i] = column[node.rows[i] * row_step]


@helper
def _layout(search: Histograms, node: Node) -> tuple[Array, int, int]:
    """The codes to read, and the steps in them from row to row and from feature to feature."""
    if len(search.codes.by_row) and node.size * _BY_ROW_SHARE < search.n_rows:
        return search.codes.by_row, len(search.n_codes), 1
    return search.codes.by_feature, 1, search.n_rows


@helper
def _share_out_units(search: Histograms, node: Node) -> _Scale:
    size, units, planes = node.size, search.units, search.planes
    per_weight, totals = _UNITS / node.weight, splat(np.int32(0))
    for i in range(0, size, WIDTH):
        whole = where(first_lanes(size - i), to_ints(load(node.weights, i) * per_weight) + 1, 0)
        store(units, i, whole)
        store(planes, i, load(node.channels, i) * _PLANE)
        totals += whole
    total, n_layers, n_planes = np.int64(sum_of(totals)), 1, node.n_channels
    for channel in range(n_planes):
        search.shares[channel] = node.totals[channel] / node.weight
    if node.is_numeric:
        per_amount, totals = per_weight * np.sqrt(node.weight / node.squares), splat(np.int32(0))
        for i in range(0, size, WIDTH):
            amounts = load(node.weights, i) * (load(node.targets, i) - node.mean)
            part = where(first_lanes(size - i), to_ints(amounts * per_amount), 0)
            store(units, size + i, part)
            store(planes, size + i, splat(np.int32(_PLANE)))
            totals += part
        search.shares[1], n_layers, n_planes = sum_of(totals) / total, 2, 2
    if node.min_rows > 1:
        for i in range(n_layers * size, (n_layers + 1) * size, WIDTH):
            store(units, i, splat(np.int32(1)))
            store(planes, i, splat(np.int32(n_planes * _PLANE)))
        n_layers += 1
    return _Scale(
        n_layers,
        n_planes,
        node.is_numeric,
        total,
        max(int(node.min_weight * per_weight), 1),
        size,
        node.min_rows,
    )


@subroutine
def _gather(
    codes: Array, offsets: Array, n_lanes: int, rows: Array, size: int, row_step: int, block: Array
) -> None:
    for i in range(size):
        row = after(codes, rows[i] * row_step)
        prefetch(codes, rows[i + OVERRUN] * row_step + offsets[0])
        for lane in range(WIDTH):  # a fixed count with a way out, so that it is unrolled
            if lane == n_lanes:
                break
            block[i * WIDTH + lane] = row[offsets[lane]]


@subroutine
def _move_gaps_last(block: Array, size: int, n_lanes: int, n_bins: int) -> bool:
    """Move every code down by one, and gaps to the last bin; return whether there were any."""
    n_gaps = 0
    for i in range(size):
        for lane in range(n_lanes):
            code = block[i * WIDTH + lane]
            n_gaps += code == GAP
            block[i * WIDTH + lane] = n_bins - 1 if code == GAP else code - 1
    return n_gaps > 0


@subroutine
def _rank(block: Array, size: int, ranks: Array) -> None:
    """Count, for each cell, the smaller codes in its lane."""
    for first in range(0, size * WIDTH, WIDTH * WIDTH):
        codes, smaller = load_square(block, first), square(splat(np.uint8(0)))
        for i in range(size):
            smaller = where(square(load(block, i * WIDTH)) < codes, smaller + 1, smaller)
        store(ranks, first, smaller)


@helper
def _code_at_rank(block: Array, ranks: Array, lane: int, rank: int) -> int:
    while ranks[lane] != rank:
        lane += WIDTH
    return block[lane]  # type: ignore[no-any-return]


@subroutine
def _fill(
    cells: Array, bins: Array, n_lanes: int, size: int, units: Array, planes: Array, n_layers: int
) -> None:
    for layer in range(n_layers):
        for i in range(size):
            plane, amount = after(cells, planes[layer * size + i]), units[layer * size + i]
            for lane in range(WIDTH):
                if lane == n_lanes:
                    break
                plane[bins[i * WIDTH + lane] * WIDTH + lane] += amount


@subroutine
def _scan(cells: Array, n_bins: int, scale: _Scale, running: Array, shares: Array) -> tuple[Lanes, Lanes]:
    """Each lane's best score (-1 if it has no split) and the bin to cut after. Empties the histogram.

    A channel's excess is how much more of it lies on the left than its share. The gain is proportional
    to the squared excesses, over the product of the two sides' weights.
    """
    zero, share = splat(np.int32(0)), shares[1]
    sums = second = n_left = cuts = code = zero
    scores, total, second_weighs = (
        splat(np.float32(-1)),
        zero + scale.total,
        zero - (not scale.is_numeric) * 1,
    )
    if scale.n_planes > 2:
        for plane in range(scale.n_planes):
            store(running, plane * WIDTH, zero)
    for cell in range(0, n_bins * WIDTH, WIDTH):
        if scale.n_planes == 2:  # one excess tells all, and the sums stay in registers
            sums, second = sums + _take(cells, cell), second + _take(cells, _PLANE + cell)
            left = sums + (second & second_weighs)
            excess = to_floats(second) - to_floats(left) * share
            spread = excess * excess
        else:
            left, spread = _advance_classes(after(cells, cell), scale.n_planes, running, shares)
        right = total - left
        score = spread / (to_floats(left) * to_floats(right))
        lighter = where(left < right, left, right)
        if scale.min_rows > 1:
            n_left += _take(cells, scale.n_planes * _PLANE + cell)
            lighter = where((n_left >= scale.min_rows) & (n_left <= scale.size - scale.min_rows), lighter, 0)
        better = (score > scores) & (lighter >= scale.least)
        scores, cuts, code = where(better, score, scores), where(better, code, cuts), code + 1
    return scores, cuts


@helper
def _advance_classes(cells: Array, n_planes: int, running: Array, shares: Array) -> tuple[Lanes, Lanes]:
    """Move one bin to the left side; return that side's weight and its squared excesses."""
    left, spread = splat(np.int32(0)), splat(np.float32(0))
    for plane in range(n_planes):
        so_far = load(running, plane * WIDTH) + _take(cells, plane * _PLANE)
        store(running, plane * WIDTH, so_far)
        left += so_far
    for plane in range(n_planes):
        excess = to_floats(load(running, plane * WIDTH)) - to_floats(left) * shares[plane]
        spread += excess * excess
    return left, spread


@helper
def _take(cells: Array, cell: int) -> Lanes:
    taken = load(cells, cell)
    store(cells, cell, splat(np.int32(0)))
    return taken
