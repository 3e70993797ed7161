"""Columns whose values name units, such as patients, rather than kinds of case, such as occupations."""

import re
from typing import NamedTuple

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.pipeline.dependence.screened_rows import ScreenedRows, Values
from weald.tables import Kind
from weald.tables.type_inference import is_named_as_id

_FEWEST_UNITS, _SOME_UNITS, _MANY_UNITS = 7, 18, 30
_SMALL_UNIT = 12  # rows
_REPEATING = 0.15  # the least share of rows whose value recurs
_BEYOND_LUCK = 3.5  # standard errors
_LEAST_CORRELATION = 0.1
_ENOUGH_TO_COMPARE, _LITTLE_HELP = 500, 0.1
_UNIT_NAME = re.compile(
    r"(?i)^(?:subject|patient|participant|person|customer|client|user)[\W_]*(?:no|nr|number)?$"
)


class _Correlation(NamedTuple):
    """For each column of a matrix: the covariance of rows that share a value, and of rows one value apart."""

    within: Floats
    beside: Floats
    pairs: float

    @property
    def excess(self) -> float:
        """What a smooth effect of a number would not explain."""
        return float(self.within.sum() - max(self.beside.sum(), 0))

    def is_clear(self, correlation: float) -> bool:
        return bool(correlation >= max(_LEAST_CORRELATION, _BEYOND_LUCK / np.sqrt(self.pairs)))


def unit_columns(rows: ScreenedRows) -> list[tuple[str, Ints]]:
    """Each such column with each row's unit, the likeliest first. A row with a gap is a unit of its own."""
    found = {name: score for name in rows.values if (score := _score(rows, name))}
    return [(name, _units(rows.values[name])) for name in sorted(found, key=lambda name: -found[name])]


def is_measured(rows: ScreenedRows, name: str) -> bool:
    """A weight or a height may tell the units apart, but it is not their name."""
    return rows.table.schema[name].kind is Kind.NUMBER and bool((rows.table.numbers(name) % 1 > 0).any())


def _score(rows: ScreenedRows, name: str) -> float:
    """0 unless rows that share a value have like labels, and something marks the values as units."""
    values, kind = rows.values[name], rows.table.schema[name].kind
    counts, n_rows = values.counts, rows.table.n_rows
    if counts[counts > 1].sum() < _REPEATING * n_rows:
        return 0
    n_units = counts.sum() ** 2 / (counts**2).sum()  # as many equal ones would make as many pairs
    if n_units < _FEWEST_UNITS:
        return 0
    is_named = kind is Kind.IDENTIFIER or is_named_as_id(name) or bool(_UNIT_NAME.search(name))
    is_ordered = kind in (Kind.NUMBER, Kind.DATE, Kind.ORDINAL) and not is_named
    pairs = _Pairs(values, rows.target.groups, is_ordered)
    if not pairs.within:
        return 0
    labels, residuals = pairs.correlation(rows.labels), pairs.correlation(rows.residuals)
    if not any(one.is_clear(one.within.sum()) for one in (labels, residuals)):
        return 0
    is_abrupt = any(
        one.is_clear(one.excess) and 2 * one.excess > one.within.sum() for one in (labels, residuals)
    )
    others = rows.owners != name
    inputs = pairs.correlation(rows.coordinates[:, others])
    alike = inputs.excess / max(len(set(rows.owners[others])), 1)
    is_in_runs = np.count_nonzero(np.diff(values.codes)) < 1.5 * len(counts)
    has_constant = bool(((inputs.within > 0.95) & (inputs.beside < 0.5)).any())
    marks = (
        is_named,
        alike >= (0.1 if n_units >= _SOME_UNITS else 0.4) and (is_abrupt or alike >= 0.4),
        is_abrupt and n_units >= _SOME_UNITS and (is_in_runs or has_constant or labels.excess >= 0.8),
        is_abrupt and n_units >= _MANY_UNITS and (is_ordered or counts.mean() <= _SMALL_UNIT),
    )
    if not any(marks) or _is_no_help(rows, _units(values)):
        return 0
    return (
        1
        + float(labels.within.sum())
        + alike
        + 0.3 * is_named
        + 0.1 * is_in_runs
        - is_measured(rows, name) / 2
    )


def _is_no_help(rows: ScreenedRows, units: Ints) -> bool:
    """Whether the folds already show that a row is predicted as well with none of its unit to learn from."""
    if rows.folds is None:
        return False
    _, cell, together = np.unique(
        units * (rows.folds.max() + 1) + rows.folds, return_inverse=True, return_counts=True
    )
    alone, losses = together[cell] == np.bincount(units)[units], (rows.residuals**2).sum(axis=1)
    if min(alone.sum(), (~alone).sum()) < _ENOUGH_TO_COMPARE:
        return False
    error = np.sqrt(sum(losses[part].var() / part.sum() for part in (alone, ~alone)))
    return bool(losses[alone].mean() + 2 * error < (1 + _LITTLE_HELP) * losses.mean())


class _Pairs:
    """Pairs of rows that share a value, but for those that a group already keeps together.

    Each value counts by its rows and not by its pairs, so that a common one does not drown the others.
    """

    def __init__(self, values: Values, groups: Ints | None, is_ordered: bool) -> None:
        self.known = np.flatnonzero(values.codes >= 0)
        self.codes, self.counts, self.is_ordered = values.codes[self.known], values.counts, is_ordered
        if groups is None:
            self.cells, self.value_of_cell = np.arange(len(self.codes)), self.codes
        else:
            both = self.codes * (int(groups.max()) + 1) + groups[self.known]
            _, first, self.cells = np.unique(both, return_index=True, return_inverse=True)
            self.value_of_cell = self.codes[first]
        self.sizes = np.bincount(self.cells)
        self.n_cells = np.bincount(self.value_of_cell)
        self.within = float((self.n_cells - 1).sum())

    def correlation(self, matrix: Array) -> _Correlation:
        within, beside, n_cells = np.zeros(matrix.shape[1]), np.zeros(matrix.shape[1]), self.n_cells
        for k, column in enumerate(matrix.T):
            cells = np.bincount(self.cells, column[self.known]) / self.sizes
            sums, squares = (np.bincount(self.value_of_cell, one) for one in (cells, cells**2))
            within[k] = ((sums**2 - squares) / n_cells).sum() / self.within
            if self.is_ordered:
                means, weights = sums / n_cells, np.minimum(n_cells[1:], n_cells[:-1])
                beside[k] = np.average(means[1:] * means[:-1], weights=weights)
        return _Correlation(within, beside, self.within**2 / (2 * (1 - 1 / n_cells).sum()))


def _units(values: Values) -> Ints:
    gaps = values.codes < 0
    return np.where(gaps, len(values.counts) + np.cumsum(gaps) - 1, values.codes)
