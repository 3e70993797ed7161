"""A table that is spread over the files of a folder, or those that match a pattern."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from weald.core.errors import WealdError
from weald.core.notes import Note, NoteKind
from weald.core.text import counted, listed, printable, tidy
from weald.io.source import EmptyFileError

if TYPE_CHECKING:
    from weald.tables.grid import Grid

MOST_PARTITIONS = 100_000
_TABLE = re.compile(r"(?i)\.(?:parquet|parq|pq|csv|tsv)(?:\.(?:gz|gzip|bz2|xz|snappy))?$")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_LOGS = ("_delta_log", ".hoodie")


@dataclass(frozen=True)
class Partition:
    """One file. Each folder above it named COLUMN=VALUE gives it one of its `keys`, a further column."""

    path: Path  # absolute, for a worker that has another working folder
    size: int
    keys: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        return printable(str(self.path))

    def with_rows(self, grids: "Iterator[Grid]") -> "Iterator[Grid]":
        """Those of the file's `grids` that have rows."""
        if not self.path.exists():
            raise WealdError(
                f"A Dask worker cannot find {self}. Every worker needs the files at the same path."
            )
        with suppress(EmptyFileError):  # once decompressed
            yield from (grid for grid in grids if grid.n_rows and grid.names)

    def with_keys(self, grid: "Grid") -> "Grid":
        """Once the file's own columns are named, since that may go by their places."""
        import polars as pl

        for name, value in self.keys:
            if tidy(name) not in grid.names:
                grid = grid.with_column(tidy(name), pl.repeat(value, grid.n_rows, eager=True))
        return grid


def is_partitioned(data: Any) -> bool:
    if not isinstance(data, str | os.PathLike):
        return False
    path = os.path.expanduser(data)  # noqa: PTH111
    return os.path.isdir(path) or (glob.escape(path) != path and not os.path.exists(path))  # noqa: PTH110, PTH112


def find_partitions(data: str | os.PathLike[str]) -> tuple[list[Partition], list[Note]]:
    """In the order of their names, with 9 before 10. Without hidden or empty files, or _SUCCESS."""
    where, name = Path(data).expanduser(), printable(os.fspath(data))
    if where.is_dir():
        root, found = where, list(_files_under(where))
        paths = [path for path in found if _TABLE.search(path.name)]
    else:
        root = next(folder for folder in where.parents if glob.escape(str(folder)) == str(folder))
        matches = map(Path, glob.iglob(str(where), recursive=True))  # noqa: PTH207
        wanted = (match for match in matches if not any(map(_is_hidden, set(match.parts) - set(where.parts))))
        paths = found = [file for match in wanted for file in _matched(match)]
    partitions = [_partition(path, root) for path in sorted(set(paths), key=_natural_order)]
    if not (partitions := [partition for partition in partitions if partition.size]):
        raise WealdError(
            f"{name} holds no Parquet or CSV file with anything in it. For other names, give a pattern."
            if where.is_dir()
            else f"No file with anything in it matches {name}."
        )
    if len(partitions) > MOST_PARTITIONS:
        raise WealdError(
            f"{name} has {len(partitions):,} files, and the limit is {MOST_PARTITIONS:,}. Join some."
        )
    return partitions, list(_folder_notes(root, set(found) - set(paths)))


def _folder_notes(root: Path, left_out: set[Path]) -> Iterator[Note]:
    if others := sorted(str(path.relative_to(root)) for path in left_out):
        message = f"Left out {counted(len(others), 'file')} not named as Parquet or CSV: {listed(others, 3)}."
        yield Note(NoteKind.OTHER_FILES, message, count=len(others), warning=True)
    if any((root / log).is_dir() for log in _LOGS):
        message = (
            f"{printable(str(root))} is a Delta or Hudi table, and its log is not read, so rows that were "
            "deleted or replaced may be among these. Export it as plain Parquet."
        )
        yield Note(NoteKind.TABLE_LOG, message, warning=True)


def _is_hidden(name: str) -> bool:
    """Hidden, or a writer's own, such as _SUCCESS or _temporary."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _matched(path: Path) -> Iterator[Path]:
    if path.is_dir():
        yield from (file for file in _files_under(path) if _TABLE.search(file.name))
    else:
        yield path


def _files_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """A folder that cannot be listed is an error, where `rglob` would skip its rows in silence."""
    try:
        real, entries = folder.resolve(), list(folder.iterdir())
    except OSError as error:
        raise WealdError(f"Cannot read {printable(str(folder))}: {error.strerror}.") from error
    for entry in entries if real not in above else ():  # a link may lead back up
        if not _is_hidden(entry.name):
            yield from _files_under(entry, (*above, real)) if entry.is_dir() else [entry]


def _partition(path: Path, root: Path) -> Partition:
    pairs = (
        map(unquote, part.split("=", 1)) for part in path.relative_to(root).parts[:-1] if "=" in part[1:]
    )
    keys = tuple((name, "" if value == _NO_VALUE else value) for name, value in pairs)
    try:
        return Partition(path.absolute(), path.stat().st_size, keys)
    except OSError as error:
        raise WealdError(f"Cannot read {printable(str(path))}: {error.strerror}.") from error


def _natural_order(path: Path) -> list[str]:
    return [re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), str(path)), str(path)]
