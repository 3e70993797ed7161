"""Honest scores: the whole pipeline is refitted in each fold, and judged on rows that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from weald.core.progress import Progress, silent
from weald.core.target import Target
from weald.core.tasks import Executor, remote_of
from weald.decision.policy import Decisions
from weald.evaluation.folds import Fold
from weald.evaluation.out_of_fold import FoldTask, out_of_fold
from weald.evaluation.predictions import Forecast, Predictions
from weald.pipeline.held_out_importance import LossRises, loss_rises
from weald.pipeline.training_pipeline import TrainingPipeline
from weald.selection.problem import Selection
from weald.tables import Table

_CELLS_AT_ONCE = 30_000_000


@dataclass(frozen=True)
class CrossValidation:
    """Each fold makes its own `decisions`, with its own reject threshold, and its own choice of columns."""

    predictions: Predictions
    decisions: Decisions | None = None
    selections: tuple[Selection, ...] = ()
    loss_rises: tuple[LossRises, ...] = ()


def cross_validate(
    pipeline: TrainingPipeline,
    table: Table,
    target: Target,
    folds: Sequence[Fold],
    seed: int,
    executor: Executor,
    progress: Progress = silent,
    *,
    explain: bool = False,
) -> CrossValidation:
    """On threads, folds run in turn, so that only one fold's model is in memory at a time.

    A cheap learner has no use for threads of its own, so its folds share them out if the table is small.
    `explain` adds the `loss_rises`.
    """
    # A fold takes one remote thread. Where that would leave most idle, each fold's forest is spread instead.
    remote, tags = remote_of(executor), pipeline.learner.tags
    spreads_itself = tags.distributed and remote and remote.workers > 2 * len(folds)
    tested = out_of_fold(
        partial(_fit_and_decide, explain=explain),
        folds,
        seed,
        executor,
        progress,
        shared=(pipeline, table, target),
        on_threads=tags.cheap and _fits_side_by_side(pipeline, table, folds, executor),
        on_remote=not spreads_itself,
    )
    forecasts, decisions, selections, rises = zip(*tested.results, strict=True)
    labels = pipeline.policy.classes if pipeline.policy else ()
    return CrossValidation(
        Predictions.out_of_fold(Forecast.concatenate(forecasts), tested, target, labels),
        Decisions.concatenate(decisions) if pipeline.policy else None,
        selections if pipeline.selector is not None else (),
        rises,
    )


def _fits_side_by_side(
    pipeline: TrainingPipeline, table: Table, folds: Sequence[Fold], executor: Executor
) -> bool:
    return table.n_rows * len(pipeline.inputs) * min(executor.workers, len(folds)) <= _CELLS_AT_ONCE


def _fit_and_decide(
    fold: FoldTask, pipeline: TrainingPipeline, table: Table, target: Target, *, explain: bool
) -> tuple[Forecast, Decisions | None, Selection | None, LossRises]:
    fitted = pipeline.fit(
        table.take(fold.train), target.take(fold.train), fold.seed, fold.executor, fold.progress
    )
    forecast, rows = fitted.forecast(table.take(fold.test), fold.executor), target.row_data.take(fold.test)
    decisions = fitted.decision.decide(forecast.values, rows) if fitted.decision else None
    rises = loss_rises(fitted, table, target, fold.test, fold.seed, fold.executor) if explain else {}
    return forecast, decisions, fitted.selection, rises
