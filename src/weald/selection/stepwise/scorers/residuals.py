"""Guessing which column to add, for any learner: the one whose bins best explain what the set gets wrong.

Each feature is seen alone, and within cells that the set's own features cut, where interactions show.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.core.kernels import helper, kernel
from weald.core.spans import after, flat
from weald.core.tasks import Executor, spans
from weald.selection.binned import subset
from weald.selection.problem import SelectionProblem
from weald.selection.stepwise.scorers.protocol import Scorer, Subset
from weald.trees.bin_edges import MISSING
from weald.trees.binning import MAX_BYTE_BINS, BinnedMatrix, DenseCodes

_ROWS_IN_BIN, _MOST_BINS = 25, 16
_ROWS_IN_CELL, _MOST_CUTS = 50, 5
_CODES_IN_TASK = 1 << 21


class _Codes(NamedTuple):
    """Each feature's stored codes, from `starts`, and their rows, from `row_starts`."""

    codes: Array
    starts: Array
    rows: Array
    row_starts: Array
    zeros: Array  # the code of the rows that are not stored
    n_bins: Array
    is_category: Array


class _ResidualTable(NamedTuple):
    n_bins: int  # that a number is reduced to
    cells: Array  # of each row
    terms: Array  # (rows, 2 + outputs): 1, the weight, and the weighted residuals, centred in each cell
    totals: Array  # (cells, 2 + outputs)
    noise: Array  # for each cell, what one more bin explains by chance


@dataclass(frozen=True, eq=False)
class ResidualGuess:
    problem: SelectionProblem
    binned: BinnedMatrix
    scorer: Scorer
    executor: Executor

    def __call__(self, base: Subset, changes: Ints) -> Floats:
        target, features = self.problem.target, self.problem.features_of(changes)
        is_class = target.values[:, None] == np.arange(target.n_classes)
        truth = is_class if target.n_classes else target.standardised[:, None]
        residuals = truth - target.standardise(self.scorer.predictions(base))
        weights = target.relative_weights * ~np.isnan(residuals[:, 0])
        residuals = np.nan_to_num(residuals[:, : 1 if target.n_classes == 2 else None])
        views = [_view(n_bins, cells, residuals, weights) for n_bins, cells in self._partitions(base)]
        codes, owners = _codes_of(self.binned), self.problem.owners[features]
        n_tasks = 1 + len(features) * len(codes.codes) // self.binned.n_features // _CODES_IN_TASK
        parts = [features[part.start : part.stop] for part in spans(len(features), n_tasks)]
        gains = np.concatenate(list(self.executor.map(partial(_best_gains, codes, views), parts)))
        best = np.full(self.problem.n_columns, -np.inf)
        np.maximum.at(best, owners, gains)
        # The words of a text add up, but a feature that explains nothing takes nothing away.
        summed = np.bincount(owners, np.maximum(gains, 0), self.problem.n_columns)
        return np.asarray(-np.where(best > 0, summed, best)[changes])

    def _partitions(self, base: Subset) -> list[tuple[int, Ints]]:
        n_rows, features = self.binned.n_rows, self.problem.features_of(np.array(base, np.intp))
        whole, n_bins = np.zeros(n_rows, np.int64), min(max(n_rows // _ROWS_IN_BIN, 3), _MOST_BINS)
        partitions: list[tuple[int, Ints]] = [(2, whole), (n_bins, whole)]
        n_cuts = min(int(math.log2(max(n_rows / _ROWS_IN_CELL, 2))), _MOST_CUTS)
        if len(features):
            halves = self._halves(np.random.default_rng(base).permutation(features)[: 2 * n_cuts])
            for start in range(0, len(halves), n_cuts):
                cuts = halves[start : start + n_cuts]
                partitions.append((3, (cuts << np.arange(len(cuts))[:, None]).sum(axis=0)))
        return partitions

    def _halves(self, features: Ints) -> Ints:
        """(features, rows): 1 for the upper half of the codes."""
        codes = _codes_of(subset(self.binned, features))
        halves = np.empty((len(features), self.binned.n_rows), np.int64)
        for k, line in enumerate(halves):
            stored = codes.codes[codes.starts[k] : codes.starts[k + 1]]
            line[:] = codes.zeros[k]
            line[codes.rows[codes.row_starts[k] :][: len(stored)]] = stored
            line[:] = line > min(np.median(line), line.max() - 1)
        return halves


def _codes_of(binned: BinnedMatrix) -> _Codes:
    codes, n_features = binned.codes, binned.n_features
    kinds = np.maximum(binned.edges.n_codes - 1, 1), binned.levels > 0
    if isinstance(codes, DenseCodes):
        starts, rows = np.arange(n_features + 1) * binned.n_rows, np.arange(binned.n_rows, dtype=np.int32)
        unused = np.zeros(n_features, np.int64), np.zeros(n_features, np.int32)
        return _Codes(codes.by_feature.ravel(), starts, rows, *unused, *kinds)
    starts = codes.column_starts
    return _Codes(codes.column_codes, starts, codes.column_rows, starts, codes.zeros, *kinds)


def _view(n_bins: int, cells: Ints, residuals: Floats, weights: Floats) -> _ResidualTable:
    def totals(terms: Floats) -> Floats:
        return np.column_stack([np.bincount(cells, term) for term in terms.T])

    cell_weights = np.maximum(np.bincount(cells, weights), 1e-300)
    means = totals(residuals * weights[:, None]) / cell_weights[:, None]
    weighted = (residuals - means[cells]) * weights[:, None]
    terms = np.column_stack([weights > 0, weights, weighted])
    noise = np.bincount(cells, (weighted**2).sum(axis=1)) / cell_weights
    return _ResidualTable(n_bins, cells, np.ascontiguousarray(terms), totals(terms), noise)


def _best_gains(codes: _Codes, views: list[_ResidualTable], features: Ints) -> Floats:
    gains = np.empty((len(views), len(features)))
    for view, out in zip(views, gains, strict=True):
        _gains(codes, view, features, np.empty((MAX_BYTE_BINS + 1, *view.totals.shape)), out)
    return np.asarray(gains.max(axis=0))


@kernel
def _gains(all_codes: _Codes, whole: _ResidualTable, features: Array, buffer: Array, gains: Array) -> None:
    """The sum of squares between each feature's bins, less what chance gives, and its standard deviation."""
    n_cells, width = whole.totals.shape
    codes, view, table = flat(all_codes), flat(whole), flat(buffer)
    for k in range(len(features)):
        feature = features[k]
        n_bins = codes.n_bins[feature]
        if not codes.is_category[feature]:
            n_bins = min(n_bins, view.n_bins)
        _tabulate(codes, view, feature, n_bins, n_cells, width, table)
        gain = variance = 0.0
        for cell in range(n_cells):
            freedom = -1
            for code in range(n_bins + 1):
                sums = after(table, (code * n_cells + cell) * width)
                if sums[0] > 0 and sums[1] > 0:
                    freedom += 1
                    for output in range(2, width):
                        gain += sums[output] ** 2 / sums[1]
            gain -= max(freedom, 0) * view.noise[cell]
            variance += 2 * max(freedom, 0) * view.noise[cell] ** 2
        gains[k] = gain - math.sqrt(variance) if variance else -np.inf


@helper
def _tabulate(
    codes: _Codes, view: _ResidualTable, feature: int, n_bins: int, n_cells: int, width: int, table: Array
) -> None:
    """Sum the terms by bin and cell, into (bins, cells, width)."""
    stride, step = n_cells * width, (n_bins << 16) // codes.n_bins[feature]
    for i in range((n_bins + 1) * stride):
        table[i] = 0.0
    stored, rows = after(codes.codes, codes.starts[feature]), after(codes.rows, codes.row_starts[feature])
    n_stored = codes.starts[feature + 1] - codes.starts[feature]
    for i in range(n_stored):
        row = rows[i]
        sums = after(table, _bin_of(stored[i], step) * stride + view.cells[row] * width)
        for term in range(width):
            sums[term] += view.terms[row * width + term]
    if n_stored < len(view.cells):
        for i in range(stride):
            rest = view.totals[i]
            for code in range(n_bins + 1):
                rest -= table[code * stride + i]
            table[_bin_of(codes.zeros[feature], step) * stride + i] += rest


@helper
def _bin_of(code: int, step: int) -> int:
    """`step` is the bins for each code, in 65,536ths. A missing value keeps a bin to itself."""
    return MISSING if code == MISSING else 1 + ((code - 1) * step >> 16)
