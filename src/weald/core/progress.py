"""Progress as a plain callback, so that lower layers know nothing of terminals."""

from collections.abc import Callable, Iterable
from itertools import accumulate, pairwise
from typing import TypeAlias

# Told the share of the work, from 0 to 1, that is done so far.
Progress: TypeAlias = Callable[[float], None]


def silent(done: float) -> None:
    """Report to nobody."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a step that spans `start` to `end` of the whole."""
    return lambda done: progress(start + done * (end - start))


def portions(progress: Progress, weights: Iterable[float]) -> list[Progress]:
    """A callback for each of some steps that run in turn, given how long each takes beside the others."""
    ends = [0.0, *accumulate(weights)]
    return [portion(progress, start / ends[-1], end / ends[-1]) for start, end in pairwise(ends)]
