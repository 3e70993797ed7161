"""The arguments that several commands share, and the checks on them that need no data."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from weald.core.errors import WealdError
from weald.core.text import quoted

PROMISE_NOT_MET = 3  # an exit status


def _limit_polars(threads: int | None) -> int | None:
    """Polars sizes its own pool once, when it is imported."""
    if threads is not None and 0 < threads < (os.cpu_count() or 1) and "polars" not in sys.modules:
        os.environ["POLARS_MAX_THREADS"] = str(threads)
    return threads


DataFile = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="A table: CSV and its kin, xlsx, Parquet and more; - is standard input."
    ),
]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A file that `weald fit -o` wrote.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, typer.Option(metavar="N", help="Fixes the result to the bit.")]
Threads = Annotated[
    int | None,
    typer.Option(metavar="N", callback=_limit_polars, help="By default, every core that may be used."),
]
Device = Annotated[
    str,
    typer.Option(metavar="auto|cpu|cuda", help="Where trees run; cuda is an NVIDIA GPU. auto is the CPU."),
]
Dask = Annotated[
    str | None,
    typer.Option(
        metavar="local|ADDRESS", help="Work on a Dask cluster: one that is started here, or your own."
    ),
]
Interval = Annotated[
    str | None,
    typer.Option(
        metavar="SHARE",
        help="For a numeric target, how often lower and upper should hold it. By default 90%.",
    ),
]
LevelMap = Annotated[
    list[Any] | None,
    typer.Option("--map", metavar="COLUMN OLD NEW", help="Read the level OLD as NEW. May be repeated."),
]
Strict = Annotated[bool, typer.Option("--strict", help="Stop at a row that would be flagged.")]
AllowAbsent = Annotated[
    bool, typer.Option("--allow-absent", help="Average over an input column that the file lacks.")
]


def level_map(renamings: Iterable[tuple[str, str, str]] | None) -> dict[str, dict[str, str]]:
    renamed: dict[str, dict[str, str]] = {}
    for column, old, new in renamings or ():
        if renamed.setdefault(column, {}).setdefault(old, new) != new:
            raise WealdError(f"--map gives two new names for {quoted(old)} in {quoted(column)}. Keep one.")
    return renamed


def check_not_an_input(output: str | os.PathLike[str], *inputs: Any, option: str = "-o") -> None:
    """Links and other spellings of a path count as the same file."""
    for source in inputs:
        with suppress(OSError, TypeError):  # absent, or not a path
            if Path(output).samefile(source):
                raise WealdError(
                    f"The output would overwrite the input {source}. Give {option} another name."
                )
