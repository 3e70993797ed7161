"""Saved JSON, which may have been damaged or forged, as the types that it stands for."""

from functools import cache
from typing import Any, TypeVar

from weald.core.errors import WealdError

Value = TypeVar("Value")


def restored(kind: type[Value], saved: object, subject: str) -> Value:
    key: Any = kind
    try:
        value: Value = _adapter(key).validate_python(saved)
    except ValueError as error:
        raise damaged(subject, "a field is absent or has the wrong type") from error
    return value


def damaged(subject: str, reason: str) -> WealdError:
    return WealdError(f"The saved {subject} is damaged: {reason}.")


@cache
def _adapter(kind: type) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(kind)
