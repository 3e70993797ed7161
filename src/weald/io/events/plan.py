"""What is asked of the logs, with its dates parsed."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from weald.core.errors import WealdError
from weald.core.options import as_texts
from weald.core.spelling import Opt
from weald.core.text import quoted
from weald.io.events.options import EventOptions
from weald.tables.dates import DAY, parse_dates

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
    def of(cls, options: EventOptions) -> Self:
        where = (
            (str(name), text) for name, texts in (options.where or {}).items() for text in as_texts(texts)
        )
        return cls(
            options.id,
            options.time,
            tuple(sorted({Cutoff.parse(text, "cutoff") for text in options.cutoff})),
            options.horizon and int(options.horizon),
            options.window,
            tuple(dict.fromkeys(where)),
            tuple(dict.fromkeys(options.distinct)),
            tuple(dict.fromkeys(options.until)),
            options.label,
            None if options.log_end is None else Cutoff.parse(options.log_end, "log_end"),
        )
