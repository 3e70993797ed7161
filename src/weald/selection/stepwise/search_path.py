"""The path of a search, the best set on it, and when to stop."""

import math
from dataclasses import dataclass

import numpy as np

from weald.core.errors import WealdError
from weald.core.progress import Progress, silent
from weald.selection.problem import SearchStep, Selection
from weald.selection.stepwise.scorers.protocol import Subset


class UnscorableError(WealdError):
    """No candidate of some step had a finite loss."""


@dataclass(frozen=True)
class StoppingRule:
    """Sizes count the forced columns too."""

    smallest: int
    largest: int
    patience: int | None = None  # how many sizes past the best to try; None goes on to the end
    worth: float = 0.0  # by how much a column must lower the loss ...
    share: float = 0.0  # ... and by what share of it besides
    luck: float = 0.0  # by how much a column of noise may lower its logarithm

    def allows(self, size: int) -> bool:
        return self.smallest <= size <= self.largest

    def prefers(self, step: SearchStep, other: SearchStep) -> bool:
        gain, extra = other.loss - step.loss, len(step.columns) - len(other.columns)
        if extra == 0 or not math.isfinite(gain):
            return gain > 0
        lower = abs(min(step.loss, other.loss))
        needed = extra * (self.worth + self.share * lower)
        if min(len(step.columns), len(other.columns)) == self.smallest:
            # Luck is ruled out only for choosing anything at all. Asked of every column, it costs accuracy.
            needed += math.copysign(math.expm1(min(abs(extra) * self.luck, 100)) * lower, extra)
        return gain >= needed


class SearchPath:
    def __init__(self, stopping: StoppingRule, progress: Progress = silent) -> None:
        self.stopping, self.progress = stopping, progress
        self.steps: list[SearchStep] = []
        self.best: SearchStep | None = None  # among the sizes that are allowed
        self._best_of_size: dict[int, SearchStep] = {}

    def record(self, step: SearchStep) -> Subset:
        size = len(step.columns)
        if size and not math.isfinite(step.loss):
            raise UnscorableError(f"No set of {size} column{'s' * (size > 1)} could be scored.")
        others = [] if self.best is None else [self.best]
        if size == self.stopping.smallest:  # reached last, by going backward
            others = [
                other for other in self._best_of_size.values() if self.stopping.allows(len(other.columns))
            ]
        self.steps.append(step)
        if size not in self._best_of_size or step.loss < self._best_of_size[size].loss:
            self._best_of_size[size] = step
        if self.stopping.allows(size) and all(self.stopping.prefers(step, other) for other in others):
            self.best = step
        return step.columns

    def is_record(self, step: SearchStep) -> bool:
        """Whether it beats an earlier set of its size, and all others of that size."""
        return step.loss < self._best_of_size.get(len(step.columns), step).loss

    def may_grow(self, columns: Subset) -> bool:
        return len(columns) < self.stopping.largest and self._is_patient(len(columns), 1)

    def may_shrink(self, columns: Subset) -> bool:
        return len(columns) > self.stopping.smallest and self._is_patient(len(columns), -1)

    def selection(self, forced: Subset, reason: str) -> Selection:
        """The best set, or the latest if none has an allowed size. Columns of smaller sets rank first."""
        chosen = (self.best or self.steps[-1]).columns if self.steps else forced
        by_size = (step.columns for _, step in sorted(self._best_of_size.items()))
        order = dict.fromkeys(column for columns in (forced, *by_size, chosen) for column in columns)
        is_chosen = set(chosen)
        ranking = np.array(sorted(order, key=lambda column: column not in is_chosen), np.intp)
        return Selection(ranking[: len(chosen)], ranking, tuple(self.steps), reason)

    def _is_patient(self, size: int, direction: int) -> bool:
        patience = self.stopping.patience
        return self.best is None or patience is None or (size - len(self.best.columns)) * direction < patience
