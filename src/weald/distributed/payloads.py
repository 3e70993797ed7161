"""What travels between the client and the workers, and what a task does there."""

import io
import pickle
import time
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from importlib import metadata
from typing import Any

import cloudpickle
import numpy as np
from distributed import get_worker

from weald.core.arrays import Array
from weald.core.errors import WealdError
from weald.core.tasks import Threads, lending

TOPIC = "weald-progress"
_SECONDS_BETWEEN_REPORTS = 0.25
_LARGE, _ALIGNMENT = 1 << 16, 16  # bytes

_last_report = 0.0


class Abandoned(Exception):
    """Ends a task whose client has stopped waiting."""


class Payload:
    """Dask would look inside lists and tuples, and hand over arrays that are unaligned or read-only."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, tuple(_pieces(self.content))

    def __sizeof__(self) -> int:
        """By this Dask decides what to move, and what to spill to disk."""
        return sum(piece.nbytes for piece in _pieces(self.content))


class Call:
    """`function` as a task. Its own `arguments` come after the results of the tasks that it waits for.

    They stay packed until it runs, so that the scheduler imports none of the code and opens none of the data.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        try:
            self._packed, self._version = _dumps((function, arguments)), own_version()
        except (pickle.PicklingError, TypeError) as error:
            raise WealdError(f"The job cannot be sent to the Dask workers: {error}.") from error

    def __call__(self, *inputs: Any) -> Payload:
        if self._version != own_version():  # a worker that joined after the others were checked
            raise WealdError(
                other_version(f"The Dask worker {get_worker().address}", own_version(), self._version)
            )
        function, arguments = pickle.loads(self._packed)
        contents = (one.content if isinstance(one, Payload) else one for one in inputs)
        with lending(Threads(1)):
            return Payload(function(*contents, *arguments))


def relay(done: float) -> None:
    """The progress callback of a task on a worker."""
    global _last_report
    worker = get_worker()
    key = worker.get_current_task()
    if (task := worker.state.tasks.get(key)) is None or task.state == "cancelled":
        raise Abandoned
    if done == 1 or time.monotonic() > _last_report + _SECONDS_BETWEEN_REPORTS:
        _last_report = time.monotonic()
        worker.log_event(TOPIC, [key, float(done)])


@cache
def own_version() -> str:
    return metadata.version("weald")


def other_version(who: str, theirs: str | None, ours: str) -> str:
    has = "has no weald" if theirs is None else f"has weald {theirs}"
    return f"{who} {has}, and this is weald {ours}. Install the same one there, and restart it."


def _dumps(content: Any, stays_in: Callable[[pickle.PickleBuffer], bool] | None = None) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream, protocol=5, buffer_callback=stays_in).dump(content)
    return stream.getvalue()


def _pieces(content: Any) -> list[Array]:
    """The pickle, and then the memory of its large arrays, which Dask sends without a copy."""
    large: list[Array] = []

    def stays_in(buffer: pickle.PickleBuffer) -> bool:
        if (memory := buffer.raw()).nbytes >= _LARGE:
            large.append(np.frombuffer(memory, np.uint8))
        return memory.nbytes < _LARGE

    return [np.frombuffer(_dumps(content, stays_in), np.uint8), *large]


def _opened(pickled: Array, *large: Array) -> Payload:
    usable = (
        one if one.flags.writeable and one.ctypes.data % _ALIGNMENT == 0 else one.copy() for one in large
    )
    return Payload(pickle.loads(pickled.data, buffers=usable))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """A forest's own pickle is compressed for the disk, which takes longer than a network would.

        It is known by name, so that the scheduler need not import the engine.
        """
        if (type(value).__module__, type(value).__name__) == ("weald.trees.forest", "Forest"):
            known_sound = True
            return type(value), (*(getattr(value, field.name) for field in fields(value)), known_sound)
        return super().reducer_override(value)
