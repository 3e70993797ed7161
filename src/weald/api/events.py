"""`weald.events`."""

import warnings
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import polars as pl

from weald.core.feedback import QUIET, Feedback
from weald.core.notes import Note
from weald.core.options import declared
from weald.io import ReadOptions
from weald.io.events.assembly import event_features
from weald.io.events.options import DEFAULT_WINDOWS, EventOptions
from weald.io.events.plan import EventPlan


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

    Parameters
    ----------
    logs : path, data frame, list or dict
        A path or a table, a list of them, or a mapping from a log's name to each.
    id : str
        The column that names the customer, in every log.
    time : str
        The column that dates the event, in every log.
    cutoff : date or list of dates
        The whole of that day counts as the past.
    horizon : int, optional
        Add `label`, which is 1 if the customer has an event within this many days after the cut-off.
    window : int or list of int, default (30, 90, 365)
        Days before the cut-off to count over, besides the whole past.
    where : dict, optional
        {column: value or values}. The features are repeated for the events that have each value.
    distinct : str or list of str, optional
        Columns whose different values are counted.
    until : str or list of str, optional
        Date columns, known at the cut-off, to count the days left to.
    customers : path or data frame, optional
        A table to join, with one row for each customer.
    links : path or data frame, optional
        A table of pairs of customers. The features are repeated over each customer's contacts.
    label : str, optional
        The name of the log whose events make the label; by default the first.
    log_end : date, optional
        The last day that this log covers, if that is after its last event.
    **reading
        The options of `weald.read`.

    Returns
    -------
    polars.DataFrame
        The id, the cut-off, the features and any label, in order of cut-off and then of id.

    Examples
    --------
    >>> import polars as pl, weald
    >>> orders = pl.DataFrame(
    ...     {"customer": ["a", "b", "a"], "day": ["2024-01-15", "2024-02-20", "2024-04-30"]}
    ... )
    >>> rows = weald.events(orders, id="customer", time="day", cutoff="2024-03-31", horizon=30)
    >>> rows.select("customer", "label").rows()
    [('a', 1), ('b', 0)]
    """
    options = EventOptions(
        id=id,
        time=time,
        cutoff=cutoff,
        horizon=horizon,
        window=window,
        where=where,
        distinct=distinct,
        until=until,
        customers=customers,
        links=links,
        label=label,
        log_end=log_end,
    )
    features, notes = run_events(logs, options, ReadOptions.from_keywords(reading, declared(options)))
    for note in notes:
        if note.warning:
            warnings.warn(str(note), stacklevel=2)
    return features


def run_events(
    logs: Any, options: EventOptions, reading: ReadOptions, feedback: Feedback = QUIET
) -> tuple[pl.DataFrame, list[Note]]:
    plan = EventPlan.of(options)
    with feedback.stage("Counting events", False):
        features, notes = event_features(logs, plan, reading, options.customers, options.links)
    feedback.notes(notes)
    return features, notes
