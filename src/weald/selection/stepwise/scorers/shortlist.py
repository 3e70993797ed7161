"""Refitting only the few candidates that a cheap guess puts first."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.selection.stepwise.scorers.protocol import Scorer, Subset

# Like `Scorer.losses`, but only the order matters. NaN puts a candidate first.
Guess: TypeAlias = Callable[[Subset, Ints], Floats]


@dataclass(frozen=True, eq=False)
class Shortlist:
    scorer: Scorer
    finalists: int
    adding: Guess
    dropping: Guess | None = None  # None: try every one

    def loss(self, columns: Subset) -> float:
        return self.scorer.loss(columns)

    def losses(self, base: Subset, changes: Ints) -> Floats:
        guess = self.dropping if changes[0] in base else self.adding
        if guess is None or len(changes) <= self.finalists:
            return self.scorer.losses(base, changes)
        order = np.argsort(np.nan_to_num(guess(base, changes), nan=-np.inf), kind="stable")
        finalists, losses = np.sort(order[: self.finalists]), np.full(len(changes), np.inf)
        losses[finalists] = self.scorer.losses(base, changes[finalists])
        return losses

    def predictions(self, columns: Subset) -> Floats:
        return self.scorer.predictions(columns)
