"""Event logs as one row for each customer, as of a cut-off."""

import warnings
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import polars as pl

from weald.io.events.assembly import event_features
from weald.io.events.plan import DEFAULT_WINDOWS, EventPlan
from weald.io.options import ReadOptions

__all__ = ["EventPlan", "event_features", "events"]


def events(
    logs: Any,
    *,
    id: str,
    time: str,
    cutoff: str | date | Sequence[str | date],
    horizon: int | None = None,
    window: int | Sequence[int] = DEFAULT_WINDOWS,
    where: Mapping[str, Any] | None = None,
    distinct: str | Sequence[str] = (),
    until: str | Sequence[str] = (),
    customers: Any = None,
    links: Any = None,
    label: str | None = None,
    log_end: str | date | None = None,
    **reading: Any,
) -> pl.DataFrame:
    """Turn event logs into one row for each customer and cut-off. No later event reaches a feature.

    Args:
        logs: A path or a table, a list of them, or a mapping from a log's name to each.
        id: The column that names the customer, in every log.
        time: The column that dates the event, in every log.
        cutoff: One date or several. The whole of that day counts as the past.
        horizon: Add `label`, which is 1 if the customer has an event within this many days after the cut-off.
        window: Days before the cut-off to count over, besides the whole past.
        where: {column: value or values}. The features are repeated for the events that have each value.
        distinct: Columns whose different values are counted.
        until: Date columns, known at the cut-off, to count the days left to.
        customers: A table to join, with one row for each customer.
        links: A table of pairs of customers. The features are repeated over each customer's contacts.
        label: The name of the log whose events make the label; by default the first.
        log_end: The last day that this log covers, if that is after its last event.
        **reading: The options of `weald.read`.
    """
    plan = EventPlan.checked(id, time, cutoff, horizon, window, where or {}, distinct, until, label, log_end)
    features, notes = event_features(logs, plan, ReadOptions.from_keywords(reading), customers, links)
    for note in notes:
        if note.warning:
            warnings.warn(str(note), stacklevel=2)
    return features
