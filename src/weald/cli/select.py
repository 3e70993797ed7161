"""`weald select`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from weald.cli import console
from weald.cli.arguments import AsJson, Dask, DataFile, Seed, Threads
from weald.cli.modelling import COSTS, files_among, keywords, with_modelling_options
from weald.cli.reading import with_reading_options
from weald.cli.reporting import Report, check_report, write_report
from weald.io import ReadOptions
from weald.selection.registry import METHODS

if TYPE_CHECKING:
    from weald.api.select import SelectionResult

_CHOOSING = ("max_columns", "force", "prices")
_LEARNING = ("positive", "task", "learner", "trees", "leaf_size")
_TESTING = ("folds", "repeats", "group", "time", "weight")


@with_reading_options
@with_modelling_options(*_CHOOSING, *COSTS, *_LEARNING, *_TESTING)
def select_command(
    file: DataFile,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    modelling: dict[str, Any],
    reading: ReadOptions,
    method: Annotated[
        str, typer.Option("--select", "--method", metavar="METHOD", help=f"One of {', '.join(METHODS)}.")
    ] = "auto",
    report: Report = None,
    seed: Seed = 0,
    threads: Threads = None,
    dask: Dask = None,
    as_json: AsJson = False,
) -> None:
    """Find which columns matter, and how far to trust that. Ctrl-C shows the best set so far.

    Example: weald select genes.csv --target diagnosis --max-columns 20
    """
    from weald.api.select import Stopped, run_selection
    from weald.cli.notes import show_notes
    from weald.distributed.connection import with_remote
    from weald.pipeline.options import FitOptions, thread_pool
    from weald.pipeline.preparation import prepare

    check_report(report, None, file, reading.labels, *files_among(modelling))
    options = FitOptions.stated(target, select=method, seed=seed, **keywords(modelling))
    executor = thread_pool(threads)
    with console.progress_bar("Reading", measured=False):
        training = prepare(file, options, reading, executor)
    show_notes(training.notes)
    try:
        with with_remote(executor, dask) as spread, console.progress_bar("Selecting and testing") as progress:
            selected = run_selection(training, spread, progress)
    except Stopped as stopped:
        _show(stopped.so_far, as_json)
        raise
    if report is not None:
        write_report(report, lambda _: selected._page())
    _show(selected, as_json)


def _show(selected: SelectionResult, as_json: bool) -> None:
    if as_json:
        console.print_json(selected.to_dict())
    else:
        console.result(str(selected))
