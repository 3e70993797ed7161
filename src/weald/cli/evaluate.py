"""`weald evaluate`."""

from weald.cli import console
from weald.cli.arguments import AsJson, DataFile, Interval, LevelMap, ModelFile, Strict, Threads, level_map
from weald.cli.reading import with_reading_options
from weald.files import ReadOptions


@with_reading_options
def evaluate_command(
    model: ModelFile,
    file: DataFile,
    reading: ReadOptions,
    interval: Interval = None,
    renamings: LevelMap = None,
    strict: Strict = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on fresh labelled rows. The model file is never changed.

    Example: weald evaluate churn.weald labelled.csv
    """
    from weald.cli.notes import show_notes
    from weald.report.overview import policy_dict
    from weald.report.summary import evaluation_summary
    from weald.workflow.evaluating import evaluate_new
    from weald.workflow.model import open_rows, recipe_at
    from weald.workflow.model_file import load
    from weald.workflow.options import thread_pool

    executor, loaded = thread_pool(threads), load(model)
    fitted, target = recipe_at(loaded, interval), loaded.overview.target
    with console.progress_bar("Scoring", measured=False):
        rows = open_rows(loaded, file, reading, level_map(renamings), strict, executor, labelled=True)
        evaluation = evaluate_new(fitted, loaded.fingerprint, rows, target, strict, executor)
    show_notes(evaluation.notes)
    if as_json:
        policy = policy_dict(fitted.policy) if fitted.policy else {}
        console.print_json({"target": target, **policy, **evaluation.to_dict()})
    else:
        console.result(evaluation_summary(evaluation, target, fitted.policy))
