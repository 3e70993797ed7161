"""`weald fit`."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from weald.cli import console
from weald.cli.arguments import AsJson, DataFile, Interval, Seed, Threads, check_not_an_input
from weald.cli.reading import with_reading_options
from weald.core.errors import WealdError
from weald.core.output import check_writable
from weald.files import ReadOptions

if TYPE_CHECKING:
    from weald.workflow.model import Model
    from weald.workflow.options import FitOptions

_COSTS, _MODEL = "Costs", "Model"
_TREE_LINES, _TREE_RULES = 63, 32


@with_reading_options
def fit_command(
    file: DataFile,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    reading: ReadOptions,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model.")
    ] = None,
    cost: Annotated[
        list[Any] | None,
        typer.Option(
            metavar="TRUTH DECISION AMOUNT",
            help="What DECISION costs when TRUTH holds. May be repeated. An unstated mistake costs 1.",
            rich_help_panel=_COSTS,
        ),
    ] = None,
    costs: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Costs as a table: truths in rows, decisions in columns.",
            rich_help_panel=_COSTS,
        ),
    ] = None,
    action: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A decision that is not a class. State all its costs.",
            rich_help_panel=_COSTS,
        ),
    ] = None,
    positive: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS", help="By default the dearer to miss, else the rarer.", rich_help_panel=_COSTS
        ),
    ] = None,
    task: Annotated[
        Literal["classify", "regress"] | None,
        typer.Option(
            metavar="TASK",
            help="classify or regress. By default, text or up to 20 whole numbers are classes.",
            rich_help_panel=_MODEL,
        ),
    ] = None,
    learner: Annotated[
        Literal["forest", "bagging", "tree"],
        typer.Option(
            metavar="NAME",
            help="forest, bagging, or one tree, whose rules can be read.",
            rich_help_panel=_MODEL,
        ),
    ] = "forest",
    trees: Annotated[
        int | None,
        typer.Option(metavar="N", help="By default 100; 500 for a small table.", rich_help_panel=_MODEL),
    ] = None,
    leaf_size: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="The fewest rows in a leaf. By default, chosen for you.", rich_help_panel=_MODEL
        ),
    ] = None,
    folds: Annotated[
        int | None,
        typer.Option(metavar="N", help="For the cross-validation. By default 5.", rich_help_panel=_MODEL),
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
        check_not_an_input(output, file, costs, reading.labels)
        check_writable(output)

    from weald.decision.costs import stated_cost
    from weald.workflow.cost_table import stated_costs
    from weald.workflow.options import FitOptions, share

    stated = [stated_cost(*words) for words in cost or ()] + stated_costs(costs)
    options = FitOptions(
        target=target,
        costs=stated,
        actions=action or (),
        task=task,
        positive=positive,
        learner=learner,
        trees=trees,
        leaf_size=leaf_size,
        interval=share("--interval", interval),
        folds=folds,
        seed=seed,
    )
    model = train(file, options, reading, threads)
    if output is not None:
        model.save(output)  # before printing, so that a reader who leaves early does not cost the model
    _show(model, as_json)
    if output is None:
        console.note("The model was not saved. To keep it, add -o NAME.weald.")
    else:
        console.note(f"Saved {output}. To use it: weald predict {shlex.quote(output)} FILE -o decisions.csv")


def train(file: str, options: FitOptions, reading: ReadOptions, threads: int | None) -> Model:
    """Notes and warnings come before the long work, while stopping is still cheap."""
    from weald.cli.notes import show_notes
    from weald.workflow.options import thread_pool
    from weald.workflow.training import prepare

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
