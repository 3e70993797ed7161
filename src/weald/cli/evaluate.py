"""`weald evaluate`."""

from pathlib import PurePath
from typing import Any

import typer

from weald.cli import console
from weald.cli.arguments import (
    PROMISE_NOT_MET,
    AllowAbsent,
    AsJson,
    DataFile,
    Interval,
    LevelMap,
    ModelFile,
    Strict,
    Threads,
    level_map,
)
from weald.cli.modelling import RULE, files_among, keywords, with_modelling_options
from weald.cli.reading import with_reading_options
from weald.cli.reporting import Report, check_report, write_report
from weald.io import ReadOptions

_PROMISE = ("max_error", "min_handled", "confidence")


@with_reading_options
@with_modelling_options(*_PROMISE, *RULE)
def evaluate_command(
    model: ModelFile,
    file: DataFile,
    modelling: dict[str, Any],
    reading: ReadOptions,
    report: Report = None,
    interval: Interval = None,
    renamings: LevelMap = None,
    strict: Strict = False,
    allow_absent: AllowAbsent = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on fresh labelled rows, and certify its promise on them. The model file is never changed.

    Example: weald evaluate churn.weald labelled.csv
    """
    from weald.api.load import load_table_model
    from weald.cli.notes import show_notes
    from weald.pipeline.labelled_rows import LabelReader
    from weald.pipeline.new_data_evaluation import evaluate_new
    from weald.pipeline.new_rows import open_rows
    from weald.pipeline.options import thread_pool
    from weald.pipeline.overrides import overridden, promise_to_test
    from weald.pipeline.overview import policy_dict
    from weald.report.summary import evaluation_summary

    check_report(report, None, model, file, reading.labels, *files_among(modelling))
    executor, loaded = thread_pool(threads), load_table_model(model)
    promise = promise_to_test(
        loaded.fitted, loaded.overview, *(modelling.pop(name, None) for name in _PROMISE)
    )
    fitted = overridden(loaded.fitted, loaded.overview, interval=interval, **keywords(modelling))
    with console.progress_bar("Scoring", measured=False):
        renames = level_map(renamings)
        rows = open_rows(loaded, file, reading, renames, strict, executor, allow_absent, labelled=True)
        labelling = LabelReader(loaded.schema, loaded.evaluation.scheme, fitted.policy, strict)
        evaluation, policy = evaluate_new(fitted, loaded.fingerprint, rows, labelling, promise, executor)
    show_notes(evaluation.notes)
    if report is not None:
        from weald.api.report import fresh_page

        write_report(report, lambda _: fresh_page(loaded, evaluation, policy, PurePath(file).name))
    target, certificate = loaded.overview.target, evaluation.certificate
    if as_json:
        console.print_json(
            {"target": target, **(policy_dict(policy) if policy else {}), **evaluation.to_dict()}
        )
    else:
        console.result(evaluation_summary(evaluation, target, policy, certificate))
    if certificate is not None and not certificate.certified:
        raise typer.Exit(PROMISE_NOT_MET)
