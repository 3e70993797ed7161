"""How a file as a whole writes its numbers and dates, which settles the cells that could be read two ways."""

from dataclasses import dataclass

import numpy as np

from weald.tables.dates import parse_dates
from weald.tables.grid import PADDING, Grid
from weald.tables.hints import Hints
from weald.tables.numerals import parse_numerals
from weald.tables.schema import DATE_ORDERS

_SAMPLE_ROWS, _SAMPLE_COLUMNS = 200, 100


@dataclass(frozen=True)
class Habits:
    """`mark` and `order` are what the file's cells show, if they show anything; `told` is what the user said."""

    told: Hints
    mark: str | None = None
    order: str | None = None
    usual_mark: str = "."

    @property
    def likely_mark(self) -> str:
        return self.told.decimal or self.mark or self.usual_mark


def habits_of(grid: Grid, told: Hints) -> Habits:
    """Judge from a sample spread over the whole grid."""
    columns = np.flatnonzero(grid.is_text)
    rows = slice(None, None, 1 + grid.n_rows // _SAMPLE_ROWS)
    texts = grid.take(rows).cells(columns[:: 1 + len(columns) // _SAMPLE_COLUMNS])
    texts = texts.drop_nulls().unique().str.strip_chars(PADDING)
    numerals, moments = (
        parse_numerals(texts),
        parse_dates(texts.filter(texts.str.contains("^[0-9]{1,2}[-/]"))),
    )
    points, commas = numerals.only_point.sum(), numerals.only_comma.sum()
    orders = [order for order in DATE_ORDERS if moments.proving(order).any()]
    return Habits(
        told,
        mark="." if points > commas else "," if commas > points else None,
        order=orders[0] if len(orders) == 1 else None,
        usual_mark="," if grid.separator == ";" else ".",  # semicolons are chosen to leave the comma free
    )
