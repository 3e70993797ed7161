"""Where a table begins: the titles above it, its header, and a row of units below that."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low

import polars as pl

from weald.core.text import counted, fold, quoted
from weald.tables.cells import GAP_SIGNS, GAP_WORDS
from weald.tables.dates import parse_dates
from weald.tables.levels import match_names
from weald.tables.notes import Note
from weald.tables.numerals import parse_numerals

SAMPLE_ROWS = 200
_SAMPLE_COLUMNS = 100
_MOST_ROWS_ABOVE = 60
_GAP, _VALUE, _WORD = " ", "0", "a"
_UNIT = re.compile(
    r"[(\[].*[)\]]|[\w°µ%$€£]{1,6}/[\w/²³]+|[%$€£]|°[CF]|[kcmµ]?[mgls]|USD|EUR|GBP|(?:year|month|day|hour)s"
)


@dataclass(frozen=True)
class Expected:
    """What is known of the table before it is read."""

    names: Collection[str] = ()  # a row that has one of these is likely the header
    positional: bool = False  # the training file had no header


@dataclass(frozen=True)
class Layout:
    """Positions among the sampled rows: of the `header`, if there is one, and of the first row of the `body`."""

    header: int | None
    body: int
    notes: tuple[Note, ...]


def find_layout(
    rows: Sequence[Sequence[str]],
    lines: Sequence[int],
    header: bool | None,
    expected: Expected,
    *,
    at_top: bool,
) -> Layout:
    """Lay out the first `rows` of a table, trimmed. With `at_top`, there is known to be nothing above it."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    if not filled:
        return Layout(None, len(rows), ())
    sample = _Sample([rows[at] for at in filled], [at > 0 and not any(rows[at - 1]) for at in filled])
    first = 0 if at_top else sample.first_below_titles()
    if header is False:
        found = None
    elif at_top:
        found = 0 if header or sample.names_in(0, expected) or sample.looks_like_header(0) else None
    else:
        found = sample.find_header(first, expected, insist=bool(header))
    if found is None:
        top = body = sample.first_below_titles(strictly=True) if first else 0
    else:
        top, body = found, found + 1 + sample.is_units(found + 1)
    notes = []
    if top:
        message = f"Skipped {counted(top, 'row')} above the table, starting with {_start(sample.rows[0])}."
        notes.append(
            Note("title", message + " To choose where it starts, give --skip.", None, top, lines[filled[0]])
        )
    if body - top == 2:
        message = f"Skipped a row of units or labels below the header, starting with {_start(sample.rows[top + 1])}."
        notes.append(Note("units", message, None, 1, lines[filled[top + 1]]))
    return Layout(
        None if found is None else filled[found],
        filled[body - 1] + 1 if found is not None else filled[body],
        tuple(notes),
    )


def _start(row: Sequence[str]) -> str:
    return quoted(next(filter(None, row)))


class _Sample:
    """The first rows that are not empty, with each cell classed as a gap, a value (number or date) or a word."""

    def __init__(self, rows: Sequence[Sequence[str]], after_blank: Sequence[bool]) -> None:
        self.rows, self.after_blank = rows, after_blank
        self.width = min(max(map(len, rows)), _SAMPLE_COLUMNS)
        self.cells = [[*row[: self.width], *[""] * (self.width - len(row))] for row in rows]
        self.classes, self.numbers = _classify(self.cells)
        self.filled = [len(row) - row.count("") for row in rows]
        lower = self.classes[len(rows) // 2 :]
        columns = ["".join(row[at] for row in lower) for at in range(self.width)]
        self.numeric = [at for at, column in enumerate(columns) if column.count(_VALUE) > column.count(_WORD)]
        self.wordy = [at for at, column in enumerate(columns) if column.count(_VALUE) < column.count(_WORD)]
        self.counts = {at: Counter(row[at] for row in self.cells) for at in range(self.width)}

    def first_below_titles(self, *, strictly: bool = False) -> int:
        """Titles and comments are much emptier than the rows of the table."""
        lower = slice(len(self.rows) // 2, None)
        usual, width = median_low(self.filled[lower]), median_low(map(len, self.rows[lower]))
        for at, row in enumerate(self.rows[:-1][:_MOST_ROWS_ABOVE]):
            worded = self.classes[at].strip().startswith(_WORD)
            lone = (
                self.filled[at] == 1 and bool(row[0]) and max(self.filled[at:]) > 1 and self._is_novel(at, 0)
            )
            short = len(row) < width and (row[0].startswith(("#", "%", "//")) or 2 * len(row) <= width)
            sparse = not strictly and 2 * self.filled[at] < usual
            if not ((worded and (lone or short or sparse)) or row[0].startswith("```")):
                return at
        return min(len(self.rows) - 1, _MOST_ROWS_ABOVE)

    def find_header(self, first: int, expected: Expected, *, insist: bool) -> int | None:
        near = range(min(len(self.rows), first + _MOST_ROWS_ABOVE))
        if expected.names:
            known = [self.names_in(at, expected) for at in near[: first + 12]]
            best = max(range(len(known)), key=lambda at: (known[at], self._distinct(at) if known[at] else 0))
            if known[best] > 1 or (known[best] and best >= first and not self._is_outdone(best)):
                return best
        best = first
        for at in near[first + 1 :]:
            if self._labels_the_numbers(at) and self._stands_above(at, first):
                best = at
        if best > first or insist:
            return best
        if expected.positional and not self._labels_the_numbers(first):
            return None
        return first if self.looks_like_header(first) else None

    def names_in(self, row: int, expected: Expected) -> int:
        cells = [cell for cell, kind in zip(self.cells[row], self.classes[row], strict=True) if kind == _WORD]
        if not (cells or self.rows[row][self.width :]) or (row and self._recurs(row)):
            return 0
        exact = len(set(self.rows[row]).intersection(expected.names))
        return exact if len(expected.names) > 1000 else len(match_names(cells, list(expected.names))) or exact

    def looks_like_header(self, row: int) -> bool:
        classes = self.classes[row]
        if row == len(self.rows) - 1:
            return _VALUE not in classes or self._is_a_sequence(row)
        words = sum(classes[at] == _WORD for at in self.numeric)
        values = sum(classes[at] == _VALUE for at in self.numeric)
        repeats = sum(classes[at] == _WORD and not self._is_novel(row, at) for at in self.wordy)
        novel = sum(
            self._is_novel(row, at) and 3 * len(self.counts[at]) < len(self.rows) for at in self.wordy
        )
        if self._is_a_sequence(row) or self._is_repeated(row):
            return True
        if (
            not self.rows[row][0]
            and all(self.rows[row][1:])
            and all(other[0] for other in self.rows[row + 1 :])
        ):
            words += 1 if self.wordy[:1] == [0] and not repeats else 0  # the empty corner above row names
        return 2 * words + novel >= values + 2 * repeats and bool(words or novel or not values)

    def is_units(self, row: int) -> bool:
        if row >= len(self.rows) - 1 or not self._labels_the_numbers(row) or self._is_repeated(row - 1):
            return False
        words = [at for at in self.numeric if self.classes[row][at] == _WORD]
        others = [self.cells[row][at] for at in self.wordy if self.classes[row][at] == _WORD]
        return (
            len(words) > 1
            or all(map(_UNIT.fullmatch, [self.cells[row][words[0]], *others]))
            or (bool(self.wordy) and not others)
        )

    def _labels_the_numbers(self, row: int) -> bool:
        above = [self.classes[row][at] for at in self.numeric]
        return _WORD in above and _VALUE not in above and not self._recurs(row)

    def _stands_above(self, row: int, first: int) -> bool:
        """Whether the rows before are export details or group names, and not a header and its data."""
        before = max(map(self._distinct, range(first, row)))
        set_apart = self.after_blank[row] and not self._labels_the_numbers(first)
        return self._distinct(row) > before or (
            self._distinct(row) == before and self.after_blank[row] and (set_apart or self.width <= 2)
        )

    def _is_outdone(self, row: int) -> bool:
        return (
            row + 1 < len(self.rows)
            and self._labels_the_numbers(row + 1)
            and self._distinct(row + 1) > self._distinct(row)
        )

    def _is_a_sequence(self, row: int) -> bool:
        """Whether the row's numbers are years, wavelengths or 0, 1, 2 ..., as no row below it is."""

        def rises(at: int) -> bool:
            values = [
                self.numbers[at][column] for column in self.numeric if self.classes[row][column] == _VALUE
            ]
            steps = {after - before for before, after in pairwise(values)}
            years = all(1900 <= value <= 2100 and value % 1 == 0 for value in values)
            regular = len(values) >= 8 or years or (values == list(range(self.width)) and len(values) > 2)
            return (
                bool(steps)
                and regular
                and (all(step > 0 for step in steps) or all(step < 0 for step in steps))
            )

        return (
            rises(row)
            and not any(map(rises, range(row + 1, min(row + 6, len(self.rows)))))
            and len(self.rows) > row + 1
        )

    def _is_repeated(self, row: int) -> bool:
        """Whether a header comes again, as in files that were joined end to end."""
        return (
            any(self.classes[row][at] == _WORD for at in self.numeric)
            and self.rows[row] in self.rows[row + 1 :]
        )

    def _recurs(self, row: int) -> bool:
        repeats = sum(self.classes[row][at] == _WORD and not self._is_novel(row, at) for at in self.wordy)
        return 2 * repeats > len(self.wordy) and not self._is_repeated(row)

    def _is_novel(self, row: int, column: int) -> bool:
        return self.counts[column][self.cells[row][column]] == 1

    def _distinct(self, row: int) -> int:
        return len({fold(cell) for cell in self.cells[row] if cell})


def _classify(rows: Sequence[Sequence[str]]) -> tuple[list[str], list[list[float]]]:
    texts = pl.Series([cell for row in rows for cell in row], dtype=pl.String)
    numerals = parse_numerals(texts)
    numbers = pl.Series(numerals.point).fill_nan(None).fill_null(pl.Series(numerals.comma))
    is_value = numbers.is_not_nan() | pl.Series(parse_dates(texts).valid)
    is_gap = texts.str.contains(f"^$|{GAP_SIGNS}|{GAP_WORDS}")
    classes = pl.select(
        pl.when(is_value).then(pl.lit(_VALUE)).when(is_gap).then(pl.lit(_GAP)).otherwise(pl.lit(_WORD))
    )
    flat, values, width = "".join(classes.to_series()), numbers.to_list(), len(rows[0])
    starts = range(0, len(flat), width)
    return [flat[at : at + width] for at in starts], [values[at : at + width] for at in starts]
