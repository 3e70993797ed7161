"""What each column is, and why. A schema is saved with a model, and new data is read through it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

from weald.core.errors import WealdError
from weald.core.text import listed, nearest, quoted
from weald.tables.fields import Fields

DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy")


class Kind(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    ORDINAL = "ordinal"
    DATE = "date"
    TEXT = "text"
    IDENTIFIER = "identifier"
    CONSTANT = "constant"

    @property
    def is_input(self) -> bool:
        """Whether a model may learn from such a column."""
        return self not in (Kind.IDENTIFIER, Kind.CONSTANT)

    @property
    def has_levels(self) -> bool:
        return self in (Kind.CATEGORY, Kind.ORDINAL)


@dataclass(frozen=True, slots=True)
class Column:
    """One column as it was in training. Dates are measured in seconds since 1970."""

    name: str
    kind: Kind
    reason: str = ""
    levels: tuple[str, ...] = ()
    gaps: int = 0
    low: float | None = None
    high: float | None = None
    spelling: str = ""  # a number's decimal mark or a date's order, where the cells had to be told apart
    unit: str = ""  # the sign or unit written beside each number
    missing: tuple[str, ...] = ()  # values that the user declared to mean "no value"

    def to_dict(self) -> dict[str, Any]:
        saved: dict[str, Any] = {"name": self.name, "kind": self.kind.value, "reason": self.reason}
        if self.low is not None:
            saved |= {"low": self.low, "high": self.high}
        rest = {
            "levels": list(self.levels),
            "gaps": self.gaps,
            "spelling": self.spelling,
            "unit": self.unit,
            "missing": list(self.missing),
        }
        return saved | {key: value for key, value in rest.items() if value}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        fields = Fields(saved, "schema")
        kind = _KINDS.get(fields.get("kind", str))
        low, high = fields.optional("low", float), fields.optional("high", float)
        spelling, gaps = fields.get("spelling", str, ""), fields.get("gaps", int, 0)
        if kind is None or spelling not in ("", *(DATE_ORDERS if kind is Kind.DATE else DECIMAL_MARKS)):
            fields.refuse("a column has an unknown kind or spelling")
        if gaps < 0 or (low is None) != (high is None) or (low or 0) > (high or 0):
            fields.refuse("a column has an impossible range or count")
        return cls(
            fields.get("name", str),
            kind,
            fields.get("reason", str, ""),
            fields.distinct("levels"),
            gaps,
            low,
            high,
            spelling,
            fields.get("unit", str, ""),
            fields.many("missing", str),
        )


_KINDS = {kind.value: kind for kind in Kind}


@dataclass(frozen=True)
class Schema:
    """The columns of a table, by name.

    `positions` names every field of a file that had no header, in order, so that later files may come
    without one too, and with or without the `target`.
    """

    columns: tuple[Column, ...]
    n_rows: int = 0
    target: str | None = None
    positions: tuple[str, ...] = ()

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self._by_name)

    def __getitem__(self, name: str) -> Column:
        try:
            return self._by_name[name]
        except KeyError:
            raise no_such_column(name, self.names, "The table") from None

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __repr__(self) -> str:
        shown = ", ".join(f"{quoted(column.name)}: {column.kind}" for column in self.columns[:40])
        return f"Schema({shown}{', ...' if len(self) > 40 else ''})"

    def select(self, names: Iterable[str]) -> Self:
        return replace(self, columns=tuple(self[name] for name in names))

    def to_dict(self) -> dict[str, Any]:
        return {
            "columns": [column.to_dict() for column in self.columns],
            "n_rows": self.n_rows,
            "target": self.target,
            "positions": list(self.positions),
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        fields = Fields(saved, "schema")
        fields.get("columns", list)
        schema = cls(
            tuple(map(Column.from_dict, fields.many("columns", dict))),
            fields.get("n_rows", int, 0),
            fields.optional("target", str),
            fields.distinct("positions"),
        )
        if len(schema.names) < len(schema.columns):
            fields.refuse("two columns share a name")
        if not 0 <= schema.n_rows < 2**63 or any(column.gaps >= 2**63 for column in schema):
            fields.refuse("a count of rows is impossible")
        return schema


def no_such_column(name: str, names: Sequence[str], source: str, purpose: str = "") -> WealdError:
    meant = nearest(name, names)
    advice = f"Did you mean {quoted(meant)}?" if meant else f"Its columns are {listed(names, 12)}."
    return WealdError(f"{source} has no column {quoted(name)}{purpose}. {advice}")
