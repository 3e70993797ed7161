"""The learning curve: the whole pipeline refitted on parts of the rows, and tested as before."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from weald.core.arrays import Ints
from weald.core.progress import Progress, portions
from weald.core.target import Target
from weald.core.tasks import Executor
from weald.evaluation.folds import Fold, folds_for
from weald.evaluation.predictions import Predictions
from weald.explain.results import LearningCurve
from weald.pipeline.cross_validation import cross_validate
from weald.pipeline.scoring import compare
from weald.pipeline.training_job import TrainingJob

_PARTS = 8
_FEWEST_ROWS = 10
_ENOUGH_TESTED = 1_000


def learning_curve(
    training: TrainingJob, tested: Predictions, executor: Executor, progress: Progress
) -> LearningCurve | None:
    """Its last point comes free, from the `tested` predictions. The others cost a fraction of those."""
    folds, tested = _where_to_test(training, tested)
    if tested.n_rows < _FEWEST_ROWS:
        return None
    # A small table's fits cost much the same whatever their size, so it gets fewer of them.
    eighths = (1, 2, 4) if len(folds) == 1 and not training.test else (2, 4)
    parts = [_parts(training.target, fold.train, training.overview.seed) for fold in folds]
    sizes, found = [], []
    for count, step in zip(eighths, portions(progress, eighths), strict=True):
        smaller = [Fold(_first(own, count), fold.test) for own, fold in zip(parts, folds, strict=True)]
        if min(len(fold.train) for fold in smaller) >= _FEWEST_ROWS and (
            made := _refit(training, smaller, executor, step)
        ):
            sizes.append(_mean_size(smaller))
            found.append(made)
    if not found or sizes[-1] >= _mean_size(folds):
        return None
    policy = training.pipeline.policy
    deciding = policy and replace(policy, min_probability=None, min_p_correct=None, reject_cost=None)
    # Each point is about a model of its own size, so it needs no allowance for rows that it did not have.
    tested, *found = (replace(one, train_share=1.0) for one in (tested, *found))
    gains = [compare(tested, None, fewer, None, deciding) for fewer in found]
    scores = (*(gain.rival for gain in gains), gains[-1].own)
    return LearningCurve((*sizes, _mean_size(folds)), scores, gains[-1].saving, tested.n_rows)


def _where_to_test(training: TrainingJob, tested: Predictions) -> tuple[list[Fold], Predictions]:
    """The last fold or two, which in time have the most to learn from; or the test file."""
    if tested.folds is None:
        return [Fold(np.arange(training.table.n_rows), np.arange(0))], _without_zero_weights(tested)
    folds = training.folds[: training.scheme.folds]
    one_will_do = len(folds[-1].test) >= _ENOUGH_TESTED or len(folds) < 4 or training.scheme.time
    first = len(folds) - (1 if one_will_do else 2)
    return list(folds[first:]), tested.take((first <= tested.folds) & (tested.folds < len(folds)))


def _without_zero_weights(predictions: Predictions) -> Predictions:
    return predictions if predictions.weights is None else predictions.take(predictions.weights > 0)


def _parts(target: Target, rows: Ints, seed: int) -> list[Ints]:
    """Alike in their classes, and with groups whole."""
    return [rows[part.test] for part in folds_for(replace(target.take(rows), times=None), _PARTS, seed)]


def _first(parts: Sequence[Ints], eighths: int) -> Ints:
    return np.sort(np.concatenate([np.arange(0), *parts[: len(parts) * eighths // _PARTS]]))


def _mean_size(folds: Sequence[Fold]) -> int:
    return round(sum(len(fold.train) for fold in folds) / len(folds))


def _refit(
    training: TrainingJob, folds: Sequence[Fold], executor: Executor, progress: Progress
) -> Predictions | None:
    """None if the pipeline refuses so few rows."""
    pipeline, table, target, seed = training.pipeline, training.table, training.target, training.overview.seed
    try:
        if training.test is None:
            return cross_validate(pipeline, table, target, folds, seed, executor, progress).predictions
        fitted = pipeline.fit(
            table.take(folds[0].train), target.take(folds[0].train), seed, executor, progress
        )
    except ValueError:  # a user's own estimator may refuse too
        return None
    return _without_zero_weights(training.test.predict(fitted, executor).predictions)
