"""Rows among the data that are not data: empty ones, repeated headers, totals and footnotes."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from weald.core.arrays import Ints
from weald.core.text import counted, quoted
from weald.files.totals import TOTAL, is_total, subtotal_notes
from weald.tables.grid import Grid, trimmed
from weald.tables.notes import Note

MOST_FOOTER_ROWS = 12
_FOOTNOTE = re.compile(
    r"(?i)```|#\s|\*+\s*\w|©|\(?[0-9,]+ (?:rows?|records?)\b|end of "
    r"|(?:sources?|notes?|rows|records|count|total \w+)\s*:"
    r"|(?:generated|exported|printed|created) (?:on|by|at|from)\b"
)


def is_footer(row: Sequence[str], *, set_apart: bool) -> bool:
    """Whether a row that is too short, and is below the table, is a remark and not a record cut short."""
    first = next(filter(None, row), "")
    remark = set_apart and sum(map(bool, row)) == 1 and " " in first
    return remark or bool(_FOOTNOTE.match(first) or TOTAL.fullmatch(first))


def footer_note(row: Sequence[str], line: int) -> Note:
    return Note("footer", f"Skipped {quoted(next(filter(None, row)))} below the table.", None, 1, line)


def empty_row_notes(empty_lines: Ints, kept_lines: Ints) -> list[Note]:
    """Empty lines at the very end are not worth a note."""
    if not len(lines := empty_lines[empty_lines < kept_lines.max(initial=0)]):
        return []
    return [
        Note(
            "empty-rows",
            f"Skipped {counted(len(lines), 'row')} with nothing in.",
            None,
            len(lines),
            int(lines[0]),
        )
    ]


def only_data(grid: Grid, header: Sequence[str] | None, *, is_last: bool, is_whole: bool) -> Grid:
    """`grid`, which is all text, without the rows that are not data."""
    if len(grid.names) == 1:  # an empty line is then how a gap is written
        written = grid.cells([0])
        is_cell = ((written == "") | (written.str.strip_chars() != "")).fill_null(False).to_numpy()
        return grid.take(slice(np.flatnonzero(is_cell).max(initial=-1) + 1)) if is_last else grid
    first = grid.cells([0]).str.strip_chars().fill_null("")
    empty = _rows_equal_to(grid, first, [""] * len(grid.names))
    again = _rows_equal_to(grid, first, header) if header else empty[:0]
    notes = empty_row_notes(grid.lines[empty], np.delete(grid.lines, empty))
    if len(again):
        message = f"Skipped {counted(len(again), 'row')} repeating the header."
        notes.append(Note("repeated-header", message, None, len(again), int(grid.lines[again[0]])))
    if len(unwanted := np.union1d(empty, again)):
        grid = grid.take(np.delete(np.arange(grid.n_rows), unwanted)).noting(*notes)
    if is_last:
        grid = _without_footers(grid, is_whole)
    return grid.noting(*subtotal_notes(grid))


def _rows_equal_to(grid: Grid, first: pl.Series, cells: Sequence[str]) -> Ints:
    """Narrow the candidates by ever larger groups of columns: the first alone nearly always leaves none."""
    rows, start = np.flatnonzero((first == cells[0]).to_numpy()), 1
    while len(rows) and start < len(cells):
        columns = np.arange(start, min(4 * start, len(cells)))
        wanted = pl.Series(list(cells)).gather(np.repeat(columns, len(rows)))
        equal = (trimmed(grid.take(rows).cells(columns)) == wanted).to_numpy()
        rows, start = rows[equal.reshape(len(columns), -1).all(axis=0)], 4 * start
    return rows


def _without_footers(grid: Grid, is_whole: bool) -> Grid:
    """Peel rows from the bottom while they are totals or remarks."""
    notes: list[Note] = []
    while grid.n_rows > 1 and len(notes) < MOST_FOOTER_ROWS:
        row, line, above = grid.row(-1), int(grid.lines[-1]), grid.take(slice(-1))
        lone = bool(row[0]) and not any(row[1:])
        if lone and is_footer(row, set_apart=line > above.lines[-1] + 1) and row[0] not in above.column(0):
            notes.append(footer_note(row, line))
        elif is_total(row, above, is_whole):
            notes.append(
                Note("totals", "Skipped a row of totals or averages below the table.", None, 1, line)
            )
        else:
            break
        grid = above
    return grid.noting(*reversed(notes))
