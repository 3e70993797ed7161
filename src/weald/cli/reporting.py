"""The --report option."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from weald.cli import console
from weald.cli.arguments import check_not_an_input
from weald.core.atomic import check_writable
from weald.core.errors import WealdError
from weald.core.progress import Progress

if TYPE_CHECKING:
    from weald.api.model import Model
    from weald.report.html.blocks import Page

Report = Annotated[str | None, typer.Option(metavar="FILE", help="Also write a report, as one HTML page.")]


def check_report(report: str | None, output: str | None, *inputs: Any) -> None:
    if report is None:
        return
    if report == "-":
        raise WealdError("A report cannot go to standard output. Give --report a file name.")
    if output is not None and Path(report).resolve() == Path(output).resolve():
        raise WealdError(f"-o and --report both name {report}. Give each a file of its own.")
    check_not_an_input(report, *inputs, option="--report")
    check_writable(report)


def write_report(report: str, make: Callable[[Progress], Page]) -> None:
    from weald.report.html.render import write_page

    with console.progress_bar("Making the report") as progress:
        write_page(make(progress), report)
    console.note(f"Wrote the report to {report}.")


def write_model_report(report: str, model: Model, threads: int | None) -> None:
    from weald.api.report import page_of
    from weald.pipeline.options import thread_pool

    write_report(report, lambda progress: page_of(model, thread_pool(threads), progress))
