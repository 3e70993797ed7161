"""svmlight: a label and then `index:value` pairs on each line. The matrix is never made dense."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from weald.core.arrays import Floats, Ints
from weald.core.errors import WealdError
from weald.core.text import quoted
from weald.io import limits
from weald.io.decoding import Decoder, TextBlock
from weald.io.request import ReadRequest
from weald.io.source import Source
from weald.tables.grid import Grid

LABEL = "label"


def read_svmlight(source: Source, request: ReadRequest) -> Iterator[Grid]:
    """Index `i` is the column `ci`. Indices that were seen in training but not here are columns of zeros."""
    decoder = Decoder(source, request.options.encoding)
    known = [int(name[1:]) for name in request.known if re.fullmatch("c[0-9]{1,7}", name)]
    parts = (_parse(source.name, block) for block in decoder.blocks(whole=False))
    for group in [list(parts)] if request.whole else ([part] for part in parts):
        labels, lines, matrices = zip(*group, strict=True)
        matrix = _stacked(matrices, max(known, default=0) + 1)
        first = 0 if 0 in known or (matrix.indices == 0).any() else 1
        names = [LABEL, *(f"c{index}" for index in range(first, matrix.shape[1]))]
        columns = [pl.concat(labels), *[None] * (len(names) - 1)]
        grid = Grid.by_columns(source.name, names, np.concatenate(lines), columns, matrix)
        yield replace(grid, slots=grid.slots + first * ~grid.is_text, notes=tuple(decoder.notes))
        decoder.notes.clear()


def _parse(source: str, block: TextBlock) -> tuple[pl.Series, Ints, Any]:
    text = pl.col("text").str.replace("#.*", "").str.replace(r"\sqid:\S+", "").str.strip_chars()
    rows = pl.DataFrame({"text": block.data.decode().split("\n")}).with_row_index("line", block.line)
    rows = rows.with_columns(text).filter(pl.col("text") != "")
    labels = rows["text"].str.extract(r"^([^\s:]+)(?:\s|$)")
    pairs = rows["text"].str.replace(r"^[^\s:]+(?:\s|$)", "").str.extract_all(r"\S+")
    counts, items = pairs.list.len().to_numpy(), pairs.explode().drop_nulls()
    parts = items.str.splitn(":", 2).struct.unnest()
    indices, values = parts[:, 0].cast(pl.UInt32, strict=False), parts[:, 1].cast(pl.Float64, strict=False)
    lines = rows["line"].to_numpy().astype(np.int64)
    if len(bad := (indices.is_null() | values.is_null() | values.is_infinite()).arg_true()):
        line = np.repeat(lines, counts)[bad[0]]
        raise WealdError(
            f"{source}, line {line}: {quoted(items[bad[0]])} is not an index:value pair, such as 12:0.5."
        )
    return (
        labels,
        lines,
        sparse_matrix(source, lines, counts, indices.to_numpy(), values.to_numpy(writable=True)),
    )


def sparse_matrix(
    source: str, lines: Ints, counts: Ints, indices: Ints, values: Floats, width: int = 0
) -> Any:
    """A CSR array whose rows have `counts` entries each."""
    from scipy import sparse

    width = max(width, int(indices.max(initial=0)) + 1)
    limits.check_columns(source, width - 1)
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32 if len(values) < 2**31 else np.int64)
    matrix = sparse.csr_array((values, indices.astype(np.int32), starts), shape=(len(lines), width))
    matrix.sum_duplicates()
    if len(shorter := np.flatnonzero(np.diff(matrix.indptr) != counts)):
        raise WealdError(f"{source}, line {lines[shorter[0]]}: an index comes twice. Remove one.")
    return matrix


def _stacked(matrices: tuple[Any, ...], least_width: int) -> Any:
    from scipy import sparse

    width = max(least_width, *(matrix.shape[1] for matrix in matrices))
    for matrix in matrices:
        matrix.resize((matrix.shape[0], width))
    return sparse.vstack(matrices, format="csr")
