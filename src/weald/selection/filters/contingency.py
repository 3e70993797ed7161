"""Each feature's table of bins against classes, and what follows from it. NaN is a bin like any other."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.core.kernels import helper, kernel, subroutine
from weald.core.spans import after, flat
from weald.core.tasks import INLINE, Executor, spans
from weald.selection.filters.null_distribution import entropy_shortfalls
from weald.trees.bin_edges import MISSING
from weald.trees.binning import BinnedMatrix, SparseCodes

_CELLS_IN_TASK = 1 << 22
_ROUNDING = 1e-11  # of weights that sum to 1
_INFORMATION, _CHANCE, _PHI_SQUARED, _BINS, _ORDER = range(5)


@dataclass(frozen=True, eq=False)
class Associations:
    """One figure for each feature. Information is in nats."""

    information: Floats
    chance: Floats  # the information to expect from an unrelated feature with the same bins
    phi_squared: Floats  # the chi-squared statistic of one row
    freedom: Floats
    by_class: Floats  # (features, classes): the weighted sum of the bins' standardised ranks

    @property
    def beyond_chance(self) -> Floats:
        return self.information - self.chance


class _ClassWeights(NamedTuple):
    classes: Array
    weights: Array
    shares: Array  # of each class, and then the sum of the squared weights
    shortfalls: Array  # by the number of rows in a bin
    repetition: float


def associate(
    binned: BinnedMatrix, classes: Ints, weights: Floats, repetition: float, executor: Executor = INLINE
) -> Associations:
    """The `weights` sum to 1, and every class from 0 to the highest has some."""
    shares, squares = np.bincount(classes, weights).astype(np.float64), float(weights @ weights)
    shortfalls = entropy_shortfalls(shares, len(weights))
    rows = _ClassWeights(
        classes.astype(np.int32), weights, np.append(shares, squares), shortfalls, repetition
    )
    parts = spans(binned.n_features, 1 + binned.n_features * binned.n_rows // _CELLS_IN_TASK)
    found = np.concatenate(list(executor.map(partial(_of_numbers, binned, rows), parts)))
    if len(binned.level_codes):
        found[binned.levels > 0] = _of_codes(binned.level_codes, binned.levels[binned.levels > 0] + 1, rows)
        found[binned.levels > 0, _ORDER:] = 0  # levels have no order
    information, chance, phi_squared, bins = found[:, :_ORDER].T
    freedom = (bins - 1) * (len(shares) - 1)
    chance = chance - shortfalls[max(round(1 / squares / repetition), 1)]
    cleaned = (np.where(freedom > 0, np.maximum(array, 0), 0) for array in (information, chance, phi_squared))
    return Associations(next(cleaned), next(cleaned), next(cleaned), freedom, found[:, _ORDER:])


def _of_numbers(binned: BinnedMatrix, rows: _ClassWeights, features: range) -> Floats:
    codes, n_codes = binned.codes, binned.edges.n_codes[features.start : features.stop]
    if not isinstance(codes, SparseCodes):
        return _of_codes(codes.by_feature[features.start : features.stop], n_codes, rows)
    table, found = _room(n_codes, rows)
    _tabulate_sparse(codes, features.start, n_codes, rows, table, found)
    return found


def _of_codes(codes: Array, n_codes: Ints, rows: _ClassWeights) -> Floats:
    table, found = _room(n_codes, rows)
    _tabulate_dense(codes, n_codes, rows, table, found)
    return found


def _room(n_codes: Ints, rows: _ClassWeights) -> tuple[Floats, Floats]:
    """A table has a line for each bin, laid out like `rows.shares`."""
    width = len(rows.shares)
    return np.zeros(int(n_codes.max()) * width), np.zeros((len(n_codes), _ORDER + width - 1))


@kernel
def _tabulate_dense(
    codes: Array, n_codes: Array, sample: _ClassWeights, scratch: Array, found: Array
) -> None:
    rows, table, n_rows = flat(sample), flat(scratch), codes.shape[1]
    for k in range(len(n_codes)):
        column = after(flat(codes), k * n_rows)
        for row in range(n_rows):
            _add(table, column[row], rows, row, 1.0)
        _summarise(table, n_codes[k], rows, after(flat(found), k * found.shape[1]))


@kernel
def _tabulate_sparse(
    stored: SparseCodes, first: int, n_codes: Array, sample: _ClassWeights, scratch: Array, found: Array
) -> None:
    rows, table, width = flat(sample), flat(scratch), len(sample.shares)
    for k in range(len(n_codes)):
        zero = stored.zeros[first + k]
        for place in range(width):
            table[zero * width + place] = rows.shares[place]
        for entry in range(stored.column_starts[first + k], stored.column_starts[first + k + 1]):
            _add(table, stored.column_codes[entry], rows, stored.column_rows[entry], 1.0)
            _add(table, zero, rows, stored.column_rows[entry], -1.0)
        _summarise(table, n_codes[k], rows, after(flat(found), k * found.shape[1]))


@helper
def _add(table: Array, code: int, rows: _ClassWeights, row: int, sign: float) -> None:
    line, weight = after(table, code * len(rows.shares)), rows.weights[row]
    line[rows.classes[row]] += sign * weight
    line[len(rows.shares) - 1] += sign * weight * weight


@subroutine
def _summarise(table: Array, n_codes: int, rows: _ClassWeights, found: Array) -> None:
    """Fill `found`, and leave the table empty for the next feature."""
    n_classes = len(rows.shares) - 1
    below = spread = 0.0  # `below` ends at the share of rows that have a value, and starts at minus that
    for code in range(n_codes):
        line, share = after(table, code * (n_classes + 1)), 0.0
        for k in range(n_classes):
            share += line[k]
        rank = 0.0 if code == MISSING else below + share
        below = share - 1 if code == MISSING else below + 2 * share
        if share > _ROUNDING:
            spread += share * rank * rank
            _add_bin(line, share, rank, rows, found)
        for k in range(n_classes + 1):
            line[k] = 0.0
    for k in range(n_classes):
        found[_ORDER + k] = found[_ORDER + k] / math.sqrt(spread) if spread > _ROUNDING else 0.0


@helper
def _add_bin(line: Array, share: float, rank: float, rows: _ClassWeights, found: Array) -> None:
    n_classes = len(rows.shares) - 1
    for k in range(n_classes):
        expected = share * rows.shares[k]
        found[_PHI_SQUARED] += (line[k] - expected) ** 2 / expected
        found[_ORDER + k] += line[k] * rank
        if line[k] > 0:
            found[_INFORMATION] += line[k] * math.log(line[k] / expected)
    n_rows = share * share / max(line[n_classes], 1e-300) / rows.repetition
    found[_CHANCE] += share * rows.shortfalls[int(min(max(n_rows + 0.5, 1), len(rows.shortfalls) - 1))]
    found[_BINS] += 1
