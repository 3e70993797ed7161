"""The orders in which sets of columns are tried. Of equal candidates, the lowest column number wins."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from weald.core.arrays import Ints
from weald.selection.problem import SearchStep
from weald.selection.stepwise.scorers.protocol import Scorer, Subset, changed
from weald.selection.stepwise.search_path import SearchPath

_ADDS_FOR_A_DROP = 3
_USUAL_STEPS = 12  # only paces the progress of a search that has no set length


@dataclass(frozen=True, eq=False)
class SubsetSpace:
    """The sets that may be tried, and their scorer."""

    scorer: Scorer
    free: Ints  # ascending
    forced: Subset = ()

    def step(self, columns: Subset) -> SearchStep:
        return SearchStep(columns, self.scorer.loss(columns))

    def outside(self, columns: Subset) -> Ints:
        return self.free[~self._holds(columns)]

    def inside(self, columns: Subset) -> Ints:
        return self.free[self._holds(columns)]

    def best_change(self, base: Subset, changes: Ints) -> SearchStep:
        losses = self.scorer.losses(base, changes)
        return SearchStep(changed(base, changes[losses.argmin()]), float(losses.min()))

    def _holds(self, columns: Subset) -> Ints:
        held = np.zeros(max((*columns, *self.free[-1:], 0)) + 1, np.bool_)
        held[list(columns)] = True
        return held[self.free]


def forward(space: SubsetSpace, path: SearchPath, opening: Subset) -> None:
    columns = _begin(space, path, opening)
    while path.may_grow(columns):
        columns = _add(space, path, columns)


def backward(space: SubsetSpace, path: SearchPath, opening: Subset) -> None:
    columns = everything = _begin(space, path, tuple(sorted({*opening, *space.free.tolist()})))
    while path.may_shrink(columns):
        columns = path.record(space.best_change(columns, space.inside(columns)))
        path.progress((len(everything) - len(columns)) / (len(everything) - path.stopping.smallest))


def floating(space: SubsetSpace, path: SearchPath, opening: Subset) -> None:
    """After each addition, drop earlier columns while that gives the best set yet of its size."""
    columns = _begin(space, path, opening)
    while path.may_grow(columns):
        earlier, columns = space.inside(columns), _add(space, path, columns)
        while len(earlier) > 1 and path.is_record(step := space.best_change(columns, earlier)):
            columns = path.record(step)
            earlier = np.intersect1d(earlier, columns)


def add_drop(space: SubsetSpace, path: SearchPath, opening: Subset) -> None:
    """Add a few columns, then drop the worst. The last round passes the largest size by one."""
    columns = _begin(space, path, opening)
    while path.may_grow(columns):
        room = min(path.stopping.largest + 1 - len(columns), len(space.outside(columns)))
        for _ in range(min(_ADDS_FOR_A_DROP, room)):
            columns = _add(space, path, columns)
        if room == 1:  # every column is in, and to drop one would go round in circles
            return
        columns = path.record(space.best_change(columns, space.inside(columns)))


def exhaustive(space: SubsetSpace, path: SearchPath, opening: Subset) -> None:
    """The best set of each size. Sets that differ only in their last column are scored together."""
    _begin(space, path, opening)
    n_free, stopping, done = len(space.free), path.stopping, 0
    counts = range(max(stopping.smallest - len(opening), 1), stopping.largest - len(opening) + 1)
    total = sum(math.comb(n_free, count) for count in counts)
    for count in counts:
        best = None
        try:
            for first in combinations(space.free[:-1].tolist(), count - 1):
                later = space.free[space.free > max(first, default=-1)]
                step = space.best_change(tuple(sorted(opening + first)), later)
                best, done = step if best is None or step.loss < best.loss else best, done + len(later)
                path.progress(done / total)
        finally:  # after Ctrl-C too
            if best is not None:
                path.record(best)


def _begin(space: SubsetSpace, path: SearchPath, columns: Subset) -> Subset:
    if path.stopping.allows(len(columns)):
        path.record(space.step(columns))
    return columns


def _add(space: SubsetSpace, path: SearchPath, columns: Subset) -> Subset:
    columns = path.record(space.best_change(columns, space.outside(columns)))
    share = len(columns) / (path.stopping.largest + 1)
    path.progress(
        min(share if path.stopping.patience is None else max(share, len(columns) / _USUAL_STEPS), 0.9)
    )
    return columns


STRATEGIES: dict[str, Callable[[SubsetSpace, SearchPath, Subset], None]] = {
    "forward": forward,
    "backward": backward,
    "floating": floating,
    "add-drop": add_drop,
    "exhaustive": exhaustive,
}
GROWING = ("forward", "floating", "add-drop")
