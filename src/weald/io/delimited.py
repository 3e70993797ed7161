"""CSV and its kin."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from weald.core.errors import WealdError
from weald.core.notes import Note, NoteKind
from weald.core.spelling import Opt
from weald.core.text import counted, quoted
from weald.io import limits
from weald.io.csv_records import CsvRecords, has_width, read_cells, split_records
from weald.io.decoding import Decoder, TextBlock
from weald.io.layout import SAMPLE_ROWS, find_layout
from weald.io.non_data_rows import MOST_FOOTER_ROWS, empty_row_notes, footer_note, is_footer, only_data
from weald.io.options import SPACES
from weald.io.request import ReadRequest
from weald.io.separators import find_separator
from weald.io.source import Source
from weald.tables.grid import PADDING, Grid

_SEPARATOR_LINE = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*\n', re.IGNORECASE)
_SAMPLE_BYTES = 500_000


@dataclass(frozen=True)
class _Shape:
    """What the first block showed. Records have `width` fields, of which the header may name fewer."""

    header: list[str] | None
    width: int


def read_delimited(source: Source, request: ReadRequest) -> Iterator[Grid]:
    decoder = Decoder(source, request.options.encoding)
    shape: _Shape | None = None
    for records, notes, is_last in _records(decoder.blocks(whole=request.whole), request):
        is_whole = is_last and shape is None
        if shape is None:
            shape, records, found = _find_shape(source.name, records, request)
            notes += found
        grid = _grid(source.name, records, shape, is_last)
        grid = replace(grid, notes=(*decoder.notes, *notes, *grid.notes))
        decoder.notes.clear()
        yield only_data(grid, shape.header, is_last=is_last, is_whole=is_whole)


def _records(
    blocks: Iterator[TextBlock], request: ReadRequest
) -> Iterator[tuple[CsvRecords, list[Note], bool]]:
    separator, skip, rest = request.options.separator, request.options.skip or 0, b""
    for data, line, is_last in blocks:
        if line <= skip:
            data, line = b"".join(data.split(b"\n", skip + 1 - line)[skip + 1 - line :]), skip + 1
        if line == 1 and (declared := _SEPARATOR_LINE.match(data)):
            data, line, separator = data[declared.end() :], 2, separator or declared[1].decode()
        if not (data or rest):
            continue
        separator = separator or find_separator(data)
        records, left, loose = split_records(
            rest + data, line - rest.count(b"\n"), separator, is_last=is_last
        )
        rest, notes = left, []
        if loose:
            message = "Quotation marks that enclose no whole cell were kept as text."
            notes.append(Note(NoteKind.QUOTES, message, line=loose))
        if len(records):
            yield records, notes, is_last


def _find_shape(
    source: str, records: CsvRecords, request: ReadRequest
) -> tuple[_Shape, CsvRecords, Sequence[Note]]:
    enough = max(10, int(np.searchsorted(records.starts, _SAMPLE_BYTES)))
    sample = records.between(0, min(len(records), SAMPLE_ROWS, enough))
    limits.check_columns(source, int(sample.widths().max()))
    rows = [[cell.strip(PADDING) for cell in sample.fields(at)] for at in range(len(sample))]
    names_first = _has_row_names(rows, records.separator)
    padded = [["", *rows[0]], *rows[1:]] if names_first else rows
    layout = find_layout(padded, sample.lines.tolist(), request)
    widths = Counter(len(row) for row in rows[layout.body :] if any(row))
    width = widths.most_common(1)[0][0] if widths else 0
    notes = list(layout.notes)
    if names_first:
        notes.append(
            Note(NoteKind.ROW_NAMES, "The header is one field short, so each row starts with its name.")
        )
    header = None if layout.header is None else padded[layout.header]
    if header is not None:
        while len(header) > max(width, 1) and not header[-1]:
            header.pop()
        if width < len(header) or any(any(row[len(header) :]) for row in rows[layout.body :]):
            width = len(header)
    return _Shape(header, max(width, 1)), records.between(layout.body, len(records)), notes


def _has_row_names(rows: Sequence[Sequence[str]], separator: str) -> bool:
    """Whether each row starts with its name and the header has no cell above that, as R writes tables."""
    body = [row for row in rows[1:] if any(row)]
    if separator == "," or len(body) < 2 or len(rows[0]) < 2 or not any(row[-1] for row in body):
        return False
    names = [row[0] for row in body]
    numbered = names == [str(number + 1) for number in range(len(names))]
    named = len(set(names)) == len(names) and all(re.search("[A-Za-z]", name) for name in names)
    return (numbered or named) and all(len(row) == len(rows[0]) + 1 for row in body)


def _grid(source: str, records: CsvRecords, shape: _Shape, is_last: bool) -> Grid:
    notes: list[Note] = []
    cells = None
    if has_width(records, shape.width):
        with suppress(pl.exceptions.PolarsError):  # a long line made up for a short one
            cells = read_cells(records, shape.width)
    if cells is None:
        records, notes = _with_even_widths(source, records, shape, is_last)
        cells = read_cells(records, shape.width)
    text, by_rows = cells
    n_rows, columns = len(records), np.arange(shape.width)
    grid = Grid(
        source,
        [*(shape.header or ()), *[""] * (shape.width - len(shape.header or ()))],
        records.lines,
        text,
        np.arange(n_rows) * (shape.width if by_rows else 1),
        columns * (1 if by_rows else n_rows),
        np.ones(shape.width, bool),
        notes=tuple(notes),
        has_header=shape.header is not None,
        separator=records.separator,
    )
    if np.diff(records.starts).max(initial=0) > limits.LONGEST_CELL:
        limits.check_cells(grid)
    if shape.header is None:
        return grid
    for at in range(len(shape.header), shape.width):
        if (extra := grid.column(at) != "").any():
            raise _ragged(source, records, int(extra.arg_max() or 0), replace(shape, width=len(shape.header)))
    return grid.select(columns[: len(shape.header)])


def _with_even_widths(
    source: str, records: CsvRecords, shape: _Shape, is_last: bool
) -> tuple[CsvRecords, list[Note]]:
    """Drop empty lines and footers, and even out separators at the ends of lines where nothing is lost."""
    uneven = np.flatnonzero(records.widths() != shape.width).tolist()
    if not uneven:
        return records, []
    dropped: list[int] = []
    parts, empty, notes, done = [], [], [], 0
    for at in uneven:
        parts.append(records.between(done, at).body())
        done, row = at + 1, [cell.strip(PADDING) for cell in records.fields(at)]
        below = len(records) - at
        at_foot = is_last and below <= min(MOST_FOOTER_ROWS, len(uneven)) and uneven[-below] == at
        if not any(row):
            empty.append(at)
        elif shape.header and len(row) >= len(shape.header) and not any(row[len(shape.header) :]):
            parts.append(_record(row[: len(shape.header)], shape.width, records.separator))
        elif len(row) > shape.width and not any(row[shape.width :]):
            parts.append(_record(row[: shape.width], shape.width, records.separator))
        elif at_foot and is_footer(row, set_apart=at - 1 in (*empty[-1:], *dropped[-1:])):
            dropped.append(at)
            notes.append(footer_note(row, int(records.lines[at])))
        else:
            raise _ragged(source, records, at, shape)
    parts.append(records.between(done, len(records)).body())
    lines = np.delete(records.lines, dropped + empty)
    notes = empty_row_notes(records.lines[empty], lines) + notes
    return CsvRecords.of(b"".join(parts), records.separator, lines), notes


def _record(cells: Sequence[str], width: int, separator: str) -> bytes:
    fields = ['"' + cell.replace('"', '""') + '"' for cell in cells] + [""] * (width - len(cells))
    return (separator.join(fields) + "\n").encode()


def _ragged(source: str, records: CsvRecords, at: int, shape: _Shape) -> WealdError:
    fields = records.fields(at)
    expected = f"the header has {len(shape.header):,}" if shape.header else f"the others have {shape.width:,}"
    advice = (
        "Put quotes around any value that holds the separator"
        if len(fields) > shape.width
        else "Fill it in or remove it"
    )
    text = quoted(records.separator.join(fields).replace("\t", SPACES))
    return WealdError(
        f"{source}, line {records.lines[at]}: this line has {counted(len(fields), 'field')}, but "
        f"{expected}: {text}. {advice}, or correct {Opt('separator', ...)} or {Opt('skip', ...)}."
    )
