"""Messages that name options, each as the reader's front end spells it.

    raise WealdError(f"{Opt('learner', name)} has no trees. Drop {Opt('leaf_size')}.")

In an f-string an `Opt` leaves a mark, so messages are built and joined as any text is. `WealdError` and
`Note` turn marked text into a `Message` at once; any other text passes through `spelled` before it is shown
or kept. A mark holds a number that is drawn for this process, so users' text cannot pass for one. For the
same reason only a `Message` may go to another process.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

_MARK = f"\0{os.urandom(8).hex()}\0"


class Opt:
    """An option in a message, with any values. `python` is all that Python shows, if not the keyword.

    Where a bare keyword would read as an ordinary word, `Opt("kind", ...)` shows as `kind=`.
    """

    def __init__(self, name: str, *values: Any, python: str | None = None) -> None:
        if values and values[0] is ...:
            values, python = (), python or f"{name}="
        self.name, self.values, self.python = name, values, python

    def __str__(self) -> str:
        return _MARK + json.dumps(self.to_list(), default=str) + _MARK

    def to_list(self) -> list[Any]:
        return [self.name, list(self.values), self.python]

    @classmethod
    def from_list(cls, saved: Iterable[Any]) -> Self:
        name, values, python = saved
        return cls(name, *values, python=python)


def either(*, command: str, python: str) -> Opt:
    """Words that differ between the front ends, such as a command and the call that does its job."""
    return Opt("", command, python=python)


def as_keyword(option: Opt) -> str:
    if option.python is not None:
        return option.python
    return option.name + "".join(f"={value!r}" for value in option.values)


class Message(str):
    """Plain text that names keywords, and remembers where, so that the command can name flags instead."""

    parts: tuple[str | Opt, ...]

    @classmethod
    def of(cls, parts: Iterable[str | Opt]) -> str:
        """An ordinary string, if no option is named."""
        parts = tuple(part for part in parts if part)
        text = _joined(parts, as_keyword)
        if all(isinstance(part, str) for part in parts):
            return text
        message = cls(text)
        message.parts = parts
        return message


def parts_of(text: str) -> tuple[str | Opt, ...]:
    """The words and options of a `Message`, or of marked or plain text."""
    if isinstance(text, Message):
        return text.parts
    pieces = enumerate(text.split(_MARK))
    return tuple(Opt.from_list(json.loads(piece)) if at % 2 else piece for at, piece in pieces)


def as_message(text: str) -> str:
    return Message.of(parts_of(text))


def marked(text: str) -> str:
    """A `Message` as marked text again, to build a longer one from."""
    return _joined(parts_of(text), str)


def spelled(text: str) -> str:
    """Plain text for the front end that is running."""
    return _joined(parts_of(text), _SPELLING.get())


@contextmanager
def spelling(spell: Callable[[Opt], str]) -> Iterator[None]:
    token = _SPELLING.set(spell)
    try:
        yield
    finally:
        _SPELLING.reset(token)


def _joined(parts: Iterable[str | Opt], spell: Callable[[Opt], str]) -> str:
    return "".join([part if isinstance(part, str) else spell(part) for part in parts])


_SPELLING: ContextVar[Callable[[Opt], str]] = ContextVar("spelling", default=as_keyword)
