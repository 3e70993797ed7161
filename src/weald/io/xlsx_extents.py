"""What fastexcel does not tell about an xlsx file: each sheet's extent, and where its error cells are."""

import io
import zipfile
from pathlib import PurePosixPath
from typing import IO, NamedTuple
from xml.etree import ElementTree

import polars as pl

from weald.core.errors import WealdError
from weald.core.text import quoted
from weald.io import limits
from weald.io.source import PIECE

_CELL = r'<(?:\w+:)?c [^>]*?\br="[A-Z]{1,3}[0-9]{1,7}"(?:[^>]*[^>/])?>'
_WORKBOOK, _RELATIONS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


class SheetExtent(NamedTuple):
    rows: int
    columns: int
    error_rows: list[int]  # one for each error cell


def sheet_extents(source: str, content: bytes) -> dict[str, SheetExtent]:
    """Each sheet by name. A sheet is loaded as a full rectangle, so one that reaches too far is refused."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        most = min(limits.LARGEST_WORKBOOK, max(limits.FREE_EXPANSION, limits.MOST_EXPANSION * len(content)))
        if size > most:
            raise WealdError(f"{source} expands to {size:,} bytes, past the limit. Save it as CSV.")
        extents = {}
        for name, member in _sheet_members(archive).items():
            with archive.open(member) as stream:
                found = extents[name] = _extent(stream)
            if found.rows * found.columns > limits.MOST_SHEET_CELLS:
                raise WealdError(
                    f"{source}: the sheet {quoted(name)} spans {found.rows:,} rows by {found.columns:,} "
                    f"columns, and the limit is {limits.MOST_SHEET_CELLS:,} cells. "
                    "Delete any stray cell far from the table, or save it as CSV."
                )
    return extents


def _sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    members = {PurePosixPath(name).name: name for name in archive.namelist() if "worksheets/" in name}
    if not {_WORKBOOK, _RELATIONS} <= set(archive.namelist()):
        return {}
    relations = ElementTree.fromstring(archive.read(_RELATIONS))
    files = {link.get("Id"): PurePosixPath(link.get("Target", "")).name for link in relations}
    return {
        sheet.get("name", ""): members[files[link]]
        for sheet in ElementTree.fromstring(archive.read(_WORKBOOK)).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and files.get(link) in members
    }


def _extent(stream: IO[bytes]) -> SheetExtent:
    rows, columns, error_rows, rest = 0, 0, [], b""
    while piece := stream.read(PIECE):
        xml, _, rest = (rest[-1000:] + piece).rpartition(b">")
        tags = pl.Series([xml.decode("latin-1") + ">"]).str.extract_all(_CELL).explode().drop_nulls()
        if len(tags):
            letters, digits = tags.str.extract_groups(r'\br="([A-Z]+)([0-9]+)').struct.unnest().get_columns()
            numbers = digits.cast(pl.Int64)
            rows = max(rows, int(numbers.to_numpy().max()))
            columns = max(columns, *map(_column_number, letters.unique()))
            error_rows += numbers.filter(tags.str.contains(' t="e"', literal=True)).to_list()
    return SheetExtent(rows, columns, error_rows)


def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
