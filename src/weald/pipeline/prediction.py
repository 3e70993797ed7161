"""Reading new rows and deciding them, a batch at a time."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from weald.core.formatting import listing
from weald.core.tasks import Executor
from weald.core.text import counted
from weald.decision.policy import Decisions, Policy
from weald.evaluation.predictions import Forecast
from weald.io import Batch, NewData, ReadOptions, read_new
from weald.pipeline.fit_result import FitResult
from weald.pipeline.fitted_pipeline import FittedPipeline
from weald.pipeline.missing import missing_handling
from weald.pipeline.options import NewRowOptions
from weald.pipeline.roles import carrying_roles
from weald.tables import Table

ExtraColumns = Callable[[Table, Forecast, Executor], list[pl.Series]]


@dataclass
class DecisionCounts:
    """Counts of what has streamed past."""

    has_decisions: bool
    rows: int = 0
    flagged: int = 0
    rejected: int = 0
    decisions: Counter[str] = field(default_factory=Counter)

    def watch(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for frame in frames:
            self.rows += frame.height
            self.flagged += int((frame["flags"] != "").sum())
            if self.has_decisions:
                self.decisions.update(dict(frame["decision"].drop_nulls().value_counts().iter_rows()))
                self.rejected += frame["decision"].null_count()
            yield frame

    def __add__(self, other: "DecisionCounts") -> "DecisionCounts":
        counts = self.rows + other.rows, self.flagged + other.flagged, self.rejected + other.rejected
        return DecisionCounts(self.has_decisions, *counts, self.decisions + other.decisions)

    def ranked(self) -> dict[str, int]:
        return dict(sorted(self.decisions.items(), key=lambda item: (-item[1], item[0])))

    def sentence(self, destination: str | None) -> str:
        text = f"Wrote {counted(self.rows, 'decision' if self.has_decisions else 'prediction')}"
        text += f" to {destination}" if destination else ""
        if self.decisions:
            text += ": " + listing([f"{name} for {count:,}" for name, count in self.ranked().items()], most=4)
        text += f"; {self.rejected:,} referred to a person" if self.rejected else ""
        return text + (
            f". {counted(self.flagged, 'row')} flagged: see the column flags." if self.flagged else "."
        )


def open_rows(
    model: FitResult,
    data: Any,
    reading: ReadOptions,
    options: NewRowOptions,
    executor: Executor,
    *,
    labelled: bool = False,
    by: Sequence[str] = (),
) -> NewData:
    """`data`, to be read in batches through the model's schema."""
    target = model.overview.target if labelled else None
    return read_new(
        data,
        carrying_roles(model.schema, model.evaluation.scheme) if labelled else model.schema,
        list(model.fitted.columns),
        options=reading,
        level_map=options.map,
        strict=options.strict,
        target=target,
        executor=executor,
        handling=missing_handling(model.fitted.encoder, model.fitted.imputer, options.allow_absent),
        by=by,
    )


def decision_frames(
    fitted: FittedPipeline, batches: Iterable[Batch], executor: Executor, reasons: ExtraColumns | None = None
) -> Iterator[pl.DataFrame]:
    """The output of `predict`: one row for each input row, in order."""
    for batch in batches:
        forecast = fitted.forecast(batch.table, executor)
        decisions = fitted.decision.decide(forecast.values, batch.row_data) if fitted.decision else None
        results = answer_columns(forecast, fitted.policy, decisions)
        results.append(batch.flags.alias("flags"))
        results += reasons(batch.table, forecast, executor) if reasons else []
        yield pl.DataFrame(
            [*renamed_identifiers(batch.identifiers, {column.name for column in results}), *results]
        )


def answer_columns(forecast: Forecast, policy: Policy | None, decisions: Decisions | None) -> list[pl.Series]:
    if policy is None or decisions is None:
        return _numbers(forecast)
    return [
        pl.Series("decision", policy.decisions)
        .gather(decisions.chosen)
        .scatter(np.flatnonzero(decisions.rejected), None),
        pl.Series("rejected", decisions.rejected),
        *(
            pl.Series(f"p_{name}", column)
            for name, column in zip(policy.classes, forecast.values.T, strict=True)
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
