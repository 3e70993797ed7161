"""Decisions for new rows, a batch at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from weald.core.arrays import Floats
from weald.core.tasks import Executor
from weald.decision.policy import Policy
from weald.evaluation.predictions import Forecast
from weald.files import Batch
from weald.workflow.fitted import FittedRecipe
from weald.workflow.reasons import Reasons


def decision_frames(
    fitted: FittedRecipe, batches: Iterable[Batch], executor: Executor, reasons: Reasons | None = None
) -> Iterator[pl.DataFrame]:
    """The output of `predict`: one row for each input row, in order."""
    for batch in batches:
        forecast = fitted.forecast(batch.table, executor)
        results = _numbers(forecast) if fitted.policy is None else _decisions(forecast.values, fitted.policy)
        results.append(batch.flags.alias("flags"))
        results += reasons.series(batch.table, forecast, executor) if reasons else []
        yield pl.DataFrame([*renamed_identifiers(batch.identifiers, {column.name for column in results}), *results])


def _decisions(probabilities: Floats, policy: Policy) -> list[pl.Series]:
    decisions = policy.decide(probabilities)
    return [
        pl.Series("decision", policy.decisions)
        .gather(decisions.chosen)
        .scatter(np.flatnonzero(decisions.rejected), None),
        pl.Series("rejected", decisions.rejected),
        *(
            pl.Series(f"p_{name}", column)
            for name, column in zip(policy.classes, probabilities.T, strict=True)
        ),
        pl.Series("expected_loss", decisions.expected_loss),
    ]


def _numbers(forecast: Forecast) -> list[pl.Series]:
    assert forecast.bounds is not None
    lower, upper = forecast.bounds.T
    return [
        pl.Series("prediction", forecast.values[:, 0]),
        pl.Series("lower", lower),
        pl.Series("upper", upper),
    ]


def renamed_identifiers(identifiers: pl.DataFrame, reserved: set[str]) -> Iterator[pl.Series]:
    taken = reserved | set(identifiers.columns)
    for column in identifiers:
        name = column.name
        while column.name in reserved and name in taken:
            name += "_input"
        taken.add(name)
        yield column.alias(name)
