"""`weald fit`."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Annotated, Any

import typer

from weald.cli import console
from weald.cli.arguments import PROMISE_NOT_MET, AsJson, DataFile, Interval, Seed, Threads, check_not_an_input
from weald.cli.modelling import files_among, keywords, with_modelling_options
from weald.cli.reading import with_reading_options
from weald.core.errors import WealdError
from weald.core.output import check_writable
from weald.files import ReadOptions

if TYPE_CHECKING:
    from weald.workflow.model import Model
    from weald.workflow.options import FitOptions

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
    interval: Interval = None,
    seed: Seed = 0,
    threads: Threads = None,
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

    from weald.workflow.options import FitOptions

    options = FitOptions.stated(target, interval=interval, seed=seed, **keywords(modelling))
    model = train(file, options, reading, threads)
    if output is not None:
        model.save(output)  # before printing, so that a reader who leaves early does not cost the model
    _show(model, as_json)
    if output is None:
        console.note("The model was not saved. To keep it, add -o NAME.weald.")
    else:
        console.note(f"Saved {output}. To use it: weald predict {shlex.quote(output)} FILE -o decisions.csv")
    if model.certificate is not None and not model.certificate.certified:
        raise typer.Exit(PROMISE_NOT_MET)


def train(file: str, options: FitOptions, reading: ReadOptions, threads: int | None) -> Model:
    """Notes and warnings come before the long work, while stopping is still cheap."""
    from weald.cli.notes import show_notes
    from weald.workflow.options import thread_pool
    from weald.workflow.preparing import prepare

    executor = thread_pool(threads)
    with console.progress_bar("Reading", measured=False):
        training = prepare(file, options, reading, executor)
    show_notes(training.notes)
    with console.progress_bar("Testing and fitting") as progress:
        model = training.run(executor, progress)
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
