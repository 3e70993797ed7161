"""Progress as a plain callback, so that lower layers know nothing of terminals."""

from collections.abc import Callable
from typing import TypeAlias

# Told the share of the work, from 0 to 1, that is done so far.
Progress: TypeAlias = Callable[[float], None]


def silent(done: float) -> None:
    """Report to nobody."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a step that spans `start` to `end` of the whole."""
    return lambda done: progress(start + done * (end - start))
