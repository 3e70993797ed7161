"""Typed access to saved JSON, which may have been damaged or forged."""

import math
from typing import Any, NoReturn, TypeVar

from weald.core.errors import WealdError

Value = TypeVar("Value")


class Fields:
    """The fields of one saved object. Anything absent or of the wrong type is a `WealdError`."""

    def __init__(self, saved: object, subject: str) -> None:
        self._subject = subject
        if not isinstance(saved, dict):
            self.refuse("it is not an object")
        self._saved: dict[str, Any] = saved

    def refuse(self, reason: str) -> NoReturn:
        raise WealdError(f"The saved {self._subject} is damaged: {reason}.")

    def get(self, key: str, kind: type[Value], default: Value | None = None) -> Value:
        return self._checked(key, self._saved.get(key, default), kind)

    def optional(self, key: str, kind: type[Value]) -> Value | None:
        return None if self._saved.get(key) is None else self.get(key, kind)

    def many(self, key: str, kind: type[Value]) -> tuple[Value, ...]:
        """A list of `kind`; an absent list is empty."""
        return tuple(self._checked(key, item, kind) for item in self.get(key, list, []))

    def distinct(self, key: str) -> tuple[str, ...]:
        texts = self.many(key, str)
        if len(set(texts)) < len(texts):
            self.refuse(f"'{key}' has a repeat")
        return texts

    def _checked(self, key: str, value: Any, kind: type[Value]) -> Value:
        if kind is float and type(value) is int and abs(value) < 2**63:
            value = float(value)
        if type(value) is not kind or (isinstance(value, float) and not math.isfinite(value)):
            self.refuse(f"'{key}' is absent or has the wrong type")
        return value
