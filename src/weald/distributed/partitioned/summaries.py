"""The first pass: summaries of the raw cells that merge pairwise, and from which one schema is chosen.

The summary is a random sample of rows, and each column's different values while they are few. Written
into the sample, those give it every level and class, however rare or late in the files.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from weald.core.arrays import Floats
from weald.core.errors import WealdError
from weald.core.seeds import derive_seed
from weald.core.spelling import Opt
from weald.core.text import listed, quoted
from weald.io import ReadOptions
from weald.io.column_names import named
from weald.io.formats import raw_grids
from weald.io.partitions import Partition
from weald.io.request import ReadRequest
from weald.tables.cells import MISSING_SIGNS, MISSING_WORDS
from weald.tables.conventions import infer_conventions
from weald.tables.grid import Grid
from weald.tables.row_numbers import row_number_hints
from weald.tables.table import numbers_as_text

MOST_VALUES = 10_000  # of a column, that are all remembered
_FEW_VALUES = 32  # are kept of the others: enough to show that a column is neither constant nor classes
_SAMPLE_ROWS, _SAMPLE_CELLS, _LEAST_SAMPLE = 100_000, 4_000_000, 2_000
_SLACK = 4  # a file offers this many times the share of the sample that its size suggests
_ROWS_TO_JUDGE = 1_000


class FirstHeader(NamedTuple):
    """What the first file with any rows has, which the others must match. The `grid` has no rows."""

    file: str
    grid: Grid

    @property
    def sample_size(self) -> int:
        return max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(self.grid.names)), _LEAST_SAMPLE)


class DistinctValues(NamedTuple):
    found: pl.Series
    are_all: bool = True

    def joined(self, more: pl.Series, are_all: bool = True) -> "DistinctValues":
        found = _stacked(self.found, more).unique()
        if self.are_all and are_all and len(found) <= MOST_VALUES:
            return DistinctValues(found)
        return DistinctValues(found.bottom_k(_FEW_VALUES), False)

    def written_into(self, column: pl.Series) -> pl.Series:
        """`column`, with the values that it lacks in place of some that it repeats."""
        if not self.are_all and column.n_unique() > _FEW_VALUES:
            return column
        column = _stacked(column, self.found.clear())
        lacking = self.found.filter(~self.found.is_in(column.implode())).sort()
        places = (~column.is_first_distinct()).arg_true().head(len(lacking))
        return column.clone().scatter(places, lacking.head(len(places))) if len(places) else column


@dataclass(frozen=True, eq=False)
class PartitionSummary:
    """`sample` has the rows that drew the lowest random `keys`, in that order: text, or numbers and NaN.

    `conventions` has, for a column and a way of writing it, the first such file. The column "" is all.
    """

    n_rows: int
    size: int  # of a full sample
    keys: Floats
    sample: list[pl.Series]
    values: list[DistinctValues]
    conventions: dict[tuple[str, str], str]

    def merged(self, other: Self) -> Self:
        if not (self.n_rows and other.n_rows):
            return self if self.n_rows else other
        values = [one.joined(*two) for one, two in zip(self.values, other.values, strict=True)]
        both = self._with_rows(other.keys, other.sample)
        return replace(
            both,
            n_rows=self.n_rows + other.n_rows,
            values=values,
            conventions=other.conventions | self.conventions,
        )

    def with_batch(self, columns: list[pl.Series], keys: Floats) -> Self:
        values = [
            one.joined(_distinct(column)) if one.are_all else one
            for one, column in zip(self.values, columns, strict=True)
        ]
        candidates = np.flatnonzero(keys < (self.keys[-1] if len(self.keys) == self.size else 1))
        both = self._with_rows(keys[candidates], [column.gather(candidates) for column in columns])
        return replace(both, n_rows=self.n_rows + len(keys), values=values)

    def grid(self, header: FirstHeader, source: str) -> Grid:
        """The sample, to be typed as any table is."""
        columns = [
            values.written_into(column) for values, column in zip(self.values, self.sample, strict=True)
        ]
        numbers = [column.to_numpy() for column in columns if column.dtype != pl.String]
        texts = [column if column.dtype == pl.String else None for column in columns]
        first, lines = header.grid, np.arange(len(self.keys)) + 1
        grid = Grid.by_columns(source, first.names, lines, texts, np.array(numbers).reshape(-1, len(lines)).T)
        return replace(grid, declared=first.declared, positions=first.positions, separator=first.separator)

    def check_conventions(self, settled: Sequence[str]) -> None:
        """Refuse files that disagree on what a column holds, unless the user has `settled` it."""
        for (name, convention), file in self.conventions.items():
            if (
                convention in _CLASHES
                and name not in settled
                and (other := self.conventions.get((name, _CLASHES[convention])))
            ):
                subject = f"The column {quoted(name)} holds" if name else "Numbers have"
                remedy = (
                    f"use {Opt('kind', ...)} or {Opt('ignore', ...)}"
                    if name
                    else f"give {Opt('decimal', ...)}"
                )
                raise WealdError(
                    f"{subject} {convention} in {file}, but {_CLASHES[convention]} in {other}. "
                    f"Correct the files, or {remedy}."
                )

    def _with_rows(self, more_keys: Floats, rows: list[pl.Series]) -> Self:
        keys = np.concatenate([self.keys, more_keys])
        kept = np.argsort(keys, kind="stable")[: self.size]
        sample = [_stacked(one, two).gather(kept) for one, two in zip(self.sample, rows, strict=True)]
        return replace(self, keys=keys[kept], sample=sample)


_CLASHES = {"numbers": "words", "a decimal point": "a decimal comma"}


@dataclass(frozen=True)
class PartitionSummariser:
    options: ReadOptions
    target: str
    total_bytes: int
    seed: int

    def header(self, partition: Partition) -> FirstHeader | None:
        """None if it has no rows."""
        for grid in self._grids(partition, [self.target]):
            empty = Grid.by_rows(grid.source, grid.names, np.arange(0), pl.Series(dtype=pl.String))
            # A shuffled sample might not show which columns number the rows.
            declared = {**grid.declared, **row_number_hints(grid, self.target)}
            kept = replace(empty, declared=declared, positions=grid.positions, separator=grid.separator)
            return FirstHeader(str(partition), kept)
        return None

    def summarise(self, header: FirstHeader, item: tuple[int, Partition]) -> PartitionSummary:
        (number, partition), names, size = item, header.grid.names, header.sample_size
        random, grids = np.random.default_rng(derive_seed(self.seed, number)), self._grids(partition, names)
        own_size = min(size, _LEAST_SAMPLE + _SLACK * size * partition.size // self.total_bytes)
        nothing = [pl.Series(dtype=pl.Float64) for _ in names]
        summary = PartitionSummary(
            0, own_size, np.zeros(0), nothing, [DistinctValues(column) for column in nothing], {}
        )
        for grid in grids:
            _check_columns(grid, header)
            places = {name: at for at, name in enumerate(grid.names)}
            columns = [_column(grid, places[name]) for name in names]
            if not summary.n_rows:
                summary = replace(
                    summary,
                    conventions=dict.fromkeys(self._conventions(grid, names, columns), str(partition)),
                )
            summary = summary.with_batch(columns, random.random(grid.n_rows))
        return replace(summary, size=size)

    def _grids(self, partition: Partition, known: Sequence[str]) -> Iterator[Grid]:
        names = self.options.names
        request = ReadRequest(self.options, {*known, *(names or ())}, positional=bool(names), whole=False)
        return (partition.with_keys(named(grid, names, None)) for grid in raw_grids(partition, request))

    def _conventions(
        self, grid: Grid, names: Sequence[str], columns: list[pl.Series]
    ) -> Iterator[tuple[str, str]]:
        if (
            mark := infer_conventions(grid, self.options).mark
            if grid.is_text.all() or grid.separator
            else "."
        ):
            yield "", "a decimal point" if mark == "." else "a decimal comma"
        for name, column in zip(names, columns, strict=True):
            if convention := _contents(column.head(_ROWS_TO_JUDGE).unique()):
                yield name, convention


def _contents(values: pl.Series) -> str | None:
    """Only where there is no doubt: a few numbers beside words could well be the levels of one category."""
    if values.dtype != pl.String:
        return "numbers" if values.is_not_nan().any() else None
    values = values.filter(
        (values != "") & ~values.str.contains(MISSING_SIGNS) & ~values.str.contains(MISSING_WORDS)
    )
    if len(values) >= _FEW_VALUES and values.cast(pl.Float64, strict=False).is_not_null().all():
        return "numbers"
    return "words" if len(values) and not values.str.contains("[0-9]").any() else None


def _check_columns(grid: Grid, header: FirstHeader) -> None:
    if grid.is_sparse:
        raise WealdError(f"{grid.source} is sparse, and partitions must be dense, such as Parquet or CSV.")
    own, wanted = set(grid.names), set(header.grid.names)
    if own != wanted:
        lacks = [f"lacks {listed(sorted(wanted - own))}"] * bool(wanted - own)
        has = [f"has {listed(sorted(own - wanted))} as well"] * bool(own - wanted)
        hint = (
            ""
            if grid.has_header == (not header.grid.positions)
            else ", and give all of them a header or none"
        )
        raise WealdError(
            f"The files disagree on their columns: beside {header.file}, {grid.source} "
            f"{' and '.join(lacks + has)}. Give every file the same columns{hint}."
        )


def _column(grid: Grid, at: int) -> pl.Series:
    return grid.column(at).alias("") if grid.is_text[at] else pl.Series(grid.numbers[:, grid.slots[at]] + 0.0)


def _distinct(column: pl.Series) -> pl.Series:
    """NumPy sorts numbers faster than Polars hashes them."""
    return column.unique() if column.dtype == pl.String else pl.Series(np.unique(column.to_numpy()))


def _stacked(first: pl.Series, second: pl.Series) -> pl.Series:
    """As text if either is: a file may well store a blank column as numbers."""
    if first.dtype != second.dtype:
        first, second = (
            one if one.dtype == pl.String else numbers_as_text(one.to_numpy()).fill_null("")
            for one in (first, second)
        )
    return pl.concat([first, second])
