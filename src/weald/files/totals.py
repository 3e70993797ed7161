"""Telling a row of totals from a row of data."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from weald.core.arrays import Floats, Ints
from weald.core.text import counted, quoted
from weald.tables.grid import Grid, trimmed
from weald.tables.notes import Note
from weald.tables.numerals import parse_numerals

TOTAL = re.compile(
    r"(?i)\W*(?:(?:grand |overall |sub-?)?totals?|sum|summe|gesamt\w*|insgesamt|totaal|somme|suma|summa"
    r"|total(?:e|es|t| général| general)|razem"
    r"|итого|合計|合计|总计|總計|합계)\W*(?:\(.*\))?"
)
_AVERAGE = re.compile(r"(?i)\W*(?:average|avg|mean|median|mittelwert|durchschnitt|moyenne|promedio)\W*")
_SUBTOTAL = r"(?i)^\s*(?:sub-?total\b|(?:.+ )?total:?\s*$|zwischensumme)"
_MOST_COLUMNS = 40
_FEWEST_ROWS = 5  # for a sum with no label to be no coincidence


def is_total(row: Sequence[str], above: Grid, is_whole: bool) -> bool:
    """Whether the last `row` sums up those `above`, which are all the table's if `is_whole`."""
    cells = [cell.strip("-") and cell for cell in row[:_MOST_COLUMNS]]
    labels = _labels(cells)
    if all(cells) and not labels:
        return False
    numerals = parse_numerals(pl.Series(cells))
    numeric = np.flatnonzero(~np.isnan(numerals.either))
    has_other_words = sum(map(bool, cells)) > len(numeric) + len(labels[:1])
    if labels and cells[labels[0]] in above.column(labels[0]):
        return False  # a level that happens to be called Total or Average
    if not labels and (has_other_words or not is_whole or above.n_rows < _FEWEST_ROWS):
        return False
    # Each is (decimal marks, columns), as the mark is not yet known.
    last, values = np.stack(numerals[:2])[:, numeric], _numbers(above, numeric)
    sums = np.nansum(values, axis=2)
    summed = (np.isclose(last, sums, rtol=1e-4) & ((np.abs(values) > 0).sum(axis=2) > 1)).any(axis=0)
    if not labels or has_other_words:
        return bool(2 * summed.sum() > len(numeric) and np.nanmax(np.abs(last[:, summed])) > above.n_rows)
    odd_gaps = (not cell and "" not in above.column(at) for at, cell in enumerate(cells))
    if summed.any() or any(odd_gaps) or _follows_a_total(above):
        return True
    if _AVERAGE.fullmatch(cells[labels[0]]):
        means = sums / np.maximum((~np.isnan(values)).sum(axis=2), 1)
        return len(numeric) > 1 and bool(np.isclose(last, means, rtol=0.01).any(axis=0).all())
    # The sums may be of rows that a filter or an earlier block has taken away.
    exceeds = (last > np.fmax.reduce(values, axis=2)).any(axis=0)
    return bool(exceeds.all() if is_whole else exceeds.any())


def subtotal_notes(grid: Grid) -> list[Note]:
    """Totals inside the table cannot be told from data for sure, so they stay, with a warning."""
    first = grid.cells([0])
    if re.fullmatch("[1-9][0-9]*", str(first.first())):
        return []  # among numbers, the word gets a warning as a stray
    rows = first.str.contains(_SUBTOTAL).arg_true()
    if not len(rows) or 2 * len(rows) > grid.n_rows:
        return []
    message = (
        f"Read {counted(len(rows), 'row')} like {quoted(first[rows[0]])} as data. Remove any that are totals."
    )
    return [Note("subtotals", message, None, len(rows), int(grid.lines[rows[0]]), warning=True)]


def _follows_a_total(above: Grid) -> bool:
    return above.n_rows > 1 and any(map(TOTAL.fullmatch, above.row(-1)[:_MOST_COLUMNS]))


def _labels(cells: Sequence[str]) -> list[int]:
    return [
        at
        for at, cell in enumerate(cells[:_MOST_COLUMNS])
        if TOTAL.fullmatch(cell) or _AVERAGE.fullmatch(cell)
    ]


def _numbers(grid: Grid, columns: Ints) -> Floats:
    """(decimal marks, columns, rows)."""
    numerals = parse_numerals(trimmed(grid.cells(columns)))
    return np.stack(numerals[:2]).reshape(2, len(columns), grid.n_rows)
