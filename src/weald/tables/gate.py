"""The gate for new data: read it as the training data was read, and flag what the model has not met."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from weald.core.arrays import Bools, Floats, Ints
from weald.core.errors import WealdError
from weald.core.text import counted, quoted
from weald.tables.categories import respelling_notes
from weald.tables.cells import GAP_SIGNS, GAP_WORDS, Cells, cells_of
from weald.tables.convert import ORDER_NAMES, gaps_among_numbers, read_dates, read_numbers
from weald.tables.flags import Flags
from weald.tables.grid import Grid
from weald.tables.habits import Habits, habits_of
from weald.tables.hints import Hints
from weald.tables.levels import match_levels
from weald.tables.matching import checked_level_map, match_columns, with_more_missing
from weald.tables.notes import Note, condensed
from weald.tables.plain import in_blocks, parse_plain
from weald.tables.schema import Column, Kind, Schema
from weald.tables.table import Storage, Table, Written


class Batch(NamedTuple):
    """Some rows of new data: the typed inputs, the identifier columns as text, and each row's flags."""

    table: Table
    identifiers: pl.DataFrame
    flags: pl.Series


class Gate:
    """Admits the grids of one source in order, and sums up afterwards."""

    def __init__(
        self,
        schema: Schema,
        needed: Sequence[str],
        hints: Hints,
        level_map: Mapping[str, Mapping[str, str]] | None = None,
        strict: bool = False,
        target: str | None = None,
    ) -> None:
        self._training, self._hints, self._target = schema, hints, target
        wanted = [*needed, *([] if target is None or target in needed else [target])]
        self._schema = with_more_missing(schema, hints).select(wanted)
        self._level_map = checked_level_map(level_map or {}, schema)
        self._flags = Flags(self._schema, target, strict)
        self._habits: Habits | None = None
        self._orders: dict[str, str] = {}
        self._notes: dict[tuple[str, str | None], Note] = {}

    @property
    def notes(self) -> tuple[Note, ...]:
        return condensed([*self._notes.values(), *self._flags.notes()])

    def admit(self, grid: Grid) -> Batch:
        grid, identifiers, notes = match_columns(grid, self._training, self._schema.names, self._hints)
        columns = self._schema.columns
        if self._habits is None or self._habits.mark is None:
            self._habits = habits_of(grid, self._hints)
        self._remember([*grid.notes, *notes])
        matrix, is_plain = self._plain_numbers(grid)
        storage = Storage(
            grid.lines,
            matrix,
            {
                columns[at].name: int(grid.slots[at]) if grid.is_sparse else at
                for at in np.flatnonzero(is_plain).tolist()
            },
            values := {},
            written := {},
        )
        careful = np.flatnonzero(~is_plain)
        converted = (
            cells
            for block in in_blocks(lambda block: list(cells_of(grid, block)), grid, careful)
            for cells in block
        )
        for at, cells in zip(careful.tolist(), converted, strict=True):
            numbers, written[cells.name] = self._convert(columns[at], cells)
            if numbers is not None:
                values[cells.name] = numbers
        table = Table(self._schema, (), grid.source, storage)
        return Batch(table, identifiers, self._flags.of(table))

    def _plain_numbers(self, grid: Grid) -> tuple[Floats, Bools]:
        """The matrix of the columns that need no care, and which those are."""
        simple = np.array([self._is_simple(column) for column in self._schema], bool)
        if grid.is_sparse:
            return grid.numbers, simple & ~grid.is_text
        matrix = np.empty((len(grid.names), grid.n_rows))
        mark = self._habits_for(next((one for one in self._schema if one.spelling == ","), None)).likely_mark

        def parse(columns: Ints) -> None:
            matrix[columns], simple[columns], _ = parse_plain(grid, columns, mark)

        list(in_blocks(parse, grid, np.flatnonzero(simple)))
        return matrix.T, simple

    def _is_simple(self, column: Column) -> bool:
        special = column.missing or column.name == self._target or column.name in self._level_map
        return column.kind is Kind.NUMBER and not special and column.unit != "%"

    def _habits_for(self, column: Column | None) -> Habits:
        """The new file's own habits, and where it shows none, those of the training file."""
        assert self._habits is not None
        if column is None:
            return self._habits
        if column.kind is Kind.DATE:
            return replace(
                self._habits, order=self._orders.get(column.name) or self._habits.order or column.spelling
            )
        return replace(self._habits, usual_mark=column.spelling or self._habits.usual_mark)

    def _convert(self, column: Column, cells: Cells) -> tuple[Floats | None, Written]:
        gaps = cells.blank | cells.spelling(column.missing)
        if column.kind.has_levels:
            values, gaps = self._levels(column, cells, gaps)
            if column.name == self._target:
                return values[cells.positions], _labels(column, cells, values, gaps)
        elif column.kind in (Kind.NUMBER, Kind.DATE):
            gaps |= gaps_among_numbers(cells)
            values = self._measures(column, cells, gaps)
        else:
            return None, cells.written(gaps | cells.matching(GAP_SIGNS))
        return values[cells.positions], cells.written(gaps)

    def _measures(self, column: Column, cells: Cells, gaps: Bools) -> Floats:
        if column.kind is Kind.DATE:
            reading = read_dates(cells, gaps, self._habits_for(column))
            self._keep_one_order(cells, reading.spelling)
        else:
            reading = read_numbers(cells, gaps, self._habits_for(column), column.unit or None)
        self._remember(reading.notes)
        values = reading.values
        if reading.unit == "%" and not column.unit and (column.high or 0) > 1.5:
            values = np.where(cells.numerals.units == "%", np.round(values * 100, 10), values)
            message = "percents were not divided by 100, as the training values were not."
            self._remember([Note("number-spelling", message, column.name)])
        if column.name != self._target:
            self._flags.mark("unreadable", cells, reading.strays)
        return values

    def _keep_one_order(self, cells: Cells, order: str) -> None:
        """Earlier rows are already decided, so a file may not turn out to have had the other order."""
        if order and self._orders.setdefault(cells.name, order) != order:
            text, line = cells.first(cells.moments.proving(order))
            raise WealdError(
                f"{cells.source}, column {quoted(cells.name)}: {quoted(text)} on line {line} is written "
                f"{ORDER_NAMES[order]}, unlike the dates before it. Give --dates {order} if they all are."
            )

    def _levels(self, column: Column, cells: Cells, gaps: Bools) -> tuple[Floats, Bools]:
        texts, renames = cells.texts(), self._level_map.get(column.name, {})
        renamed = {text: renames[old] for text, old in match_levels(texts, list(renames)).items()}
        level_of = match_levels(texts, column.levels) | renamed
        numbers = {level: number for number, level in enumerate(column.levels)}
        values = np.array([numbers[level_of[text]] if text in level_of else np.nan for text in texts], float)
        gaps = gaps | (np.isnan(values) & (cells.matching(GAP_SIGNS) | cells.matching(GAP_WORDS)))
        values[gaps] = np.nan
        respelled = np.array([level_of.get(text, text) != text for text in texts], bool) & ~gaps
        self._remember(respelling_notes(cells, respelled, level_of))
        if column.name != self._target:
            self._flags.mark("unseen", cells, np.isnan(values) & ~gaps)
        return values, gaps

    def _remember(self, notes: Sequence[Note]) -> None:
        """Keep one note of each kind for a column, with the count over all batches."""
        for note in notes:
            first = self._notes.setdefault((note.kind, note.column), note)
            if first is not note and first.count and note.count and note.line not in (None, first.line):
                total, noun = first.count + note.count, "cell" if note.column else "row"
                message = first.message.replace(counted(first.count, noun), counted(total, noun))
                self._notes[note.kind, note.column] = replace(first, count=total, message=message)


def _labels(column: Column, cells: Cells, values: Floats, gaps: Bools) -> Written:
    """The target in its training spelling. A label that training never saw stays as it is written."""
    labels = [
        text if np.isnan(code) else column.levels[int(code)]
        for text, code in zip(cells.texts(), values, strict=True)
    ]
    return Written(
        pl.Series(labels, dtype=pl.String), np.where(gaps, -1, np.arange(len(gaps)))[cells.positions]
    )
