"""Watching new rows for drift: in full for `monitor`, and for gross changes while predicting."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from weald.core.arrays import Array, Ints
from weald.core.errors import WealdError
from weald.core.formatting import listing
from weald.core.notes import Note, NoteKind
from weald.core.spelling import either
from weald.core.tasks import Executor
from weald.core.text import shortened
from weald.decision.policy import Policy
from weald.evaluation.segments import Segmentation
from weald.io import Batch, NewData
from weald.monitoring.columns import ColumnDrift, drifted_columns
from weald.monitoring.results import FEWEST_ROWS, Answers, DriftFindings, MonitoredPart
from weald.monitoring.sampling import Reservoir
from weald.monitoring.summaries import MOST_COLUMNS, TrainingSummary, values_of
from weald.pipeline.by_columns import periods_of, segments_of
from weald.pipeline.fit_result import FitResult
from weald.pipeline.reference_summary import (
    amounts_of,
    losses_of,
    mean_loss,
    monitored,
    reference_of,
    scores_of,
)
from weald.tables import Kind, Schema, Table
from weald.tables.hints import Hints
from weald.tables.levels import match_name

_MOST_ROWS, _MOST_CELLS, _LEAST_SAMPLE = 100_000, 4_000_000, 4_000
_WATCHED_ROWS, _WATCHED_COLUMNS, _FEWEST_WATCHED = 2_000, 100, 30
_GROSS = 0.25  # of the rows
_SAID_OF_DRIFT = (NoteKind.MORE_MISSING, NoteKind.SHIFTED)


class DriftWatch:
    """Samples the columns that matter most as the batches stream past."""

    def __init__(self, model: FitResult, seed: int = 0) -> None:
        self._model, self.reservoir = model, Reservoir(_WATCHED_ROWS, seed)

    @cached_property
    def _columns(self) -> list[str]:
        return list(self._model.fitted.reliance)[:_WATCHED_COLUMNS]

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            if self.reservoir.n_offered or batch.table.n_rows >= _FEWEST_WATCHED:
                self.reservoir.offer(batch.table.n_rows, partial(_values, batch.table, self._columns))
            yield batch

    def notes(self, said: Sequence[Note]) -> list[Note]:
        """Of the columns that are not among those of which as much was `said` already."""
        if not (sample := self.reservoir.sample()):
            return []
        many = _GROSS * self.reservoir.n_offered
        told = {
            one.column
            for one in said
            if one.kind in _SAID_OF_DRIFT or (one.warning and (one.count or 0) > many)
        }
        model = self._model
        found = drifted_columns(reference_of(model)[0].columns, sample, model.schema, model.fitted.reliance)
        gross = [
            one for one in found if (one.size >= _GROSS or one.how == "stuck") and one.column not in told
        ]
        if not gross:
            return []
        others = f", and {listing([one.column for one in gross[1:]], 3)} changed too" if gross[1:] else ""
        message = (
            f"These rows are unlike the training rows: {shortened(gross[0].column)} {gross[0].description}"
            f"{others}. See {either(command='`weald monitor`', python='Model.monitor')}."
        )
        return [Note(NoteKind.DRIFT, message, warning=True)]


def _values(table: Table, columns: Sequence[str], rows: Ints) -> dict[Any, Array]:
    chosen = table.take(rows)
    return {name: values_of(chosen, name) for name in columns if name not in table.absent}


def monitor(
    model: FitResult, rows: NewData, by: Sequence[str], time: str | None, hints: Hints, executor: Executor
) -> DriftFindings:
    """`rows` carry the cells of the columns `by` and `time`."""
    summary, lacks = reference_of(model)
    size = int(np.clip(_MOST_CELLS // max(len(summary.columns), 1), _LEAST_SAMPLE, _MOST_ROWS))
    reservoir, source, inputs = Reservoir(size), "", list(model.fitted.reliance)[:MOST_COLUMNS]
    for batch in rows:
        reservoir.offer(batch.table.n_rows, partial(_described, model, inputs, batch, executor))
        source = batch.table.source
    if not (sample := reservoir.sample()):
        raise WealdError(f"{source[:1].upper()}{source[1:]} has no rows.")
    watched = _Sample(model, summary, sample, reservoir.n_offered)
    cells = {
        key[1]: pl.Series(key[1], own.tolist(), pl.String)
        for key, own in sample.items()
        if key[0] == "by" and isinstance(key, tuple)
    }
    named = [cells[str(match_name(name, list(cells)))] for name in (*by, *filter(None, [time]))]
    periods = watched.parts(periods_of(named.pop(), hints, model.schema)) if time else []
    segments = [part for texts in named for part in watched.parts(segments_of(texts, hints, model.schema))]
    columns, scores = watched.drifted(slice(None)), sample["answers", "score"]
    for one in _latest(periods):  # the whole may hide a recent change
        if one.column not in {known.column for known in columns}:
            columns.append(replace(one, description=f"{one.description}, in the latest rows"))
    if absent := [name for name in summary.columns if name not in watched.values]:
        lacks = f"{lacks} Absent, and so not checked: {listing(absent, 5)}.".strip()
    return DriftFindings(
        source,
        reservoir.n_offered,
        len(scores),
        tuple(watched.values),
        tuple(columns),
        _then(model, summary),
        watched.answers(slice(None)),
        _score_name(model.fitted.policy),
        tuple(summary.scores.count(scores).tolist()) if summary.scores else (),
        tuple(segments),
        tuple(periods),
        lacks,
        (*rows.notes, *_unused_notes(model.schema)),
    )


def _latest(periods: Sequence[MonitoredPart]) -> Iterator[ColumnDrift]:
    """Of the last period, and the one before if that is short: an export often spills into the next month."""
    dated = [part for part in periods if part.value is not None]
    is_short = len(dated) > 1 and dated[-1].rows < max(FEWEST_ROWS, dated[-2].rows / 2)
    for part in dated[-1 - is_short :]:
        yield from part.differing


def _unused_notes(schema: Schema) -> list[Note]:
    names = [column.name for column in schema if column.kind is Kind.CONSTANT]
    message = (
        f"Not checked, as they never varied in training and the model ignores them: {listing(names, 5)}."
    )
    return [Note(NoteKind.CONSTANT, message, count=len(names))] if names else []


def _described(
    model: FitResult, columns: Sequence[str], batch: Batch, executor: Executor, rows: Ints
) -> dict[Any, Array]:
    """The columns' values under their names, and the rest under pairs."""
    forecast, policy = model.fitted.forecast(batch.table.take(rows), executor), model.fitted.policy
    answers = {"score": scores_of(forecast.values, policy)}
    if policy is None:
        assert forecast.bounds is not None
        answers["width"] = np.diff(forecast.bounds)[:, 0]
    else:
        made = policy.decide(forecast.values, batch.row_data.take(rows))
        answers["chosen"] = np.where(made.rejected, len(policy.decisions), made.chosen)
        answers["loss"] = losses_of(policy, made)
    carried = {("by", cells.name): cells.alias("").gather(rows).to_numpy() for cells in batch.by}
    values = _values(batch.table, columns, rows) | amounts_of(model.fitted, batch.row_data.take(rows))
    return values | carried | {("answers", name): own for name, own in answers.items()}


class _Sample:
    def __init__(
        self, model: FitResult, summary: TrainingSummary, arrays: Mapping[Any, Array], n_rows: int
    ) -> None:
        self._model, self._summary, self._arrays = model, summary, arrays
        self.values = {name: arrays[name] for name in summary.columns if name in arrays}
        self._rows_for_each = n_rows / len(arrays["answers", "score"])

    def drifted(self, rows: Any, but: str | None = None, n_parts: int = 1) -> list[ColumnDrift]:
        values = {name: own[rows] for name, own in self.values.items() if name != but}
        fitted = self._model.fitted
        schema = monitored(self._model.schema, fitted)
        return drifted_columns(self._summary.columns, values, schema, fitted.reliance, n_parts)

    def answers(self, rows: Any) -> Answers:
        policy, score = self._model.fitted.policy, float(self._arrays["answers", "score"][rows].mean())
        if policy is None:
            return Answers(score, None, None, None, float(self._arrays["answers", "width"][rows].mean()))
        counts = np.bincount(self._arrays["answers", "chosen"][rows], minlength=len(policy.decisions) + 1)
        return Answers(
            score, *_shares(policy, counts), mean_loss(self._arrays["answers", "loss"][rows]), None
        )

    def parts(self, divided: Segmentation) -> list[MonitoredPart]:
        codes, own = np.unique(divided.codes).tolist(), match_name(divided.column, list(self.values))
        return [
            MonitoredPart(
                divided.column,
                divided.values[code],
                round(len(rows) * self._rows_for_each),
                self.answers(rows),
                tuple(self.drifted(rows, own, len(codes))),
            )
            for code in codes
            for rows in [np.flatnonzero(divided.codes == code)]
        ]


def _shares(policy: Policy, counts: Array) -> tuple[dict[str, float], float | None]:
    """Of the decisions, and of the referrals, which the `counts` end with."""
    *decided, referred = (counts / max(counts.sum(), 1)).tolist()
    return dict(zip(policy.decisions, decided, strict=True)), referred if policy.rejects else None


def _then(model: FitResult, summary: TrainingSummary) -> Answers:
    policy, confusion = model.fitted.policy, model.evaluation.confusion
    metrics = {name: estimate.value for name, estimate in model.evaluation.metrics.items()}
    if policy is None or confusion is None:
        return Answers(summary.mean_score, None, None, None, metrics.get("width"))
    counts = np.append(np.sum(confusion.counts, axis=0), sum(confusion.rejected))
    loss = summary.expected_loss if summary.scores else metrics.get("loss")
    return Answers(summary.mean_score, *_shares(policy, counts), loss, None)


def _score_name(policy: Policy | None) -> str:
    if policy is None:
        return "prediction"
    return "largest chance" if policy.positive is None else f"chance of {policy.positive}"
