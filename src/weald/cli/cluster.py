"""`weald cluster`."""

from typing import Annotated

import typer

from weald.cli import console
from weald.cli.arguments import AsJson, DataFile, Seed, Threads, check_not_an_input
from weald.cli.reading import with_reading_options
from weald.cli.reporting import Report, check_report, write_report
from weald.core.errors import WealdError
from weald.io import ReadOptions


@with_reading_options
def cluster_command(
    file: DataFile,
    reading: ReadOptions,
    k: Annotated[
        int | None,
        typer.Option("--k", "-k", metavar="N", help="How many groups. By default, chosen for you."),
    ] = None,
    shared_scale: Annotated[
        bool, typer.Option("--shared-scale", help="One scale for all numbers, as suits pixels or spectra.")
    ] = False,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write each row's group: CSV, Parquet or xlsx."),
    ] = None,
    report: Report = None,
    seed: Seed = 0,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Find groups of similar rows in a table that has no target, and say whether they are real.

    Example: weald cluster customers.csv --ignore Churn -o groups.csv
    """
    from weald.api.cluster import check_options, cluster_table
    from weald.cli.notes import show_notes
    from weald.io import check_table_output, read_table, write_table
    from weald.pipeline.options import thread_pool

    if output == "-":
        raise WealdError("Standard output has the summary. Give -o a file name.")
    if output is not None:
        check_not_an_input(output, file, reading.labels)
        check_table_output(output)
    check_report(report, output, file, reading.labels)
    check_options(k, seed)
    executor = thread_pool(threads)
    with console.progress_bar("Reading", measured=False):
        table = read_table(file, reading, None, executor)
    show_notes(table.notes)
    with console.progress_bar("Grouping") as progress:
        clusters = cluster_table(table, k, shared_scale, seed, executor, progress)
    show_notes(clusters.notes[len(table.notes) :])
    if output is not None:
        write_table([clusters.assignments], output)
    if report is not None:
        write_report(report, lambda _: clusters._page())
    if as_json:
        console.print_json(clusters.to_dict())
    else:
        console.result(str(clusters))
    console.note(
        f"Wrote each row's group to {output}." if output else "For each row's group, add -o FILE.csv."
    )
