"""What the user says about columns, which overrides every guess."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from weald.core.errors import WealdError
from weald.core.spelling import Opt
from weald.core.text import quoted
from weald.tables.levels import match_names
from weald.tables.schema import DATE_ORDERS, DECIMAL_MARKS, Kind, no_such_column


@dataclass(frozen=True, kw_only=True)
class Hints:
    """The options that bear on typing. Wherever a list is expected, one value will do."""

    kind: Mapping[str, str] = field(default_factory=dict)
    order: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    missing: Mapping[str, Any] = field(default_factory=dict)
    keep: Mapping[str, Any] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    id: Sequence[str] = ()
    decimal: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        for option in ("kind", "order", "missing", "keep"):
            if not isinstance(getattr(self, option) or {}, Mapping):
                raise WealdError(f"Give {option} for each column, as in {option}={{'column': ...}}.")
        for name, kind in (self.kind or {}).items():
            if kind not in tuple(Kind):
                raise WealdError(
                    f"{quoted(str(kind))} is not a kind, for {quoted(str(name))}. Use one of: "
                    f"{', '.join(Kind)}."
                )
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise WealdError(f"{Opt('decimal')} is '.' or ',', not {quoted(str(self.decimal))}.")
        if self.dates not in (None, *DATE_ORDERS):
            raise WealdError(
                f"{Opt('dates')} is dmy (day first) or mdy (month first), not {quoted(str(self.dates))}."
            )

    def roles(self) -> Sequence[tuple[str, str, Kind]]:
        """Modelling options that settle a column's kind, as (option, column, kind)."""
        return ()


@dataclass(frozen=True)
class ColumnHint:
    """The hints about one column."""

    kind: Kind | None = None
    reason: str = "as asked"
    order: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    ignore: bool = False
    is_target: bool = False

    def over(self, declared: "ColumnHint | None") -> "ColumnHint":
        """This hint, with the kind that the file's format `declared` if it gives none itself."""
        if self.kind or declared is None:
            return self
        return replace(self, kind=declared.kind, reason=declared.reason, order=declared.order)


NO_HINT = ColumnHint()


def as_texts(value: Any) -> tuple[str, ...]:
    """One value or several, as text."""
    if value is None:
        return ()
    if isinstance(value, str) or not isinstance(value, Iterable):
        return (str(value),)
    return tuple(map(str, value))


def find_column(name: str, names: Sequence[str], source: str, purpose: str = "") -> str:
    """The one of `names` that the user means by `name`."""
    if (found := match_names([name], names).get(name)) is None:
        raise no_such_column(name, names, source, purpose)
    return found


def hints_by_column(hints: Hints, names: Sequence[str], source: str) -> dict[str, ColumnHint]:
    """Sort the hints by column, checking that each column exists and that none contradicts another."""
    said: dict[str, dict[str, Any]] = {}

    def say(option: str, name: object, **facts: Any) -> None:
        column = find_column(str(name), names, source, f" (named by {Opt(option)})")
        known = said.setdefault(column, {})
        if "kind" in facts and known.get("kind", facts["kind"]) != facts["kind"]:
            raise WealdError(
                f"{quoted(column)} cannot be both {known['kind']} and {facts['kind']}. Choose one."
            )
        known.update(facts)

    for name, kind in (hints.kind or {}).items():
        say("kind", name, kind=Kind(kind))
    for name, levels in (hints.order or {}).items():
        say("order", name, kind=Kind.ORDINAL, order=as_texts(levels))
    for name, values in (hints.missing or {}).items():
        say("missing", name, missing=as_texts(values))
    for name, values in (hints.keep or {}).items():
        say("keep", name, keep=as_texts(values))
    for name in as_texts(hints.id):
        say("id", name, kind=Kind.IDENTIFIER)
    for option, name, role_kind in hints.roles():
        say(option, name, kind=role_kind)
    for name in as_texts(hints.ignore):
        say("ignore", name, ignore=True)
    return {name: ColumnHint(**facts) for name, facts in said.items()}
