"""The one loop that grows every tree, depth first.

A node's candidates depend only on its own seed, which derives from its parent's. So a branch comes out
the same whether it is grown with the rest of its tree or as a task of its own.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from weald.core.arrays import Array
from weald.core.kernels import by_type, choose, helper, kernel, subroutine
from weald.core.lanes import WIDTH, bits_of, first_lanes, load, max_of, splat, where
from weald.core.spans import after, flat
from weald.forest.edges import GAP, Edges
from weald.forest.growth.categories import Categories, search_levels, write_level_set
from weald.forest.growth.draft import N_BYTES, N_NODES, Draft, write_leaf, write_split
from weald.forest.growth.histograms import Histograms, histogram_codes, search_histograms
from weald.forest.growth.node import NO_SPLIT, Node, Split, total_classes, total_numbers
from weald.forest.growth.sampling import Sample
from weald.forest.growth.sparse import SparseSweeps, search_sparse, sparse_codes
from weald.forest.growth.streams import random_below, random_bits
from weald.forest.growth.sweeps import DenseSweeps, dense_codes, search_dense
from weald.forest.model import GAPS_RIGHT, ON_LEVELS

_ABOVE_ALL = (1 << 31) - 1  # codes


class Rules(NamedTuple):
    n_classes: int
    target_scale: float
    n_candidates: int
    shuffle: bool
    max_depth: int
    min_rows_to_split: int
    min_rows_in_leaf: int
    min_weight_share: float
    min_gain: float
    first_candidate: int  # a worker that shares a node with others searches only this ...
    last_candidate: int  # ... stretch of its candidates


class Scratch(NamedTuple):
    stack: Array  # start, end, depth, node and seed of each node that is waiting
    undrawn: Array  # range(features) between nodes
    candidates: Array
    channels: Array
    totals: Array
    labels: Array  # the class of each channel
    codes: Array  # of the chosen feature, for each row of the node

    @classmethod
    def empty(cls, n_rows: int, n_features: int, n_classes: int) -> Self:
        return cls(
            stack=np.empty(5 * (n_rows + 1), np.int64),
            undrawn=np.arange(n_features, dtype=np.int32),
            candidates=np.empty(n_features, np.int32),
            channels=np.zeros(n_rows + WIDTH, np.int32),
            totals=np.zeros(max(n_classes, 1)),
            labels=np.zeros(max(n_classes, 1), np.int32),
            codes=np.zeros(n_rows + WIDTH, np.int32),
        )


class Columns(NamedTuple):
    numbers: Histograms | DenseSweeps | SparseSweeps
    categories: Categories | None
    edges: Edges
    levels: Array


def _search_nothing(search: None, node: Node, candidates: Array, first: int, last: int, best: Split) -> Split:
    return best


def _write_nothing(search: None, node: Node, feature: int, split: Split, bits: Array, out: Array) -> Split:
    return split


_search = by_type(
    {
        Histograms: search_histograms,
        DenseSweeps: search_dense,
        SparseSweeps: search_sparse,
        Categories: search_levels,
        type(None): _search_nothing,
    }
)
_gather_codes = by_type({Histograms: histogram_codes, DenseSweeps: dense_codes, SparseSweeps: sparse_codes})
_write_level_set = by_type({Categories: write_level_set, type(None): _write_nothing})


@kernel
def grow(
    rules: Rules,
    roots: Array,
    starts: Array,
    sample: Sample,
    columns: Columns,
    scratch: Scratch,
    draft: Draft,
    stop: Array,
) -> bool:
    """Grow a tree from each of `roots`, noting in `starts` where its nodes begin.

    Returns False if the draft ran out of room, or if another thread set `stop[0]`.
    """
    sample, columns, scratch, draft = flat(sample), flat(columns), flat(scratch), flat(draft)
    half, stack = len(sample.rows) >> 1, scratch.stack
    for tree in range(len(roots)):
        root = roots[tree]
        starts[tree] = draft.used[N_NODES]
        draft.used[N_NODES] += 1
        top = _push(stack, 0, root.start, root.end, root.depth, starts[tree], root.seed)
        while top:
            top -= 5
            start, end, depth, at, seed = (
                stack[top],
                stack[top + 1],
                stack[top + 2],
                stack[top + 3],
                stack[top + 4],
            )
            side = half * ((depth - root.depth) & 1)
            node = _load_node(
                rules, _from(sample, side + start), scratch, start, end - start, root.tree_weight
            )
            draft.sizes[at], draft.weights[at] = node.size, node.weight
            draft.gains[at], draft.saw_gaps[at] = 0.0, False

            split, n_drawn = NO_SPLIT, 0
            may_split = node.squares > 0 and depth < rules.max_depth and node.size >= rules.min_rows_to_split
            while may_split and split.gain < 0 and n_drawn < len(columns.levels) and not stop[0]:
                # Past the first round, none of the candidates so far could split the node.
                first, last = n_drawn + rules.first_candidate, n_drawn + rules.last_candidate
                n_drawn = _draw_candidates(scratch.undrawn, scratch.candidates, n_drawn, rules, seed)
                split = _search(columns.numbers, node, scratch.candidates, first, min(last, n_drawn), split)
                split = _search(
                    columns.categories, node, scratch.candidates, first, min(last, n_drawn), split
                )
                may_split = last - first == rules.n_candidates
            for k in range(n_drawn):
                scratch.undrawn[scratch.candidates[k]] = scratch.candidates[k]

            if split.gain < rules.min_gain * root.tree_weight:
                if stop[0] or not write_leaf(
                    draft, at, node, scratch.labels, rules.n_classes, rules.target_scale, seed
                ):
                    return False
                continue

            feature = scratch.candidates[split.order]
            n_bytes, first_byte = (columns.levels[feature] + 7) >> 3, draft.used[N_BYTES]
            if n_bytes:
                if first_byte + n_bytes > len(draft.level_sets):
                    return False
                draft.used[N_BYTES] += n_bytes
                bits = after(draft.level_sets, first_byte)
                split = _write_level_set(columns.categories, node, feature, split, bits, scratch.codes)
            else:
                _gather_codes(columns.numbers, node, feature, scratch.codes)

            # Gaps on their own always go right, of a threshold that no value exceeds.
            cut, gaps_left = (_ABOVE_ALL, False) if split.cut == GAP else (split.cut, split.gaps_left)
            source, destination = _from(sample, side + start), _from(sample, half - side + start)
            n_left, below, above, saw_gaps = _partition(
                source, destination, node.size, scratch.codes, cut, gaps_left
            )
            if not saw_gaps:
                gaps_left = 2 * n_left >= node.size
            threshold = float(first_byte) if n_bytes else _threshold(columns.edges, feature, below, above)
            flags = GAPS_RIGHT * (not gaps_left) + ON_LEVELS * (n_bytes > 0)
            child = write_split(draft, at, feature, threshold, flags)
            draft.gains[at], draft.saw_gaps[at] = split.gain, saw_gaps
            top = _push(stack, top, start + n_left, end, depth + 1, child + 1, child_seed(seed, 1))
            top = _push(stack, top, start, start + n_left, depth + 1, child, child_seed(seed, 0))
    starts[len(roots)] = draft.used[N_NODES]
    return True


@helper
def child_seed(seed: int, side: int) -> int:
    return random_bits(seed, -1 - side)


@helper
def _push(stack: Array, top: int, start: int, end: int, depth: int, at: int, seed: int) -> int:
    stack[top], stack[top + 1], stack[top + 2], stack[top + 3], stack[top + 4] = start, end, depth, at, seed
    return top + 5


@helper
def _from(sample: Sample, start: int) -> Sample:
    return Sample(after(sample.rows, start), after(sample.weights, start), after(sample.targets, start))


@helper
def _load_node(
    rules: Rules, own: Sample, scratch: Scratch, start: int, size: int, tree_weight: float
) -> Node:
    n_channels, mean = 1, 0.0
    if rules.n_classes:
        n_channels, weight, squares = total_classes(
            size, own.weights, own.targets, scratch.channels, scratch.totals, scratch.labels
        )
    else:
        weight, mean, squares = total_numbers(size, own.weights, own.targets)
    return Node(
        start,
        size,
        own.rows,
        own.weights,
        own.targets,
        scratch.channels,
        scratch.totals,
        n_channels,
        weight,
        mean,
        squares,
        rules.n_classes == 0,
        rules.min_rows_in_leaf,
        rules.min_weight_share * tree_weight,
    )


@helper
def _draw_candidates(undrawn: Array, candidates: Array, n_drawn: int, rules: Rules, seed: int) -> int:
    """Draw one more round of candidates, without replacement; return how many there are now."""
    last = min(n_drawn + rules.n_candidates, len(undrawn))
    for k in range(n_drawn, last):
        pick = k + random_below(seed, k + 1, len(undrawn) - k) * rules.shuffle
        candidates[k], undrawn[pick] = undrawn[pick], undrawn[k]
    return last


@subroutine
def _partition(
    source: Sample, destination: Sample, size: int, codes: Array, cut: int, gaps_left: bool
) -> tuple[int, int, int, bool]:
    """Move the left rows to the front and the right rows to the back, with no branch.

    Returns the number on the left, the nearest codes on each side of the cut, and whether there were gaps.
    """
    lowest_left = GAP if gaps_left else GAP + 1
    front, back = 0, size - 1
    for i in range(size):
        goes_left = np.uint32(codes[i] - lowest_left) <= np.uint32(cut - lowest_left)
        place = choose(goes_left, front, back - i + front)
        destination.rows[place] = source.rows[i]
        destination.weights[place] = source.weights[i]
        destination.targets[place] = source.targets[i]
        front += goes_left
    below = above = splat(np.int32(-_ABOVE_ALL))  # `above` is negated, so that both are maxima
    gaps = 0
    for i in range(0, size, WIDTH):
        own = where(first_lanes(size - i), load(codes, i), codes[0])
        below = where((own <= cut) & (own > below), own, below)
        above = where((own > cut) & (own * -1 > above), own * -1, above)
        gaps |= bits_of(own == GAP)
    return front, np.int64(max_of(below)), -np.int64(max_of(above)), gaps != 0


@helper
def _threshold(edges: Edges, feature: int, below: int, above: int) -> Any:
    """Midway between the neighbouring bins, or the lower value itself where no float lies between them."""
    if above >= edges.n_codes[feature]:
        return np.inf
    low, high = edges.highs[edges.starts[feature] + below], edges.lows[edges.starts[feature] + above]
    middle = low / 2 + high / 2  # their sum could overflow
    return middle if low <= middle < high else low
