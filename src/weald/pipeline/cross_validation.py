"""Honest scores: the whole recipe is refitted in each fold, and judged on rows that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from weald.core.progress import Progress, portion, silent
from weald.core.seeds import derive_seed
from weald.core.target import Target
from weald.core.tasks import INLINE, Executor, remote_of
from weald.decision.policy import Decisions
from weald.evaluation.folds import Fold
from weald.evaluation.predictions import Forecast, Predictions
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


def cross_validate(
    recipe: TrainingPipeline,
    table: Table,
    target: Target,
    folds: Sequence[Fold],
    seed: int,
    executor: Executor,
    progress: Progress = silent,
) -> CrossValidation:
    """On threads, folds run in turn, so that only one fold's model is in memory at a time.

    The linear rival has no use for threads of its own, so its folds share them out if the table is small.
    """
    job, numbers, remote = (recipe, table, target, folds, seed), range(len(folds)), remote_of(executor)
    # A fold takes one remote thread. Where that would leave most idle, each fold's forest is spread instead.
    if remote and not (recipe.learner.tags.distributed and remote.workers > 2 * len(folds)):
        results = list(remote.map(partial(_test_fold, INLINE, remote.relay), job, numbers, progress))
    elif recipe.learner.tags.cheap and _fits_side_by_side(recipe, table, folds, executor):
        results = list(executor.map(partial(_test_fold, INLINE, silent, job), numbers))
    else:
        steps = (portion(progress, k / len(folds), (k + 1) / len(folds)) for k in numbers)
        results = [_test_fold(executor, step, job, number) for number, step in enumerate(steps)]
    forecasts = [forecast for forecast, _, _ in results]
    decisions = [made for _, made, _ in results if made is not None]
    selections = [selection for _, _, selection in results if selection is not None]
    predictions = Predictions.out_of_fold(
        forecasts, target, folds, recipe.policy.classes if recipe.policy else ()
    )
    return CrossValidation(
        predictions, Decisions.concatenate(decisions) if decisions else None, tuple(selections)
    )


def _fits_side_by_side(
    recipe: TrainingPipeline, table: Table, folds: Sequence[Fold], executor: Executor
) -> bool:
    return table.n_rows * len(recipe.inputs) * min(executor.workers, len(folds)) <= _CELLS_AT_ONCE


def _test_fold(
    executor: Executor,
    progress: Progress,
    job: tuple[TrainingPipeline, Table, Target, Sequence[Fold], int],
    number: int,
) -> tuple[Forecast, Decisions | None, Selection | None]:
    recipe, table, target, folds, seed = job
    train, test = folds[number].train, folds[number].test
    fitted = recipe.fit(table.take(train), target.take(train), derive_seed(seed, number), executor, progress)
    forecast = fitted.forecast(table.take(test), executor)
    return forecast, fitted.policy.decide(forecast.values) if fitted.policy else None, fitted.selection
