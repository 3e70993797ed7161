"""What a model said about some rows, and what was true of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Self

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.core.target import NO_ROWS, RowData, Target
from weald.evaluation.out_of_fold import OutOfFold


class Origin(StrEnum):
    """How the rows relate to those that the model learned from, and so how far a score can be trusted."""

    IN_SAMPLE = "in sample"
    OUT_OF_BAG = "out of bag"
    OUT_OF_FOLD = "out of fold"
    NEW_ROWS = "new rows"


@dataclass(frozen=True)
class Forecast:
    """What a model says about rows.

    `values` is (rows, classes) of probabilities, or (rows, 1) for a numeric target. A numeric target also has
    `bounds`, (rows, 2): the lower and upper ends of each prediction interval.
    """

    values: Floats
    bounds: Floats | None = None

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        bounds = [part.bounds for part in parts if part.bounds is not None]
        return cls(
            np.concatenate([part.values for part in parts]), np.concatenate(bounds) if bounds else None
        )


@dataclass(frozen=True)
class Predictions:
    """A forecast beside the truth.

    For classes, `truth` indexes `labels`: the model's classes in the order of the forecast's columns, then
    any labels that the model has never seen. For a numeric target it holds the values, and `labels` is empty.
    `folds` gives the fold that tested each row, if there were folds, and `rows` its number in the table: with
    repeats, a row comes several times. The folds' models learned from `train_share` of the table, on average.
    """

    forecast: Forecast
    truth: Array
    labels: tuple[str, ...]
    origin: Origin
    folds: Ints | None = None
    weights: Floats | None = None
    groups: Ints | None = None
    rows: Ints | None = None
    row_data: RowData = NO_ROWS
    train_share: float = 1.0

    @classmethod
    def out_of_fold(
        cls, forecast: Forecast, tested: OutOfFold[Any], target: Target, labels: tuple[str, ...]
    ) -> Self:
        """From the `forecast` for the rows that were `tested`, in their order."""
        own = target.take(tested.rows)
        extras = tested.folds, own.weights, own.groups, tested.rows, own.row_data
        return cls(
            forecast,
            own.values,
            labels,
            Origin.OUT_OF_FOLD,
            *extras,
            train_share=tested.n_train / len(target.values),
        )

    def take(self, index: Array) -> Self:
        def taken(array: Array | None) -> Array | None:
            return None if array is None else array[index]

        forecast = Forecast(self.forecast.values[index], taken(self.forecast.bounds))
        extras = taken(self.folds), taken(self.weights), taken(self.groups), taken(self.rows)
        return type(self)(
            forecast,
            self.truth[index],
            self.labels,
            self.origin,
            *extras,
            self.row_data.take(index),
            self.train_share,
        )

    @property
    def n_cases(self) -> int:
        """The number of different rows."""
        return self.n_rows if self.rows is None else len(np.unique(self.rows))

    @property
    def n_rows(self) -> int:
        return len(self.truth)

    @property
    def n_folds(self) -> int | None:
        """In one repeat."""
        return None if self.folds is None else (int(self.folds.max()) + 1) * self.n_cases // self.n_rows
