"""`weald fit`."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Annotated, Any

import typer

from weald.cli import console
from weald.cli.arguments import (
    PROMISE_NOT_MET,
    AsJson,
    Dask,
    DataFile,
    Interval,
    Seed,
    Threads,
    check_not_an_input,
)
from weald.cli.modelling import files_among, keywords, with_modelling_options
from weald.cli.reading import with_reading_options
from weald.cli.reporting import Report, check_report, write_model_report
from weald.core.atomic import check_writable
from weald.core.errors import WealdError
from weald.core.spelling import spelled
from weald.io import ReadOptions

if TYPE_CHECKING:
    from weald.api.model import Model
    from weald.pipeline.options import FitOptions

_TREE_LINES, _TREE_RULES = 63, 32


@with_reading_options
@with_modelling_options()
def fit_command(
    file: DataFile,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    modelling: dict[str, Any],
    reading: ReadOptions,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
    ] = None,
    report: Report = None,
    interval: Interval = None,
    seed: Seed = 0,
    threads: Threads = None,
    dask: Dask = None,
    shards: Annotated[
        int | None, typer.Option(metavar="N", help="With --dask, deal a folder's rows into this many parts.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Learn to predict a column, and test how well that works.

    Example: weald fit customers.csv --target Churn --cost Yes No 5 -o churn.weald
    """
    if output == "-":
        raise WealdError("A model cannot go to standard output. Give -o a file name.")
    if output is not None:
        check_not_an_input(output, file, reading.labels, *files_among(modelling))
        check_writable(output)
    check_report(report, output, file, reading.labels, *files_among(modelling))

    from weald.persistence.table_model import save, stored_rows_note
    from weald.pipeline.options import FitOptions

    options = FitOptions.stated(target, interval=interval, seed=seed, shards=shards, **keywords(modelling))
    model = train(file, options, reading, threads, dask)
    if output is not None:
        save(model, output)  # before printing, so that a reader who leaves early does not cost the model
    if report is not None:
        write_model_report(report, model, threads)
    _show(model, as_json)
    if output is None:
        console.note("The model was not saved. To keep it, add -o NAME.weald.")
    else:
        if note := stored_rows_note(model):
            console.note(spelled(note))
        console.note(f"Saved {output}. To use it: weald predict {shlex.quote(output)} FILE -o decisions.csv")
    if model.certificate is not None and not model.certificate.certified:
        raise typer.Exit(PROMISE_NOT_MET)


def train(
    file: str, options: FitOptions, reading: ReadOptions, threads: int | None, dask: str | None = None
) -> Model:
    """Notes and warnings come before the long work, while stopping is still cheap."""
    from weald.api.model import Model
    from weald.api.partitioned import on_shards, prepare_anywhere
    from weald.cli.notes import show_notes
    from weald.distributed.connection import with_remote
    from weald.pipeline.options import thread_pool

    is_sharded = on_shards(file, options, reading, dask)
    with with_remote(thread_pool(threads), dask) as executor:
        with console.progress_bar("Reading", measured=is_sharded) as progress:
            training = prepare_anywhere(file, options, reading, executor, progress)
        show_notes(training.notes)
        with console.progress_bar("Testing and fitting") as progress:
            model = Model._of(training.run(executor, progress), training)
    show_notes(model.notes[len(training.notes) :])
    return model


def _show(model: Model, as_json: bool) -> None:
    """The summary, and for a single tree, the tree and its rules."""
    from weald.report.layout import sections
    from weald.report.tree import outline, rules

    explanation = model.explain()
    if as_json:
        whole = explanation.to_dict()
        console.print_json(model.to_dict() | {key: whole[key] for key in ("tree", "rules") if whole[key]})
    elif tree := explanation.tree:
        console.result(sections([str(model)], outline(tree, _TREE_LINES), rules(tree, _TREE_RULES)))
    else:
        console.result(str(model))
