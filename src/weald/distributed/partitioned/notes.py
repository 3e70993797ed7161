"""The notes on many files, as one for each kind and column."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from weald.core.spelling import marked
from weald.core.text import counted
from weald.io.partitions import Partition
from weald.tables import Note


@dataclass(frozen=True)
class FileNotes:
    """For each: the first such note, its file, how many files had one, and the count over them all."""

    found: dict[tuple[str, str | None], tuple[Note, str, int, int]] = field(default_factory=dict)

    @classmethod
    def of(cls, partition: Partition, notes: Iterable[Note]) -> Self:
        return cls({(note.kind, note.column): (note, str(partition), 1, note.count or 0) for note in notes})

    def __add__(self, other: Self) -> Self:
        found = dict(self.found)
        for key, (note, file, n_files, count) in other.found.items():
            first = found.get(key, (note, file, 0, 0))
            found[key] = first[0], first[1], first[2] + n_files, first[3] + count
        return type(self)(found)

    def __iter__(self) -> Iterator[Note]:
        for note, file, n_files, count in self.found.values():
            others = f" Likewise in {counted(n_files - 1, 'other file')}." if n_files > 1 else ""
            yield replace(
                note,
                message=f"in {file}, {marked(note.message).rstrip()}{others}",
                count=note.count and count,
            )
