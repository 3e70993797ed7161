"""Importances for a learner that has no out-of-bag trees, from the models that the folds fit anyway.

Its own measure is of how far a column moves the predictions, which noise that it has learned does too.
This one is of how much worse held-out rows are predicted when the column is shuffled among them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.core.tasks import Executor
from weald.evaluation.losses import squared_loss
from weald.learners.importance import as_shares
from weald.pipeline.fitted_pipeline import FittedPipeline
from weald.pipeline.training_pipeline import owners_of
from weald.tables import Table

LossRises = dict[str, Floats]  # for each column, in each row

_ROWS_IN_A_FOLD = 300
_MOST_COLUMNS, _MOST_FEATURES = 100, 5_000


def is_measurable(fitted: FittedPipeline) -> bool:
    is_narrow = len(fitted.columns) <= _MOST_COLUMNS and len(fitted.encoder.features) <= _MOST_FEATURES
    return is_narrow and fitted.learner.ensemble is None


def loss_rises(
    fitted: FittedPipeline, table: Table, target: Target, test: Ints, seed: int, executor: Executor
) -> LossRises:
    """In some of the `test` rows. Nothing, if it is not measurable."""
    if not is_measurable(fitted):
        return {}
    rows = np.random.default_rng(seed).permutation(test)[:_ROWS_IN_A_FOLD]
    matrix, owners = fitted.encoder.transform(table.take(rows)), owners_of(fitted.encoder, fitted.columns)
    values = matrix.values.toarray() if matrix.is_sparse else matrix.values

    def losses(values: Floats) -> Floats:
        """On the whole target's scales, so that the folds can be pooled."""
        predictions = fitted.learner.predict(FeatureMatrix(values, matrix.levels), executor)
        if target.n_classes:
            return squared_loss(predictions, target.take(rows))
        return np.asarray((target.standardise(predictions[:, 0]) - target.standardised[rows]) ** 2)

    usual, donors = losses(values), np.roll(values, 1, axis=0)  # the rows are in random order
    return {
        name: (losses(np.where(owners == at, donors, values)) - usual) * target.relative_weights[rows]
        for at, name in enumerate(fitted.columns)
    }


def with_held_out_importances(fitted: FittedPipeline, folds: Sequence[LossRises]) -> FittedPipeline:
    """A column counts by its mean rise less one standard error. Its features share that as they did."""
    if not is_measurable(fitted) or not any(folds):
        return fitted
    rises = np.zeros(len(fitted.columns))
    for at, name in enumerate(fitted.columns):
        if parts := [fold[name] for fold in folds if name in fold]:
            rows = np.concatenate(parts)
            rises[at] = max(rows.mean() - rows.std() / len(rows) ** 0.5, 0)
    owners, own = owners_of(fitted.encoder, fitted.columns), fitted.learner.importances
    within = (np.zeros(len(owners)) if own is None else own) + np.finfo(float).eps
    importances = as_shares(rises[owners] * within / np.bincount(owners, within)[owners])
    return replace(fitted, learner=replace(fitted.learner, importances=importances))  # type: ignore[type-var]
