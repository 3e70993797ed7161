"""One sheet of a spreadsheet."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from weald.core.errors import WealdError
from weald.core.text import listed, printable, quoted
from weald.files import limits
from weald.files.body import only_data
from weald.files.layout import SAMPLE_ROWS, find_layout
from weald.files.request import Request
from weald.files.source import PIECE, Source
from weald.tables.grid import Grid
from weald.tables.levels import match_names
from weald.tables.notes import Note

_CELL_ADDRESS = r'<(?:\w+:)?c [^>]*?\br="[A-Z]{1,3}[0-9]{1,7}"[^>/]*>'
_TIME_OF_DAY = r"^1899-12-31 ([0-9:]{8}).*"


def read_workbook(source: Source, request: Request) -> Iterator[Grid]:
    content = source.whole()
    try:
        if source.head.startswith(b"PK"):
            _check_size(source.name, content)
        cells, notes = _chosen_sheet(source.name, fastexcel.read_excel(content), request.options.sheet)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise WealdError(
            f"Cannot read {source.name} as a workbook: {printable(str(error).splitlines()[0])}. "
            "If it has a password, save a copy without one."
        ) from error
    lines = np.arange(cells.height) + 1
    grid = Grid.by_columns(source.name, [""] * cells.width, lines, cells.get_columns())
    grid = grid.take(slice(request.options.skip, None))
    rows = [grid.row(row) for row in range(min(grid.n_rows, SAMPLE_ROWS))]
    at_top = request.options.skip is not None
    layout = find_layout(
        rows, grid.lines[: len(rows)].tolist(), request.header, request.expected, at_top=at_top
    )
    header = None if layout.header is None else rows[layout.header]
    grid = replace(
        grid, names=header or grid.names, has_header=header is not None, notes=(*notes, *layout.notes)
    )
    yield only_data(grid.take(slice(layout.body, None)), header, is_last=True, is_whole=True)


def _chosen_sheet(
    source: str, book: fastexcel.ExcelReader, asked: str | int | None
) -> tuple[pl.DataFrame, list[Note]]:
    names = book.sheet_names
    if asked is not None:
        name = match_names([str(asked)], names).get(str(asked))
        if name is None and str(asked).isdecimal() and 1 <= int(asked) <= len(names):
            name = names[int(asked) - 1]
        if name is None:
            raise WealdError(
                f"{source} has no sheet {quoted(str(asked))}. Its sheets are {listed(names, 10)}."
            )
    else:
        sizes = {name: _visible_size(book, name) for name in names}
        used = [name for name in names if sizes[name]]
        # A cover sheet or a page of notes is far smaller than the table.
        name = next(
            (one for one in used if 10 * sizes[one] >= max(sizes.values())), names[0] if names else ""
        )
    cells = _cells(book, name)
    if not cells.height:
        raise WealdError(f"The sheet {quoted(name)} of {source} is empty.")
    if asked is not None or len(names) == 1:
        return cells, []
    message = f"Read the sheet {quoted(name)}, of {listed(names)}. Choose another with --sheet."
    return cells, [Note("sheet", message, warning=len(used) > 1)]


def _visible_size(book: fastexcel.ExcelReader, name: str) -> int:
    if len(book.sheet_names) == 1:
        return 1
    try:
        sheet = book.load_sheet(name, header_row=None, n_rows=0)
    except fastexcel.FastExcelError:  # a chart
        return 0
    return sheet.total_height * sheet.width if sheet.visible == "visible" else 0


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    """Every cell as text. fastexcel rounds numbers in writing them, so their exact values are fetched too."""
    texts, numbers = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()
        for dtype in ("string", "float")
    )
    if not texts.width:
        return texts
    both = pl.DataFrame({"text": pl.concat(texts.get_columns()), "number": pl.concat(numbers.get_columns())})
    rounded = pl.col("text").cast(pl.Float64, strict=False) != pl.col("number")
    exact = pl.when(rounded).then(pl.col("number").cast(pl.String)).otherwise("text")
    cells = both.select(exact.str.replace(_TIME_OF_DAY, "$1")).to_series()
    return pl.DataFrame({str(at): cells.slice(at * texts.height, texts.height) for at in range(texts.width)})


def _check_size(source: str, content: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far corner can take all the memory there is."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > min(
            limits.LARGEST_WORKBOOK, max(limits.FREE_EXPANSION, limits.MOST_EXPANSION * len(content))
        ):
            raise WealdError(
                f"{source} expands to {size:,} bytes, which is past the limit for a workbook. Save it as CSV."
            )
        for member in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                with archive.open(member) as stream:
                    rows, columns = _extent(stream)
                if rows * columns > limits.MOST_SHEET_CELLS:
                    raise WealdError(
                        f"{source}: {Path(member).stem} spans {rows:,} rows by {columns:,} columns, and the limit is "
                        f"{limits.MOST_SHEET_CELLS:,} cells. Delete any stray cell far from the table, or save it as CSV."
                    )


def _extent(stream: Any) -> tuple[int, int]:
    rows, columns, tail = 0, 0, b""
    while piece := stream.read(PIECE):
        tags = (
            pl.Series([(tail + piece).decode("latin-1")])
            .str.extract_all(_CELL_ADDRESS)
            .explode()
            .drop_nulls()
        )
        if len(tags):
            letters, numbers = tags.str.extract_groups(r'\br="([A-Z]+)([0-9]+)').struct.unnest().get_columns()
            rows = max(rows, int(numbers.cast(pl.Int64).to_numpy().max()))
            columns = max(columns, *map(_column_number, letters.unique()))
        tail = piece[-200:]
    return rows, columns


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
