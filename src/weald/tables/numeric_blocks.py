"""The quick way through: columns that hold only bare numbers and missing values, parsed a block at a time."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from weald.core.arrays import Array, Bools, Floats, Ints
from weald.core.tasks import INLINE, Executor
from weald.tables.cells import MISSING_SIGNS, MISSING_WORDS
from weald.tables.grid import Grid, trimmed

Result = TypeVar("Result")

_BLOCK_CELLS = 500_000
_TRIAL_ROWS = 50
ZERO_PADDED = r"^0[0-9]+$"


class NumericBlock(NamedTuple):
    """A block of columns as (columns, rows). `values` is complete only in the columns that are `plain`."""

    values: Floats
    plain: Bools
    worded: Bools  # missing values that were written as something, such as NA


def in_blocks(
    task: Callable[[Ints], Result], grid: Grid, columns: Ints, executor: Executor
) -> Iterator[Result]:
    """Run `task` on `columns` in blocks that are large enough to hide the cost of a call to Polars."""
    size = max(1, _BLOCK_CELLS // max(grid.n_rows, 1))
    blocks = [columns[start : start + size] for start in range(0, len(columns), size)]
    return (executor if len(blocks) > 1 else INLINE).map(task, blocks)


def slowest_first(grid: Grid) -> Ints:
    """All the columns. In a long table those that begin with text lead, so that the threads end together."""
    columns = np.arange(len(grid.names))
    if grid.n_rows < _BLOCK_CELLS // 10:
        return columns
    first = grid.take(slice(1)).cells(columns)
    return np.argsort(~np.isnan(_as_floats(first, ".")), kind="stable")


def parse_plain(grid: Grid, columns: Ints, mark: str) -> NumericBlock:
    """Parse these columns, given the decimal `mark`."""
    shape = (len(columns), grid.n_rows)
    block = NumericBlock(np.empty(shape), np.zeros(len(columns), bool), np.zeros(shape, bool))
    is_text = grid.is_text[columns]
    if not is_text.all():
        block.values[~is_text] = grid.numbers.T[grid.slots[columns[~is_text]]]
        block.plain[~is_text] = ~np.isinf(block.values[~is_text]).any(axis=1)
    candidates = np.flatnonzero(is_text)
    if len(candidates) and grid.n_rows > 20 * _TRIAL_ROWS:
        trial = grid.take(slice(None, None, grid.n_rows // _TRIAL_ROWS)).cells(columns[candidates])
        parsed = ~np.isnan(_as_floats(trial.str.strip_chars(), mark))
        candidates = candidates[parsed.reshape(len(candidates), -1).any(axis=1)]
    if len(candidates) == len(columns):
        return _parse_text(grid, columns, mark)
    if len(candidates):
        block.values[candidates], block.plain[candidates], block.worded[candidates] = _parse_text(
            grid, columns[candidates], mark
        )
    return block


def _parse_text(grid: Grid, columns: Ints, mark: str) -> NumericBlock:
    cells = grid.cells(columns)
    values = _as_floats(cells, mark)
    worded, needs_care = np.zeros(len(cells), bool), _zero_padded(cells, values)
    if len(failed := np.flatnonzero(~np.isfinite(values))):
        texts = trimmed(cells.gather(failed))
        second_try = _as_floats(texts, mark)
        is_word = texts.str.contains(f"{MISSING_SIGNS}|{MISSING_WORDS}").to_numpy()
        is_missing = is_word | (texts == "").to_numpy()
        values[failed], worded[failed] = second_try, is_word
        needs_care[failed] = ~(is_missing | np.isfinite(second_try)) | _zero_padded(texts, second_try)
    shape = (len(columns), grid.n_rows)
    return NumericBlock(
        values.reshape(shape), np.logical_not(needs_care.reshape(shape).any(axis=1)), worded.reshape(shape)
    )


def _as_floats(cells: pl.Series, mark: str) -> Floats:
    if mark == ",":  # swapping the marks makes a point, which may then mark thousands, fail to parse
        cells = cells.str.replace_many({",": ".", ".": ","})
    return cells.cast(pl.Float64, strict=False).to_numpy(writable=True)


def _zero_padded(cells: pl.Series, values: Array) -> Bools:
    padded = np.zeros(len(cells), bool)
    suspects = cells.str.starts_with("0").arg_true().to_numpy()
    suspects = suspects[values[suspects] >= 1]
    if len(suspects):
        padded[suspects] = cells.gather(suspects).str.contains(ZERO_PADDED).to_numpy()
    return padded
