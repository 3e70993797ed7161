"""Labels kept in a file of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from weald.core.errors import WealdError
from weald.core.notes import Note, NoteKind
from weald.core.spelling import Opt
from weald.core.text import counted, listed, quoted
from weald.tables.grid import Grid
from weald.tables.hints import ColumnHint
from weald.tables.levels import match_levels, match_names
from weald.tables.schema import Kind
from weald.tables.type_inference import is_named_as_counter, is_named_as_id

LABEL = "label"


def with_labels(
    grids: Iterator[Grid], labels: Grid, ids: Sequence[str], target: str | None
) -> Iterator[Grid]:
    """Join by id, or by position if the file holds nothing but one label for each row."""
    if not labels.has_header:
        names = [*labels.names[:-1], target or LABEL] if len(labels.names) <= 2 else labels.names
        labels = replace(labels, names=names)
    if len(labels.names) == 1:
        return _by_position(grids, labels)
    return (_by_id(grid, labels, ids) for grid in grids)


def _by_position(grids: Iterator[Grid], labels: Grid) -> Iterator[Grid]:
    cells, done, source = labels.column(0), 0, ""
    note = Note(NoteKind.LABELS, f"{quoted(labels.names[0])} was taken from {labels.source}, row by row.")
    for grid in grids:
        if done + grid.n_rows <= labels.n_rows:
            yield _adding(grid, labels, labels.names[0], cells.slice(done, grid.n_rows)).noting(note)
        done, source = done + grid.n_rows, grid.source
    if done != labels.n_rows:
        raise WealdError(
            f"{labels.source} has {counted(labels.n_rows, 'label')}, "
            f"but {source} has {counted(done, 'row')}. "
            "With no id to join on, there must be one label for each row."
        )


def _by_id(grid: Grid, labels: Grid, ids: Sequence[str]) -> Grid:
    own, theirs = _key_columns(grid, labels, ids)
    keys, known = grid.column(own).to_list(), labels.column(theirs).to_list()
    row_of = _rows_by_id(labels, known)
    matches = match_levels(set(keys), list(row_of))
    claimed = {key for key in matches if key in row_of}  # 007 is not also 7, when both are there
    matches = {key: match for key, match in matches.items() if key == match or match not in claimed}
    if not matches:
        raise WealdError(
            f"No id in column {quoted(grid.names[own])} of {grid.source} is in {labels.source}, whose ids "
            f"are {listed(known, 3)}. Name the id column with {Opt('id', ...)}."
        )
    rows = pl.Series([row_of.get(matches.get(key, "")) for key in keys], dtype=pl.UInt32)
    message = (
        f"Labels were taken from {labels.source}, "
        f"joining {quoted(labels.names[theirs])} to {quoted(grid.names[own])}."
    )
    notes = [Note(NoteKind.LABELS, message)]
    if lost := rows.null_count():
        first = int(rows.is_null().arg_max() or 0)
        message = f"{labels.source} has no label for {counted(lost, 'row')}, such as {quoted(keys[first])}."
        notes.append(Note(NoteKind.UNLABELLED, message, None, lost, int(grid.lines[first]), warning=True))
    declared = {**grid.declared, grid.names[own]: ColumnHint(Kind.IDENTIFIER, "the labels are joined on it")}
    for at, name in enumerate(labels.names):
        if at != theirs:
            grid = _adding(grid, labels, name, labels.column(at).gather(rows))
    return replace(grid, declared=declared).noting(*notes)


def _key_columns(grid: Grid, labels: Grid, ids: Sequence[str]) -> tuple[int, int]:
    """The column given as `id`, else one that both files name, else the first of each."""
    shared = match_names(labels.names, grid.names) if labels.has_header else {}
    asked = list(match_names(ids, grid.names).values())
    own = next(
        (name for name in asked if name in shared.values()),
        next(iter([*asked, *shared.values()]), grid.names[0]),
    )
    theirs = next((name for name, match in shared.items() if match == own), labels.names[0])
    if not asked and not shared and not _first_column_names_rows(grid):
        raise WealdError(
            f"{labels.source} has several columns, so it is joined by id, but shares no column name with "
            f"{grid.source}. Name the id column with {Opt('id', ...)}."
        )
    return grid.names.index(own), labels.names.index(theirs)


def _first_column_names_rows(grid: Grid) -> bool:
    """A measurement can match some ids by chance, so bare numbers need a name that says what they are."""
    name, cells = grid.names[0], grid.column(0)
    if name in grid.declared or is_named_as_id(name):
        return True
    said = is_named_as_counter(name) and grid.has_header
    return cells.n_unique() == grid.n_rows and (said or cells.str.contains(r"^0[0-9]|[^0-9.,+-]").all())


def _rows_by_id(labels: Grid, ids: list[str]) -> dict[str, int]:
    row_of: dict[str, int] = {}
    for row, key in enumerate(ids):
        if key and (first := row_of.setdefault(key, row)) != row and _differ(labels, first, row):
            raise WealdError(
                f"{labels.source}: the id {quoted(key)} has different labels on lines {labels.lines[first]} "
                f"and {labels.lines[row]}. Keep one."
            )
    return row_of


def _differ(labels: Grid, one: int, other: int) -> bool:
    columns = np.arange(len(labels.names))
    first, second = (labels.take(slice(row, row + 1)).cells(columns) for row in (one, other))
    return not first.equals(second)


def _adding(grid: Grid, labels: Grid, name: str, cells: pl.Series) -> Grid:
    if name in grid.names:
        raise WealdError(
            f"Both {grid.source} and {labels.source} have a column {quoted(name)}. Rename one of them."
        )
    return grid.with_column(name, cells)
