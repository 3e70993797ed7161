"""JSON Lines, or one JSON array of records. Nested objects become columns named `outer.inner`."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from weald.core.errors import WealdError
from weald.core.text import quoted
from weald.io import limits
from weald.io.decoding import Decoder, TextBlock
from weald.io.request import ReadRequest
from weald.io.source import Source
from weald.tables.grid import Grid
from weald.tables.levels import match_names

_BETWEEN = re.compile(r"(?:[\s,\x1e]+|```\w*)*")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class _Object(list[tuple[str, Any]]):
    """An object's members in order, with any repeats."""


# Numbers stay as written: 9007199254740993 is not a float.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_Object, parse_float=str, parse_int=str, parse_constant=str, strict=False
)


def read_json(source: Source, request: ReadRequest) -> Iterator[Grid]:
    decoder = Decoder(source, request.options.encoding)
    names: dict[str, None] = {}  # a key that one block lacks is still a column
    for records, is_last in _records(source.name, decoder.blocks(whole=request.whole)):
        names.update(dict.fromkeys(chain.from_iterable(record for _, record in records)))
        limits.check_columns(source.name, len(names))
        if len(names) * len(records) > limits.MOST_SHEET_CELLS:
            raise WealdError(
                f"{source.name} has {len(names):,} different keys, too many for its {len(records):,} records."
            )
        # A needed key may yet come, so only the last block can be said to lack it.
        found = set() if is_last else set(match_names(names, request.needed).values())
        keys = [*names, *(() if is_last else (name for name in request.needed if name not in found))]
        columns = [pl.Series([record.get(key) for _, record in records], dtype=pl.String) for key in keys]
        grid = Grid.by_columns(source.name, keys, np.array([line for line, _ in records], np.int64), columns)
        limits.check_cells(grid)
        yield replace(grid, notes=tuple(decoder.notes), stores_numbers=True)
        decoder.notes.clear()


def _records(
    source: str, blocks: Iterator[TextBlock]
) -> Iterator[tuple[list[tuple[int, dict[str, str]]], bool]]:
    rest = ""
    for block in blocks:
        text, line, records = rest + block.data.decode(), block.line - rest.count("\n"), []
        at, counted_to, rest = 0, 0, ""
        while (at := _skip(text, at)) < len(text):
            line, counted_to = line + text.count("\n", counted_to, at), at
            if text[at] in "[]":  # the brackets of an array of records
                at += 1
                continue
            try:
                value, at = _DECODER.raw_decode(text, at)
            except json.JSONDecodeError as error:
                if (
                    not block.is_last
                    and error.pos >= len(text.rstrip())
                    and len(text) - at < limits.LONGEST_LINE
                ):
                    rest = text[at:]
                    break
                raise WealdError(
                    f"{source}, line {line}: this is not valid JSON ({error.msg}). Correct or remove it."
                ) from None
            except RecursionError:
                raise _too_deep(source, line) from None
            if not isinstance(value, _Object):
                raise WealdError(
                    f'{source}, line {line}: each record must be an object, such as {{"age": 41}}.'
                )
            records.append((line, _flattened(value, source, line)))
        if records:
            yield records, block.is_last


def _skip(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at


def _flattened(record: _Object, source: str, line: int) -> dict[str, str]:
    cells: dict[str, str] = {}

    def add(members: _Object, prefix: str, depth: int) -> None:
        if depth > limits.DEEPEST_NESTING:
            raise _too_deep(source, line)
        for key, value in members:
            name = prefix + _valid_unicode(key)
            if isinstance(value, _Object):
                add(value, f"{name}.", depth + 1)
            elif name in cells:
                raise WealdError(f"{source}, line {line}: the key {quoted(name)} comes twice. Remove one.")
            elif isinstance(value, str) or value is None:
                cells[name] = _valid_unicode(value or "")
            elif (
                isinstance(value, list)
                and any(isinstance(item, _Object) for item in value)
                and len(record) == 1
            ):
                raise WealdError(
                    f"{source}: the records are inside {quoted(name)}. Save that array alone, "
                    "or as JSON Lines."
                )
            else:
                cells[name] = _valid_unicode(json.dumps(value, ensure_ascii=False))

    add(record, "", 1)
    return cells


def _valid_unicode(text: str) -> str:
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _too_deep(source: str, line: int) -> WealdError:
    return WealdError(
        f"{source}, line {line}: the record is nested deeper than the limit of {limits.DEEPEST_NESTING}."
    )
