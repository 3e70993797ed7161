"""What is asked of the logs, checked before any is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from weald.core.errors import WealdError
from weald.core.spelling import Opt
from weald.core.text import quoted
from weald.tables.dates import DAY, parse_dates
from weald.tables.hints import as_texts

DEFAULT_WINDOWS = (30, 90, 365)
_MOST_DAYS = 100_000
_INSTANT = 1e-6


class Cutoff(NamedTuple):
    """The cut-off as it was given, in seconds since 1970, and the first moment that is after it."""

    moment: float
    end: float

    @classmethod
    def parse(cls, text: str, option: str) -> Self:
        moments = parse_dates(pl.Series([text.strip()]))
        if not moments.valid[0] or moments.ambiguous[0]:
            raise WealdError(
                f"{Opt(option)} needs a date such as 2024-06-30, and {quoted(text)} is not clearly one."
            )
        moment = float(np.fmin(moments.dmy, moments.mdy)[0])
        return cls(moment, moment + (_INSTANT if ":" in text else DAY))


@dataclass(frozen=True)
class EventPlan:
    id: str
    time: str
    cutoffs: tuple[Cutoff, ...]
    horizon: int | None
    windows: tuple[int, ...]
    where: tuple[tuple[str, str], ...]
    distinct: tuple[str, ...]
    until: tuple[str, ...]
    label: str | None
    log_end: Cutoff | None

    @classmethod
    def checked(
        cls,
        id: str,
        time: str,
        cutoff: Any,
        horizon: int | None,
        window: Any,
        where: Mapping[str, Any],
        distinct: Any,
        until: Any,
        label: str | None,
        log_end: Any,
    ) -> Self:
        cutoffs = sorted({Cutoff.parse(text, "cutoff") for text in as_texts(cutoff)})
        if not cutoffs:
            raise WealdError(f"Give at least one {Opt('cutoff')}, such as 2024-06-30.")
        if id == time:
            raise WealdError(f"{Opt('id')} and {Opt('time', ...)} must be different columns.")
        if horizon is None and (label is not None or log_end is not None):
            raise WealdError(
                f"{Opt('label')} and {Opt('log_end')} are about the label, which needs a {Opt('horizon')} "
                "in days."
            )
        if not isinstance(where, Mapping):
            raise WealdError("Give where for each column, as in where={'country': 'abroad'}.")
        windows = window if isinstance(window, Iterable) else [window]
        return cls(
            str(id),
            str(time),
            tuple(cutoffs),
            None if horizon is None else _days(horizon, "horizon"),
            tuple(sorted({_days(days, "window") for days in windows})),
            tuple(
                dict.fromkeys((str(name), text) for name, texts in where.items() for text in as_texts(texts))
            ),
            tuple(dict.fromkeys(as_texts(distinct))),
            tuple(dict.fromkeys(as_texts(until))),
            label,
            None if log_end is None else Cutoff.parse(str(log_end), "log_end"),
        )


def _days(days: object, option: str) -> int:
    if not isinstance(days, Integral) or not 1 <= int(days) <= _MOST_DAYS:
        raise WealdError(
            f"{Opt(option)} is a whole number of days from 1 to {_MOST_DAYS:,}, not {quoted(str(days))}."
        )
    return int(days)
