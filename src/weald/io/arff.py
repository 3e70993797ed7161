"""Weka's ARFF, dense or sparse. Its header declares each column's kind."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from weald.core.errors import WealdError
from weald.core.text import counted, quoted
from weald.io import limits
from weald.io.decoding import Decoder
from weald.io.request import ReadRequest
from weald.io.source import Source
from weald.io.svmlight import sparse_matrix
from weald.tables.grid import Grid
from weald.tables.hints import ColumnHint
from weald.tables.schema import Kind

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)")
_VALUE = re.compile(rf"\s*((?:[0-9]+\s+)?(?:{_QUOTED})|[^,\t]*?)\s*[,\t]")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC = ("numeric", "real", "integer")


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool
    levels: list[str]


def read_arff(source: Source, request: ReadRequest) -> Iterator[Grid]:
    decoder = Decoder(source, request.options.encoding)
    attributes: list[_Attribute] = []
    in_data = False
    for block in decoder.blocks(whole=request.whole):
        rows = []
        for line, text in enumerate(map(str.strip, block.data.decode().split("\n")), block.line):
            if not text or text.startswith(("%", "```")):
                continue
            if in_data:
                rows.append((line, text))
            elif text.lower().startswith("@data"):
                in_data = True
                limits.check_columns(source.name, len(attributes))
            elif not text.lower().startswith("@relation"):
                attributes.append(_attribute(source.name, line, text))
        if rows:
            grid = (_sparse_grid if rows[0][1].startswith("{") else _dense_grid)(
                source.name, attributes, rows
            )
            limits.check_cells(grid)
            nominal = ColumnHint(Kind.CATEGORY, "the file declares its levels")
            declared = {
                one.name: nominal
                for one, text in zip(attributes, grid.is_text, strict=True)
                if one.levels and text
            }
            yield replace(grid, declared=declared, notes=tuple(decoder.notes))
            decoder.notes.clear()


def _attribute(source: str, line: int, text: str) -> _Attribute:
    found = _ATTRIBUTE.fullmatch(text)
    kind = found[2].lower() if found else ""
    if not found or not kind.startswith(("{", "string", "date", *_NUMERIC)):
        raise WealdError(
            f"{source}, line {line}: expected @data, or an @attribute that is numeric, nominal, "
            "string or date, "
            f"but found {quoted(text)}."
        )
    levels = _values(found[2][1 : found[2].rfind("}")]) if kind.startswith("{") else []
    return _Attribute(_unquoted(found[1]), kind.startswith(_NUMERIC), levels)


def _fields(text: str) -> list[str]:
    return _VALUE.findall(text + ",") if "'" in text or '"' in text or "\t" in text else text.split(",")


def _values(text: str) -> list[str]:
    return [_unquoted(field.strip()) for field in _fields(text)]


def _unquoted(text: str) -> str:
    if len(text) < 2 or text[0] not in "'\"" or text[-1] != text[0]:
        return text
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text[1:-1])


def _dense_grid(source: str, attributes: Sequence[_Attribute], rows: Sequence[tuple[int, str]]) -> Grid:
    cells: list[str] = []
    for line, text in rows:
        values = _values(text)
        if len(values) == len(attributes) + 1 and not values[-1]:
            values.pop()
        if len(values) != len(attributes):
            raise WealdError(
                f"{source}, line {line}: this line has {counted(len(values), 'value')}, "
                f"but the header declares {len(attributes):,}. Correct or remove it."
            )
        cells += values
    lines = np.array([line for line, _ in rows])
    return Grid.by_rows(source, [one.name for one in attributes], lines, pl.Series(cells, dtype=pl.String))


def _sparse_grid(source: str, attributes: Sequence[_Attribute], rows: Sequence[tuple[int, str]]) -> Grid:
    """What a row leaves out is 0, or a nominal's first level. Flags of 0 and 1 stay in the sparse matrix."""
    texts = {
        at: [one.levels[0] if one.levels else ""] * len(rows)
        for at, one in enumerate(attributes)
        if not one.is_numeric and one.levels != ["0", "1"]
    }
    counts, indices, values = np.zeros(len(rows), np.int64), [], []
    for row, (line, text) in enumerate(rows):
        for entry in filter(str.strip, _fields(text.removeprefix("{").removesuffix("}"))):
            try:
                index, value = entry.split(None, 1)
                if int(index) in texts:
                    texts[int(index)][row] = _unquoted(value.strip())
                    continue
                indices.append(range(len(attributes)).index(int(index)))
                values.append(np.nan if value.strip() == "?" else float(value))
                counts[row] += 1
            except ValueError:
                raise WealdError(
                    f"{source}, line {line}: {quoted(entry)} is not a column's number and its value."
                ) from None
    lines = np.array([line for line, _ in rows])
    numbers = np.nan_to_num(np.array(values), nan=np.nan, posinf=np.nan, neginf=np.nan)
    matrix = sparse_matrix(source, lines, counts, np.array(indices, np.int64), numbers, len(attributes))
    columns = [
        pl.Series(texts[at], dtype=pl.String) if at in texts else None for at in range(len(attributes))
    ]
    grid = Grid.by_columns(source, [one.name for one in attributes], lines, columns, matrix)
    return replace(grid, slots=np.where(grid.is_text, grid.slots, np.arange(len(attributes))))
