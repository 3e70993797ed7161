"""The tables' recipe, for rows that were sampled class by class."""

from dataclasses import replace

import numpy as np

from weald.core.arrays import Array, Floats
from weald.core.progress import Progress
from weald.core.target import Target
from weald.core.tasks import Executor
from weald.decision.calibration import Calibration
from weald.pipeline.fitted_pipeline import FittedPipeline
from weald.pipeline.training_pipeline import TrainingPipeline
from weald.tables import Column, Kind, Schema, Table
from weald.tables.table import Storage


class PixelPipeline(TrainingPipeline):
    """A row's weight is the same throughout its class, and only undoes the cap on that class.

    Trees that were given the weights would hardly meet a rare class. So they learn from the sample as it is,
    and Bayes' rule then restores the true shares: each class's odds are multiplied by its weight.
    """

    def _learn(
        self, table: Table, target: Target, seed: int, executor: Executor, progress: Progress, explain: bool
    ) -> tuple[FittedPipeline, Floats | None]:
        fitted, scores = super()._learn(
            table, replace(target, weights=None), seed, executor, progress, explain
        )
        assert scores is not None
        # The scores kept patches whole, but pixels are counted here. By patches, a rare class would seem so
        # doubtful that it could never outweigh the correction.
        calibration = Calibration.fit(scores, Target(target.values, target.n_classes))
        weights, sigmoid = np.ones(target.n_classes), calibration.sigmoid
        weights[target.values] = target.row_weights()
        shifted = sigmoid._replace(biases=sigmoid.biases + np.log(weights / weights.max()))
        return replace(fitted, calibration=replace(calibration, sigmoid=shifted)), scores


def as_table(features: Array, names: tuple[str, ...], source: str) -> Table:
    schema = Schema(tuple(Column(name, Kind.NUMBER) for name in names), len(features))
    slots = {name: slot for slot, name in enumerate(names)}
    storage = Storage(np.arange(1, len(features) + 1), np.asfortranarray(features), slots, {}, {})
    return Table(schema, (), source, storage)
