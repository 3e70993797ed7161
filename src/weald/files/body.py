"""Rows among the data that are not data: empty ones, repeated headers, totals and footnotes."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from weald.core.arrays import Floats, Ints
from weald.core.text import counted, quoted
from weald.tables.grid import PADDING, Grid
from weald.tables.notes import Note
from weald.tables.numerals import parse_numerals

MOST_FOOTER_ROWS = 12
_MOST_COLUMNS_SUMMED = 30
_TOTAL = re.compile(
    r"(?i)\W*(?:(?:grand |overall |sub-?)?totals?|sum|summe|gesamt\w*|insgesamt|total(?:e|es|t| général| general)"
    r"|totaal|somme|suma|summa|razem|итого|всего|合計|合计|总计|總計|합계)\W*(?:\(.*\))?"
)
_AVERAGE = re.compile(r"(?i)\W*(?:average|avg|mean|median|mittelwert|durchschnitt|moyenne|promedio)\W*")
_FOOTNOTE = re.compile(
    r"(?i)```|#\s|\*+\s*\w|©|\(?[0-9,]+ (?:rows?|records?)\b|end of "
    r"|(?:sources?|notes?|rows|records|count|total \w+)\s*:|(?:generated|exported|printed|created) (?:on|by|at|from)\b"
)


def is_footer(row: Sequence[str], *, set_apart: bool) -> bool:
    """Whether a row that is too short for the table, and below it, is a remark and not a record cut short."""
    first = next(filter(None, row), "")
    remark = set_apart and sum(map(bool, row)) == 1 and " " in first
    return remark or bool(_FOOTNOTE.match(first) or _TOTAL.fullmatch(first))


def footer_note(row: Sequence[str], line: int) -> Note:
    return Note("footer", f"Skipped {quoted(next(filter(None, row)))} below the table.", None, 1, line)


def empty_rows_note(lines: Ints) -> Note:
    return Note(
        "empty-rows",
        f"Skipped {counted(len(lines), 'row')} with nothing in.",
        None,
        len(lines),
        int(lines[0]),
    )


def only_data(grid: Grid, header: Sequence[str] | None, *, is_last: bool, is_whole: bool) -> Grid:
    """`grid`, which is all text, without the rows that are not data."""
    first = grid.column(0) if grid.names else pl.Series([], dtype=pl.String)
    if len(empty := _rows_equal_to(grid, first, [""] * len(grid.names))):
        inner = (
            empty[: np.searchsorted(empty - np.arange(len(empty)), grid.n_rows - len(empty))]
            if is_last
            else empty
        )
        notes = [empty_rows_note(grid.lines[inner])] if len(inner) else []
        grid, first = (
            _without(grid, empty).noting(*notes),
            first.filter(~np.isin(np.arange(len(first)), empty)),
        )
    if header and len(header) > 1 and len(again := _rows_equal_to(grid, first, header)):
        message = f"Skipped {counted(len(again), 'row')} repeating the header."
        grid = _without(grid, again).noting(
            Note("repeated-header", message, None, len(again), int(grid.lines[again[0]]))
        )
    return _without_footers(grid, is_whole) if is_last and len(grid.names) > 1 else grid


def _without(grid: Grid, rows: Ints) -> Grid:
    return grid.take(np.delete(np.arange(grid.n_rows), rows))


def _rows_equal_to(grid: Grid, first: pl.Series, cells: Sequence[str]) -> Ints:
    """Narrow the candidates by ever larger groups of columns: the first alone nearly always leaves none."""
    rows, start = np.flatnonzero((first == cells[0]).to_numpy()), 1
    while len(rows) and start < len(cells):
        columns = np.arange(start, min(4 * start, len(cells)))
        found = grid.take(rows).cells(columns).str.strip_chars(PADDING).fill_null("")
        wanted = pl.Series(list(cells)).gather(np.repeat(columns, len(rows)))
        rows, start = rows[(found == wanted).to_numpy().reshape(len(columns), -1).all(axis=0)], 4 * start
    return rows


def _without_footers(grid: Grid, is_whole: bool) -> Grid:
    """Peel rows from the bottom while they are totals or remarks."""
    notes: list[Note] = []
    while grid.n_rows > 1 and len(notes) < MOST_FOOTER_ROWS:
        row, line, above = grid.row(-1), int(grid.lines[-1]), grid.take(slice(-1))
        lone = sum(map(bool, row)) == 1 and not _TOTAL.fullmatch(row[0])
        if (
            lone
            and row[0]
            and is_footer(row, set_apart=line > above.lines[-1] + 1)
            and _is_new(above, 0, row[0])
        ):
            notes.append(footer_note(row, line))
        elif _is_total(above, row, is_whole):
            notes.append(
                Note("totals", "Skipped a row of totals or averages below the table.", None, 1, line)
            )
        else:
            break
        grid = above
    return grid.noting(*reversed(notes))


def _is_total(above: Grid, row: Sequence[str], is_whole: bool) -> bool:
    numerals = parse_numerals(pl.Series(row[: 10 * _MOST_COLUMNS_SUMMED]))
    is_number = ~np.isnan(np.fmin(numerals.point, numerals.comma))
    words = [at for at in np.flatnonzero(~is_number).tolist() if row[at].strip("-")]
    labels = [at for at in words if _TOTAL.fullmatch(row[at]) or _AVERAGE.fullmatch(row[at])]
    if labels and not _is_new(above, labels[0], row[labels[0]]):
        return False
    if not labels and (words or not is_whole or above.n_rows < 5 or all(row)):
        return False
    blank = [at for at, cell in enumerate(row[:_MOST_COLUMNS_SUMMED]) if not cell.strip("-")]
    if (
        len(words) == len(labels) == 1
        and _TOTAL.fullmatch(row[labels[0]])
        and any((above.column(at) != "").all() for at in blank)
    ):
        return True
    columns = np.flatnonzero(is_number)[:_MOST_COLUMNS_SUMMED]
    values = _numbers(above, columns)
    last = np.stack([numerals.point[columns], numerals.comma[columns]])
    sums, counts = np.nansum(values, axis=2), np.maximum((~np.isnan(values)).sum(axis=2), 1)
    summed = (np.isclose(last, sums, rtol=1e-4) & ((np.abs(values) > 0).sum(axis=2) > 1)).any(axis=0)
    if not labels:
        return bool(2 * summed.sum() > len(columns) and np.abs(sums[:, summed]).max() > above.n_rows)
    if len(words) > len(labels):
        return bool(2 * summed.sum() > len(columns))
    if _AVERAGE.fullmatch(row[labels[0]]):
        return bool(blank) or (
            len(columns) > 1 and bool(np.isclose(last, sums / counts, rtol=0.01).any(axis=0).all())
        )
    # Earlier blocks of a long file are gone, so there it is enough to exceed every value in this one.
    return bool(
        summed.any() or not len(columns) or (not is_whole and (last > np.fmax.reduce(values, axis=2)).any())
    )


def _numbers(grid: Grid, columns: Ints) -> Floats:
    """(decimal marks, columns, rows)."""
    numerals = parse_numerals(grid.cells(columns).str.strip_chars(PADDING).fill_null(""))
    return np.stack([numerals.point, numerals.comma]).reshape(2, len(columns), grid.n_rows)


def _is_new(grid: Grid, column: int, text: str) -> bool:
    return not (grid.column(column) == text).any()
