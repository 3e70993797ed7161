"""Honest scores: the whole recipe is refitted in each fold, and judged on rows that it did not see."""

from collections.abc import Sequence
from dataclasses import dataclass

from weald.core.progress import Progress, portion, silent
from weald.core.seeds import derive_seed
from weald.core.tasks import Executor
from weald.decision.policy import Decisions
from weald.evaluation.folds import Fold
from weald.evaluation.predictions import Predictions
from weald.forest.target import Target
from weald.selection.problem import Selection
from weald.tables import Table
from weald.workflow.recipe import Recipe


@dataclass(frozen=True)
class Tested:
    """Each fold makes its own `decisions`, with its own reject threshold, and its own choice of columns."""

    predictions: Predictions
    decisions: Decisions | None = None
    selections: tuple[Selection, ...] = ()


def cross_validate(
    recipe: Recipe,
    table: Table,
    target: Target,
    folds: Sequence[Fold],
    seed: int,
    executor: Executor,
    progress: Progress = silent,
) -> Tested:
    """Fold after fold, so that only one fold's model is in memory at a time."""
    forecasts, decisions, selections = [], [], []
    for number, fold in enumerate(folds):
        step = portion(progress, number / len(folds), (number + 1) / len(folds))
        fitted = recipe.fit(
            table.take(fold.train), target.take(fold.train), derive_seed(seed, number), executor, step
        )
        forecasts.append(fitted.forecast(table.take(fold.test), executor))
        if fitted.policy is not None:
            decisions.append(fitted.policy.decide(forecasts[-1].values))
        if fitted.selection is not None:
            selections.append(fitted.selection)
        del fitted
    predictions = Predictions.out_of_fold(
        forecasts, target, folds, recipe.policy.classes if recipe.policy else ()
    )
    return Tested(predictions, Decisions.concatenate(decisions) if decisions else None, tuple(selections))
