"""The split search for sparse matrices, which touches only the entries that are stored.

A large node finds its entries by reading the candidates' columns, and a small one by reading its own rows.
"""

from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array
from weald.core.kernels import helper, int64
from weald.trees.binning import BinnedMatrix, SparseCodes
from weald.trees.growth.exact import ExactScanner, best_cut
from weald.trees.growth.node import Node, Split, beats
from weald.trees.growth.sorting import key_of

_MAX_FOUND = 1 << 22
_SEARCH_COST = 40  # of finding one feature in one row, in entries read from a column


class SparseSplitter(NamedTuple):
    codes: SparseCodes
    constant_until: Array  # a feature cannot split any node that starts before this
    scanner: ExactScanner
    by_rows_up_to: int  # the size of node; it is fixed, since the order of the entries affects rounding
    positions: Array  # for each row, its place in the node while that is searched; otherwise -1
    is_candidate: Array
    newest: Array  # for each feature, its latest entry in `found`, or -1
    earlier: Array  # for each entry in `found`, the same feature's entry before it
    found: Array

    @classmethod
    def empty(
        cls, binned: BinnedMatrix, scanner: ExactScanner, constant_until: Array, n_candidates: int
    ) -> Self:
        assert isinstance(binned.codes, SparseCodes)
        equal_cost = 2 * n_candidates * binned.n_rows // binned.n_features  # a row is read twice as fast
        by_rows_up_to = min(equal_cost, _MAX_FOUND // n_candidates)
        return cls(
            binned.codes,
            constant_until,
            scanner,
            by_rows_up_to,
            positions=np.full(binned.n_rows, -1, np.int32),
            is_candidate=np.zeros(binned.n_features, np.bool_),
            newest=np.full(binned.n_features, -1, np.int32),
            earlier=np.empty(by_rows_up_to * n_candidates, np.int32),
            found=np.empty(by_rows_up_to * n_candidates, np.int64),
        )


@helper
def search_sparse(
    search: SparseSplitter, node: Node, candidates: Array, first: int, last: int, best: Split
) -> Split:
    codes, keys = search.codes, search.scanner.keys.items
    for order in range(first, last):
        search.is_candidate[candidates[order]] = search.constant_until[candidates[order]] <= node.start
    by_rows = node.size <= search.by_rows_up_to
    if by_rows:
        _read_rows(search, node)
    else:
        _mark_rows(search, node, True)

    for order in range(first, last):
        feature, n_keys = candidates[order], 0
        if not search.is_candidate[feature]:
            continue
        entry, search.newest[feature], search.is_candidate[feature] = search.newest[feature], -1, False
        if by_rows:
            while entry >= 0:
                keys[n_keys], entry, n_keys = search.found[entry], search.earlier[entry], n_keys + 1
        else:
            for entry in range(codes.column_starts[feature], codes.column_starts[feature + 1]):
                position = search.positions[codes.column_rows[entry]]
                keys[n_keys] = key_of(codes.column_codes[entry], position)
                n_keys += position >= 0
        gain, cut, missing_left = -1.0, 0, False
        if n_keys:
            gain, cut, missing_left = best_cut(search.scanner, node, n_keys, int64(codes.zeros[feature]))
        if gain < 0:
            search.constant_until[feature] = node.start + node.size
        elif beats(gain, order, best):
            best = Split(gain, order, cut, missing_left)

    if not by_rows:
        _mark_rows(search, node, False)
    return best


@helper
def sparse_codes(search: SparseSplitter, node: Node, feature: int, out: Array) -> None:
    codes = search.codes
    start, end = codes.column_starts[feature], codes.column_starts[feature + 1]
    if node.size * _SEARCH_COST < end - start:
        for i in range(node.size):
            out[i] = _code_in_row(codes, node.rows[i], feature)
        return
    for i in range(node.size):
        out[i] = codes.zeros[feature]
    _mark_rows(search, node, True)
    for entry in range(start, end):
        position = search.positions[codes.column_rows[entry]]
        if position >= 0:
            out[position] = codes.column_codes[entry]
    _mark_rows(search, node, False)


@helper
def _mark_rows(search: SparseSplitter, node: Node, inside: bool) -> None:
    for i in range(node.size):
        search.positions[node.rows[i]] = i if inside else -1


@helper
def _read_rows(search: SparseSplitter, node: Node) -> None:
    """List each candidate's entries in the node's rows."""
    codes, n_found = search.codes, 0
    for i in range(node.size):
        for entry in range(codes.row_starts[node.rows[i]], codes.row_starts[node.rows[i] + 1]):
            feature = codes.row_features[entry]
            if search.is_candidate[feature]:
                search.found[n_found] = key_of(codes.row_codes[entry], i)
                search.earlier[n_found], search.newest[feature] = search.newest[feature], n_found
                n_found += 1


@helper
def _code_in_row(codes: SparseCodes, row: int, feature: int) -> int:
    low, high = codes.row_starts[row], codes.row_starts[row + 1]
    while low < high:
        middle = (low + high) >> 1
        if codes.row_features[middle] == feature:
            return codes.row_codes[middle]  # type: ignore[no-any-return]
        low, high = (middle + 1, high) if codes.row_features[middle] < feature else (low, middle)
    return codes.zeros[feature]  # type: ignore[no-any-return]
