"""Honest scores: the whole recipe is refitted in each fold, and judged on rows that it did not see."""

from collections.abc import Sequence

import numpy as np

from weald.core.progress import Progress, portion
from weald.core.seeds import derive_seed
from weald.core.tasks import Executor
from weald.evaluation.folds import Fold
from weald.evaluation.predictions import Forecast, Origin, Predictions
from weald.forest.target import Target
from weald.tables import Table
from weald.workflow.recipe import Recipe


def cross_validate(
    recipe: Recipe,
    table: Table,
    target: Target,
    folds: Sequence[Fold],
    seed: int,
    executor: Executor,
    progress: Progress,
) -> Predictions:
    """Out-of-fold predictions, fold after fold. Only one fold's model is in memory at a time."""
    forecasts = []
    for number, fold in enumerate(folds):
        step = portion(progress, number / len(folds), (number + 1) / len(folds))
        fitted = recipe.fit(
            table.take(fold.train), target.take(fold.train), derive_seed(seed, number), executor, step
        )
        forecasts.append(fitted.forecast(table.take(fold.test), executor))
        del fitted
    return Predictions(
        Forecast.concatenate(forecasts),
        np.concatenate([target.values[fold.test] for fold in folds]),
        recipe.policy.classes if recipe.policy else (),
        Origin.OUT_OF_FOLD,
        np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
    )
