"""Data frames as raw cells. Numbers stay numbers, and the rest is typed from its text, as in a file."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from weald.core.errors import WealdError
from weald.core.text import quoted
from weald.tables.grid import Grid
from weald.tables.hints import NO_HINT, ColumnHint
from weald.tables.schema import Column, Kind
from weald.tables.table import LARGEST_EXACT_INTEGER, Table, is_missing

FRAME = "the data frame"
_DECLARED = "its type in the source says so"
_SAVED_INDEX = re.compile(r"__index_level_[0-9]+__|__null_dask_index__")  # as pandas and Dask name it


def is_frame(data: object) -> bool:
    return (
        isinstance(data, pl.DataFrame | pl.LazyFrame)
        or is_pandas(data)
        or hasattr(data, "__arrow_c_stream__")
    )


def frame_grid(frame: Any, source: str = FRAME, first_line: int = 1) -> Grid:
    """The cells of a pandas, Polars or Arrow table."""
    if is_pandas(frame):
        return _pandas_grid(frame, source)
    try:
        frame = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise WealdError(f"Cannot read {source}: {str(error).splitlines()[0]}") from error
    columns = frame.get_columns()
    texts = [None if _fits_a_float(column) else _as_text(column, source) for column in columns]
    numeric = [column for column, text in zip(columns, texts, strict=True) if text is None]
    numbers = np.empty((len(numeric), frame.height))
    for slot, column in enumerate(numeric):
        numbers[slot] = column.cast(pl.Float64).to_numpy()
    declared = {
        column.name: ColumnHint(Kind.CATEGORY, _DECLARED)
        for column, text in zip(columns, texts, strict=True)
        if text is not None and isinstance(column.dtype, pl.Categorical | pl.Enum)
    }
    index = ColumnHint(Kind.IDENTIFIER, "it is the index of the data frame that was saved")
    declared |= dict.fromkeys(filter(_SAVED_INDEX.fullmatch, frame.columns), index)
    grid = Grid.by_columns(source, frame.columns, np.arange(frame.height) + first_line, texts, numbers.T)
    return replace(grid, declared=declared)


def is_pandas(data: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame)


def _fits_a_float(column: pl.Series) -> bool:
    dtype = column.dtype
    if dtype in (pl.Int64, pl.UInt64):
        return not (np.abs(column.to_numpy().astype(np.float64)) >= LARGEST_EXACT_INTEGER).any()
    if isinstance(dtype, pl.Decimal):
        return bool(dtype.scale)
    return dtype.is_float() or (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128))


def _as_text(column: pl.Series, source: str) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, pl.Duration):
        return (column.dt.total_microseconds() / 1e6).cast(pl.String) + " s"
    if dtype == pl.Object or dtype.is_nested():  # not a value, but no reason to refuse the other columns
        return objects_as_text(column.to_list())
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise WealdError(
            f"Column {quoted(column.name)} of {source} holds {dtype}, not text. Leave it out."
        ) from error


def objects_as_text(values: Sequence[object]) -> pl.Series:
    texts = (None if is_missing(value) else str(value).encode(errors="replace").decode() for value in values)
    return pl.Series(list(texts), dtype=pl.String)


def _pandas_grid(frame: Any, source: str) -> Grid:
    """Without Arrow, which pandas may lack, and with all the numbers in one step, for wide frames."""
    declared = {}
    if frame.index.nlevels == 1 and frame.index.name is not None and frame.index.name not in frame.columns:
        declared[str(frame.index.name)] = ColumnHint(Kind.IDENTIFIER, "it is the data frame's index")
        frame = frame.reset_index()
    names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    kinds = np.array([dtype.kind for dtype in frame.dtypes], "U1")
    numeric = np.flatnonzero(np.isin(kinds, list("iuf")))
    numbers = frame.iloc[:, numeric].to_numpy(np.float64, na_value=np.nan)
    exact = (kinds[numeric] == "f") | ~(np.abs(numbers) >= LARGEST_EXACT_INTEGER).any(axis=0)
    texts: list[pl.Series | None] = [None] * len(names)
    for at in np.setdiff1d(np.arange(len(names)), numeric[exact]).tolist():
        column = frame.iloc[:, at]
        texts[at] = _pandas_text(column)
        if column.dtype.name == "category":
            order = tuple(map(str, column.cat.categories)) if column.cat.ordered else ()
            declared[names[at]] = ColumnHint(Kind.ORDINAL if order else Kind.CATEGORY, _DECLARED, order)
    numbers = numbers if exact.all() else numbers[:, exact]
    return replace(
        Grid.by_columns(source, names, np.arange(len(frame)) + 1, texts, numbers), declared=declared
    )


def _pandas_text(column: Any) -> pl.Series:
    if column.dtype.kind == "m":
        return pl.Series(column.dt.total_seconds().to_numpy(), nan_to_null=True).cast(pl.String) + " s"
    if column.dtype == object:  # factorising would take 1 and True for one value
        return objects_as_text(column.where(column.notna(), None).tolist())
    codes, distinct = column.factorize()
    return objects_as_text([*distinct, None]).gather(codes)


def table_grid(table: Table) -> Grid:
    """The cells of a table that is already typed, for it to be typed again or validated as new data."""
    names = table.schema.names
    texts = [_table_text(table, column) for column in table.schema]
    numbers = table.matrix([name for name, text in zip(names, texts, strict=True) if text is None])
    declared = {
        column.name: ColumnHint(
            column.kind, column.reason, column.levels if column.kind is Kind.ORDINAL else ()
        )
        for column, text in zip(table.schema, texts, strict=True)
        if (text is not None and column.kind is not Kind.CONSTANT) or column.reason == NO_HINT.reason
    }
    grid = Grid.by_columns(table.source, names, table.lines, texts, numbers)
    return replace(grid, declared=declared, positions=table.schema.positions)


def _table_text(table: Table, column: Column) -> pl.Series | None:
    if column.kind is Kind.NUMBER or column.name in table.storage.slots:
        return None
    return table.series(column.name).cast(pl.String)
