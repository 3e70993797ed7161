"""Tables with a sample in each column and a measurement, such as a gene, in each row."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from weald.core.errors import WealdError
from weald.core.notes import Note, NoteKind
from weald.core.spelling import Opt
from weald.core.text import counted, listed, quoted
from weald.io.limits import check_columns
from weald.tables.grid import Grid, trimmed
from weald.tables.hints import ColumnHint
from weald.tables.numerals import parse_numerals
from weald.tables.schema import Kind

SAMPLE = "sample"
_TRIAL_ROWS = 100


def transposed(grid: Grid) -> Grid:
    """Swap rows and columns. The header becomes the column `sample`; a leading column gives the names."""
    if grid.is_sparse:
        raise WealdError(f"{grid.source} is sparse, and {Opt('transpose', ...)} is for dense tables.")
    check_columns(grid.source, grid.n_rows)
    numeric = _mostly_numbers(grid)
    if grid.has_header:
        leading = max(1, numeric.index(True)) if any(numeric) else 1
    else:
        leading = numeric.index(True) if any(numeric) else 0
    repeats = Counter(grid.names)
    extras = [
        at
        for at in range(leading, len(numeric))
        if any(numeric) and not numeric[at] and (repeats[grid.names[at]] > 1 or not grid.names[at])
    ]
    samples = np.setdiff1d(np.arange(leading, len(numeric)), extras)
    if not len(samples):
        raise WealdError(
            f"{grid.source} has no columns of samples to turn into rows. Leave out {Opt('transpose', ...)}."
        )
    names, notes = _row_names(grid, leading)
    if extras:
        headers = listed(sorted({grid.names[at] for at in extras}))
        message = f"Left out {counted(len(extras), 'column')} of words between the samples, named {headers}."
        notes.append(Note(NoteKind.TRANSPOSED, message, count=len(extras)))
    body = grid.select(samples)
    turned = Grid.by_rows(grid.source, names, samples + 1, body.cells(np.arange(len(samples))))
    turned = replace(
        turned,
        notes=(*grid.notes, *notes),
        separator=grid.separator,
        stores_numbers=grid.stores_numbers or not grid.is_text.all(),
        has_header=leading > 0,
    )
    if not grid.has_header or not leading:
        return turned
    turned = turned.with_column(SAMPLE, pl.Series(list(body.names), dtype=pl.String))
    declared = {SAMPLE: ColumnHint(Kind.IDENTIFIER, "it was the header")}
    return replace(turned.select(np.roll(np.arange(len(turned.names)), 1)), declared=declared)


def _mostly_numbers(grid: Grid) -> list[bool]:
    head = grid.take(slice(_TRIAL_ROWS))
    texts = trimmed(head.cells(np.arange(len(grid.names))))
    numerals = parse_numerals(texts)
    is_number = ~np.isnan(numerals.either).reshape(len(grid.names), head.n_rows)
    return list((3 * is_number.sum(axis=1) > head.n_rows).tolist())


def _row_names(grid: Grid, leading: int) -> tuple[list[str], list[Note]]:
    """The names come from the leading column with the fewest repeats, and among those the shortest."""
    if not leading:
        return [""] * grid.n_rows, []
    columns = [grid.column(at) for at in range(leading)]
    best = min(range(leading), key=lambda at: (-columns[at].n_unique(), columns[at].str.len_chars().sum()))
    message = (
        f"Rows and columns were swapped, with names from {quoted(grid.names[best] or f'column {best + 1}')}."
    )
    return columns[best].to_list(), [
        Note(NoteKind.TRANSPOSED, message + " Line numbers below count the file's columns.")
    ]
