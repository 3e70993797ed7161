"""The features of one log, as expressions over a customer's past events."""

from collections.abc import Iterator, Sequence

import polars as pl

from weald.io.events.plan import Cutoff
from weald.io.events.sources import CONTACT, TIME, Log
from weald.tables.dates import DAY

_WEEK = 7
_DIGITS = 12  # sums in another order differ in the last bits, and a feature must not


class Aggregate:
    """A named expression, and whether it is 0 (or else unknown) for a customer with no events."""

    def __init__(self, parts: Sequence[str], value: pl.Expr, *, zero: bool = True) -> None:
        self.name, self.value, self.zero = "_".join(filter(None, parts)), value, zero


def aggregates(
    log: Log, cutoff: Cutoff, windows: Sequence[int], prefix: str, *, of_contacts: bool
) -> Iterator[Aggregate]:
    """Features over events that are already limited to the past."""
    tenure = days_since(pl.col(TIME).min(), cutoff)
    yield Aggregate([prefix, "tenure_days"], tenure, zero=False)
    subsets = {"": pl.col(TIME).is_not_null()} | {name: pl.col(key) for name, key in log.filters.items()}
    for subset, chosen in subsets.items():
        recency = days_since(pl.col(TIME).filter(chosen).max(), cutoff)
        yield Aggregate([prefix, subset, "recency_days"], recency, zero=False)
        for window in (*windows, None):
            rows = chosen if window is None else chosen & (pl.col(TIME) >= cutoff.end - window * DAY)
            # A newcomer's rate is over the time that they have been here, but never less than a week.
            weeks = (tenure + 1).clip(min(_WEEK, window or _WEEK), window) / _WEEK
            for what, value, zero in _measures(log, rows, weeks, of_contacts):
                yield Aggregate([prefix, subset, what, f"{window}d" if window else ""], value, zero=zero)
    for name, key in () if of_contacts else log.until.items():
        latest = pl.col(key).sort_by(TIME, key).drop_nulls().last()
        yield Aggregate([prefix, "days_until", name], -days_since(latest, cutoff), zero=False)


def days_since(moment: pl.Expr, cutoff: Cutoff) -> pl.Expr:
    """Calendar days from `moment` to the cut-off."""
    return (cutoff.moment // DAY - moment // DAY).cast(pl.Int64)


def _measures(
    log: Log, rows: pl.Expr, weeks: pl.Expr, of_contacts: bool
) -> Iterator[tuple[str, pl.Expr, bool]]:
    count = rows.sum().cast(pl.Int64)
    yield "count", count, True
    yield "per_week", _rounded(count / weeks), True
    yield "active_days", _n_distinct(pl.col(TIME) // DAY, rows), True
    if of_contacts:
        yield "active", _n_distinct(pl.col(CONTACT), rows), True
    for name, key in log.amounts.items():
        amounts = pl.when(rows).then(pl.col(key))
        yield f"{name}_sum", _rounded(amounts.sum()), True
        yield f"{name}_mean", _rounded(amounts.mean()), False
        yield f"{name}_per_week", _rounded(amounts.sum() / weeks), True
    for name, key in log.distinct.items():
        yield f"{name}_distinct", _n_distinct(pl.col(key), rows), True


def _n_distinct(values: pl.Expr, rows: pl.Expr) -> pl.Expr:
    return values.filter(rows).drop_nulls().n_unique().cast(pl.Int64)


def _rounded(value: pl.Expr) -> pl.Expr:
    return value.round_sig_figs(_DIGITS)
