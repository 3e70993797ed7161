"""`weald events`."""

import shlex
from typing import Annotated, Any

import typer

from weald.cli import console
from weald.cli.arguments import AsJson, check_not_an_input
from weald.cli.reading import gathered, with_reading_options
from weald.core.errors import WealdError
from weald.core.text import counted
from weald.io import ReadOptions


def _option(metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, show_default=False)


@with_reading_options
def events_command(
    logs: Annotated[list[str], typer.Argument(metavar="LOG...", help="Tables with one row for each event.")],
    reading: ReadOptions,
    id: Annotated[str, _option("COLUMN", "The column that names the customer.", "--id")],
    time: Annotated[str, _option("COLUMN", "The column that dates the event.")],
    cutoff: Annotated[list[str], _option("DATE", "The last day that features may see. May be repeated.")],
    output: Annotated[
        str | None, _option("FILE", "CSV, Parquet or xlsx; else standard output.", "--output", "-o")
    ] = None,
    horizon: Annotated[
        int | None, _option("DAYS", "Add label: 1 if there is an event within this time.")
    ] = None,
    window: Annotated[
        list[int] | None, _option("DAYS", "A span to count over: 30, 90 and 365 at first.")
    ] = None,
    where: Annotated[
        list[Any] | None, _option("COLUMN VALUE", "Repeat the features for such events.")
    ] = None,
    distinct: Annotated[list[str] | None, _option("COLUMN", "Count its different values.")] = None,
    until: Annotated[list[str] | None, _option("COLUMN", "Count the days left to this known date.")] = None,
    customers: Annotated[
        str | None, _option("FILE", "A table to join, with a row for each customer.")
    ] = None,
    links: Annotated[str | None, _option("FILE", "Pairs of customers, for features of contacts.")] = None,
    label: Annotated[str | None, _option("LOG", "The log that makes the label; else the first.")] = None,
    log_end: Annotated[str | None, _option("DATE", "The last day which that log covers.")] = None,
    as_json: AsJson = False,
) -> None:
    """Turn event logs into one row for each customer, as of a cut-off.

    Example: weald events orders.csv --id customer --time date --cutoff 2024-06-30 --horizon 90 -o train.csv
    """
    from weald.cli.notes import show_notes
    from weald.io import check_table_output, write_table
    from weald.io.events import EventPlan, event_features
    from weald.io.events.plan import DEFAULT_WINDOWS

    destination = None if output in (None, "-") else output
    if destination is not None:
        check_not_an_input(destination, *logs, customers, links)
        check_table_output(destination)
    elif as_json:
        raise WealdError("With --json, give -o a file for the features.")
    windows, filters = window or DEFAULT_WINDOWS, gathered(where or [])
    plan = EventPlan.checked(id, time, cutoff, horizon, windows, filters, distinct, until, label, log_end)
    with console.progress_bar("Counting events", measured=False):
        features, notes = event_features(logs, plan, reading, customers, links)
    write_table([features], destination)
    show_notes(notes)
    positive = None if horizon is None else int(features["label"].sum())
    if as_json:
        summary = {"rows": features.height, "columns": features.columns, "labelled_1": positive}
        console.print_json({**summary, "output": destination, "notes": [note.to_dict() for note in notes]})
        return
    place = f" to {destination}" if destination else ""
    console.note(f"Wrote {counted(features.height, 'row')} of {counted(features.width, 'column')}{place}.")
    if positive is not None:
        carried = f"--id {shlex.quote(features.columns[0])} --id cutoff"
        console.note(f"The label is 1 in {positive:,} of them. Fit with: --target label {carried}")
