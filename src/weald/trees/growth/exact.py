"""The general split search: sort a node's rows by code, then move them across the split one by one.

It serves any number of bins and every criterion, in float64.
"""

from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array
from weald.core.kernels import helper, subroutine
from weald.core.spans import after
from weald.trees.bin_edges import MISSING
from weald.trees.binning import BinnedMatrix, DenseCodes
from weald.trees.growth.impurity import Criterion, is_allowed, node_terms, purity, rounded_gain, term
from weald.trees.growth.node import Node, Split, amount_of, beats
from weald.trees.growth.sorting import Keys, code_of, key_of, position_of, sort_keys

_NO_ZERO = 1 << 31  # above every code


class ExactScanner(NamedTuple):
    criterion: Criterion
    keys: Keys
    moved: Array  # for each channel: the amount moved, its term, and the term of what is left

    @classmethod
    def empty(cls, n_rows: int, n_classes: int, entropy: bool) -> Self:
        return cls(Criterion.of(entropy), Keys.empty(n_rows), np.empty(3 * max(n_classes, 1)))


class ExactSplitter(NamedTuple):
    codes: Array  # (features, rows)
    n_rows: int
    constant_until: Array  # a feature cannot split any node that starts before this
    scanner: ExactScanner

    @classmethod
    def empty(cls, binned: BinnedMatrix, scanner: ExactScanner, constant_until: Array) -> Self:
        assert isinstance(binned.codes, DenseCodes)
        return cls(binned.codes.by_feature, binned.n_rows, constant_until, scanner)


@helper
def search_dense(
    search: ExactSplitter, node: Node, candidates: Array, first: int, last: int, best: Split
) -> Split:
    for order in range(first, last):
        feature = candidates[order]
        if search.constant_until[feature] > node.start:
            continue
        column = after(search.codes, feature * search.n_rows)
        for i in range(node.size):
            search.scanner.keys.items[i] = key_of(column[node.rows[i]], i)
        gain, cut, missing_left = best_cut(search.scanner, node, node.size, _NO_ZERO)
        if gain < 0:
            search.constant_until[feature] = node.start + node.size
        elif beats(gain, order, best):
            best = Split(gain, order, cut, missing_left)
    return best


@helper
def dense_codes(search: ExactSplitter, node: Node, feature: int, out: Array) -> None:
    column = after(search.codes, feature * search.n_rows)
    for i in range(node.size):
        out[i] = column[node.rows[i]]


@subroutine
def best_cut(scanner: ExactScanner, node: Node, n_keys: int, zero: int) -> tuple[float, int, bool]:
    """One feature's best gain (-1 if none), cut and side for missing values.

    Rows with no key have the code `zero`, and never move: lower codes are swept upwards, higher downwards.
    """
    keys = sort_keys(scanner.keys, n_keys)
    n_missing, n_below, n_above = 0, 0, 0
    for k in range(n_keys):
        code = code_of(keys[k])
        n_missing, n_below, n_above = (
            n_missing + (code == MISSING),
            n_below + (code < zero),
            n_above + (code > zero),
        )

    best_gain, cut, missing_left = -1.0, 0, False
    for downwards, with_missing in ((False, True), (False, False), (True, True), (True, False)):
        count = n_above if downwards else n_below - n_missing
        if (n_missing if with_missing else count) == 0:
            continue
        start, step = (n_keys - 1, -1) if downwards else (n_missing, 1)
        gain, code = _sweep(scanner, node, keys, n_missing * with_missing, start, step, count)
        if gain > best_gain:
            best_gain, cut, missing_left = gain, code - downwards, with_missing != downwards
            if code == MISSING:
                cut, missing_left = MISSING, True
    return best_gain, cut, missing_left


@helper
def _sweep(
    scanner: ExactScanner, node: Node, keys: Array, n_missing: int, start: int, step: int, count: int
) -> tuple[float, int]:
    """Move the `n_missing` and then `count` keys; return the best gain and the last code moved for it."""
    criterion, moved = scanner.criterion, scanner.moved
    for channel in range(node.n_channels):
        moved[3 * channel] = moved[3 * channel + 1] = 0.0
        moved[3 * channel + 2] = term(criterion, node.totals[channel])
    weight, moved_terms, kept_terms = 0.0, 0.0, node_terms(criterion, node)
    unsplit = purity(criterion, kept_terms, node.weight)
    best_gain, best_code, n_moves = -1.0, 0, n_missing + count
    following = keys[0 if n_missing else start]
    for n_moved in range(1, n_moves + 1):
        key, following = following, -1
        if n_moved < n_moves:
            following = keys[n_moved if n_moved < n_missing else start + (n_moved - n_missing) * step]
        i = position_of(key)
        at = 3 * node.channels[i]
        amount = moved[at] + amount_of(node, i)
        moved_term, kept_term = (
            term(criterion, amount),
            term(criterion, node.totals[node.channels[i]] - amount),
        )
        moved_terms += moved_term - moved[at + 1]
        kept_terms += kept_term - moved[at + 2]
        moved[at], moved[at + 1], moved[at + 2] = amount, moved_term, kept_term
        weight += node.weights[i]
        if code_of(following) != code_of(key) and is_allowed(node, n_moved, weight):
            both = purity(criterion, moved_terms, weight) + purity(
                criterion, kept_terms, node.weight - weight
            )
            gain = rounded_gain(node, both - unsplit)
            if gain > best_gain:
                best_gain, best_code = gain, code_of(key)
    return best_gain, best_code
