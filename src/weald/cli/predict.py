"""`weald predict`."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from weald.cli import console
from weald.cli.arguments import (
    AllowAbsent,
    AsJson,
    Dask,
    DataFile,
    Device,
    Interval,
    LevelMap,
    ModelFile,
    Strict,
    Threads,
    check_not_an_input,
    level_map,
)
from weald.cli.modelling import RULE, files_among, keywords, with_modelling_options
from weald.cli.reading import with_reading_options
from weald.core.errors import WealdError
from weald.io import ReadOptions

if TYPE_CHECKING:
    from weald.distributed.partitioned.prediction import PartitionPredictor
    from weald.pipeline.prediction import DecisionCounts
    from weald.tables import Note


@with_reading_options
@with_modelling_options(*RULE)
def predict_command(
    model: ModelFile,
    file: DataFile,
    modelling: dict[str, Any],
    reading: ReadOptions,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="CSV, Parquet or xlsx; with --dask, a folder. By default, CSV on standard output.",
        ),
    ] = None,
    interval: Interval = None,
    renamings: LevelMap = None,
    strict: Strict = False,
    allow_absent: AllowAbsent = False,
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Add the columns that moved each prediction most.")
    ] = False,
    max_reasons: Annotated[
        int | None, typer.Option(metavar="N", help="Give this many reasons for each row. By default 3.")
    ] = None,
    device: Device = "auto",
    threads: Threads = None,
    dask: Dask = None,
    as_json: AsJson = False,
) -> None:
    """Decide each row of a new table.

    Example: weald predict churn.weald next_month.csv -o decisions.csv
    """
    from weald.api.load import load_table_model
    from weald.api.partitioned import check_folder_output, in_partitions
    from weald.cli.notes import show_notes
    from weald.explain.reasons import Reasons
    from weald.io import check_table_output, write_table
    from weald.pipeline.new_rows import open_rows
    from weald.pipeline.options import thread_pool
    from weald.pipeline.overrides import on_device, overridden, standing_notes
    from weald.pipeline.prediction import DecisionCounts, decision_frames

    destination = None if output in (None, "-") else output
    if is_spread := in_partitions(file, reading, dask):
        check_folder_output(destination, file)
    elif dask is not None:
        raise WealdError("--dask predicts a folder or pattern of files. For one file, drop it.")
    elif destination is not None:
        check_not_an_input(destination, model, file, reading.labels, *files_among(modelling))
        check_table_output(Path(destination))
    executor, loaded = thread_pool(threads), load_table_model(model)
    fitted = overridden(loaded.fitted, loaded.overview, interval=interval, **keywords(modelling))
    fitted = on_device(fitted, device, dask)
    tracer = Reasons.asked_for(fitted, reasons if max_reasons is None else max_reasons)
    listed: dict[str, Any] = {}
    if is_spread:
        from weald.distributed.partitioned.prediction import PartitionPredictor

        decider = PartitionPredictor(
            replace(loaded, fitted=fitted), reading, level_map(renamings), strict, allow_absent, tracer
        )
        tally, notes = _write_partitions(decider, file, str(destination), dask, executor.workers)
    else:
        tally = DecisionCounts(has_decisions=fitted.policy is not None)
        # A bar would be drawn among the rows if they went to a terminal, even by way of a pipe.
        to_screen = destination is None and not as_json
        with nullcontext() if to_screen else console.progress_bar("Predicting", measured=False):
            rows = open_rows(loaded, file, reading, level_map(renamings), strict, executor, allow_absent)
            frames = tally.watch(decision_frames(fitted, rows, executor, tracer))
            if as_json and destination is None:
                listed["predictions"] = [row for frame in frames for row in frame.to_dicts()]
            else:
                write_table(frames, None if destination is None else Path(destination))
        notes = list(rows.notes)
    notes += standing_notes(loaded.fitted, fitted)
    show_notes(notes)
    if as_json:
        counts = {"rows": tally.rows, "flagged": tally.flagged, "decisions": tally.ranked() or None}
        counts["rejected"] = tally.rejected
        console.print_json({**counts, "output": destination, "notes": [n.to_dict() for n in notes], **listed})
    else:
        console.note(tally.sentence(destination))


def _write_partitions(
    decider: PartitionPredictor, files: str, folder: str, dask: str | None, workers: int
) -> tuple[DecisionCounts, list[Note]]:
    from weald.distributed.connection import connect

    with connect(dask, workers) as cluster, console.progress_bar("Predicting") as progress:
        return decider.write(files, folder, cluster, progress)
