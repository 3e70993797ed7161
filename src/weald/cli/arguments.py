"""The arguments that several commands share, and the checks on them that need no data."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from weald.core.atomic import check_writable
from weald.core.errors import WealdError

PROMISE_NOT_MET = 3  # an exit status


DataFile = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="A table: CSV and its kin, xlsx, Parquet and more; - is standard input."
    ),
]
ModelFile = Annotated[str, typer.Argument(metavar="MODEL", help="A file that `weald fit -o` wrote.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Report = Annotated[str | None, typer.Option(metavar="FILE", help="Also write a report, as one HTML page.")]


def output_flag(metavar: str, text: str) -> Any:
    return typer.Option("--output", "-o", metavar=metavar, help=text)


def check_not_an_input(output: str | os.PathLike[str], *inputs: Any, option: str = "-o") -> None:
    """Links and other spellings of a path count as the same file."""
    for source in inputs:
        with suppress(OSError, TypeError):  # absent, or not a path
            if Path(output).samefile(source):
                raise WealdError(
                    f"The output would overwrite the input {source}. Give {option} another name."
                )


def check_report(report: str | None, output: str | None, *inputs: Any) -> None:
    if report is not None:
        check_extra_output("--report", report, {"-o": output}, *inputs)


def check_extra_output(option: str, path: str, others: dict[str, str | None], *inputs: Any) -> None:
    """`others` are the command's other outputs, by their flags."""
    if path == "-":
        raise WealdError(f"That cannot go to standard output. Give {option} a file name.")
    for flag, other in others.items():
        if other is not None and Path(path).resolve() == Path(other).resolve():
            raise WealdError(f"{flag} and {option} both name {path}. Give each a file of its own.")
    check_not_an_input(path, *inputs, option=option)
    check_writable(path)
