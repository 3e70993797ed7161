"""The record of every repair and guess."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from weald.core.spelling import as_message, marked, spelled
from weald.core.text import counted, listed, printable, shortened

# Past this many columns with the same kind of note, one note speaks for them all.
_MOST_OF_A_KIND = 20


@dataclass(frozen=True)
class Note:
    """Something that was repaired, guessed or left out. A `warning` may need the user to act.

    `count` is the number of cells or rows concerned, and `line` is where the first one is: a line of a
    text file, a row of a sheet, or a row of a data frame counted from 1.
    """

    kind: str
    message: str
    column: str | None = None
    count: int | None = None
    line: int | None = None
    warning: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "message", as_message(self.message))

    def __str__(self) -> str:
        subject = "" if self.column is None else f"{shortened(self.column)}: "
        first = "first at " if (self.count or 0) > 1 else ""
        place = "" if self.line is None else f" ({first}line {self.line})"
        statement, stop, advice = spelled(self.message).partition(". ")
        if not stop:
            statement, stop = statement.removesuffix("."), "."
        return printable(f"{subject}{statement}{place}{stop}{advice}")

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "message": spelled(self.message),
            "column": self.column,
            "count": self.count,
            "line": self.line,
            "warning": self.warning,
        }


class RunningNotes:
    """The notes of a stream: one of each kind for each column, with its count over all the batches."""

    def __init__(self) -> None:
        self._notes: dict[tuple[str, str | None], Note] = {}

    def __iter__(self) -> Iterator[Note]:
        return iter(self._notes.values())

    def add(self, notes: Iterable[Note]) -> None:
        for note in notes:
            first = self._notes.setdefault((note.kind, note.column), note)
            if first.count and note.count and note.line != first.line:
                total, noun = first.count + note.count, "cell" if note.column else "row"
                message = marked(first.message).replace(counted(first.count, noun), counted(total, noun))
                self._notes[note.kind, note.column] = replace(first, count=total, message=message)


def condensed(notes: Iterable[Note]) -> tuple[Note, ...]:
    """`notes`, with those that repeat over very many columns cut to a few and a summary."""
    kept: list[Note] = []
    groups: dict[tuple[str, bool], list[Note]] = defaultdict(list)
    for note in notes:
        group = groups[note.kind, note.warning]
        group.append(note)
        if note.column is None or len(group) <= _MOST_OF_A_KIND:
            kept.append(note)
    for (kind, warning), group in groups.items():
        if rest := [note for note in group[_MOST_OF_A_KIND:] if note.column is not None]:
            columns = listed([str(note.column) for note in rest], 3)
            message = f"Notes of the kind '{kind}' also apply to {columns}."
            kept.append(Note(kind, message, count=sum(note.count or 0 for note in rest), warning=warning))
    return tuple(kept)
