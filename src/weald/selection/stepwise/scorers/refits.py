"""Scoring a set by fitting the learner to it: candidates in parallel, and no fit made twice."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.tasks import Executor, map_coarse, remote_of
from weald.selection.stepwise.scorers.protocol import Subset, changed

_ROUNDING = 1e-9


class Trials(Protocol):
    """A learner, with the folds on which it is judged."""

    @property
    def n_folds(self) -> int: ...

    def loss(self, columns: Subset, fold: int) -> float: ...

    def predictions(self, columns: Subset) -> Floats: ...


class Refits:
    """A set's loss is its mean over the folds. `floor` is the least loss that a fold can have."""

    def __init__(self, trials: Trials, executor: Executor, floor: float = -math.inf) -> None:
        self.trials, self._executor, self._floor = trials, executor, floor
        self._by_fold: dict[Subset, list[float]] = {}

    def loss(self, columns: Subset) -> float:
        self._extend([columns], self.trials.n_folds)
        return self._mean(columns)

    def losses(self, base: Subset, changes: Ints) -> Floats:
        running = subsets = [changed(base, column) for column in changes]
        if math.isfinite(self._floor) and self.trials.n_folds > 1:
            for done in range(1, self.trials.n_folds):
                self._extend(running, done)
                running = self._contenders(running, done)
        self._extend(running, self.trials.n_folds)
        finished = set(running)
        return np.array([self._mean(columns) if columns in finished else math.inf for columns in subsets])

    def predictions(self, columns: Subset) -> Floats:
        [predictions] = self._executor.map(self.trials.predictions, [columns])
        return predictions

    def _contenders(self, running: list[Subset], done: int) -> list[Subset]:
        """Those that could still match the leader, if they were perfect on every remaining fold."""
        so_far, n_folds = [sum(self._by_fold[columns][:done]) for columns in running], self.trials.n_folds
        to_beat = n_folds * self.loss(running[int(np.argmin(so_far))])
        room = to_beat + _ROUNDING * abs(to_beat) - (n_folds - done) * self._floor
        return [columns for columns, total in zip(running, so_far, strict=True) if total <= room]

    def _extend(self, subsets: Sequence[Subset], n_folds: int) -> None:
        wanted = [
            (columns, fold)
            for columns in subsets
            for fold in range(len(self._by_fold.setdefault(columns, [])), n_folds)
        ]
        for (columns, fold), loss in zip(
            wanted, map_coarse(self._executor, _try, self.trials, wanted), strict=True
        ):
            if math.isnan(loss) and remote_of(self._executor):
                self.trials.loss(columns, fold)  # the worker's copy of the trials kept the reason to itself
            self._by_fold[columns].append(math.inf if math.isnan(loss) else loss)

    def _mean(self, columns: Subset) -> float:
        return float(np.mean(self._by_fold[columns]))


def _try(trials: Trials, item: tuple[Subset, int]) -> float:
    return trials.loss(*item)
