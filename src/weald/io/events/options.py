"""The options of `weald.events` and its command, checked before any log is read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from weald.core.errors import WealdError
from weald.core.options import Check, Opt, Options, Whole, mapping, option, text, texts

DEFAULT_WINDOWS = (30, 90, 365)

_DAYS = Check("a whole number of days from 1 to 100,000", Whole(1, 100_000).holds)


def _windows(name: str, value: Any) -> tuple[int, ...]:
    return tuple(
        sorted({int(_DAYS(name, days)) for days in (value if isinstance(value, Iterable) else [value])})
    )


@dataclass(frozen=True, kw_only=True)
class EventOptions(Options):
    id: str = option(text, required=True, metavar="COLUMN", help="The column that names the customer.")
    time: str = option(text, required=True, metavar="COLUMN", help="The column that dates the event.")
    cutoff: Any = option(
        texts,
        required=True,
        repeat=True,
        metavar="DATE",
        help="The last day that features may see. May be repeated.",
    )
    horizon: int | None = option(
        _DAYS, parse=int, metavar="DAYS", help="Add label: 1 if there is an event within this time."
    )
    window: Any = option(
        _windows,
        default=DEFAULT_WINDOWS,
        parse=int,
        repeat=True,
        metavar="DAYS",
        help="A span to count over: 30, 90 and 365 at first.",
    )
    where: Mapping[str, Any] | None = option(
        mapping("{'country': 'abroad'}"),
        repeat=True,
        metavar="COLUMN VALUE",
        help="Repeat the features for such events.",
    )
    distinct: Any = option(
        texts, default=(), repeat=True, metavar="COLUMN", help="Count its different values."
    )
    until: Any = option(
        texts, default=(), repeat=True, metavar="COLUMN", help="Count the days left to this known date."
    )
    customers: Any = option(metavar="FILE", help="A table to join, with a row for each customer.")
    links: Any = option(metavar="FILE", help="Pairs of customers, for features of contacts.")
    label: str | None = option(metavar="LOG", help="The log that makes the label; else the first.")
    log_end: Any = option(text, metavar="DATE", help="The last day which that log covers.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.cutoff:
            raise WealdError(f"Give at least one {Opt('cutoff')}, such as 2024-06-30.")
        if self.id == self.time:
            raise WealdError(f"{Opt('id')} and {Opt('time')} must be different columns.")
        if self.horizon is None and (self.label is not None or self.log_end is not None):
            raise WealdError(
                f"{Opt('label')} and {Opt('log_end')} are about the label, which needs a {Opt('horizon')} "
                "in days."
            )
