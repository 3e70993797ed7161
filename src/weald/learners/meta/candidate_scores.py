"""Picking the best of several candidates from their held-out predictions, without chasing noise."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from weald.core.arrays import Bools, Floats
from weald.core.target import Target
from weald.evaluation.losses import Loss, squared_loss

_POWERS = (1.0, 0.35, 0.5, 0.7, 1.4, 2.0, 3.0, 4.0)
_HOPELESS = 2.5  # standard errors


@dataclass(frozen=True, eq=False)
class CandidateScores:
    """Each candidate's `losses` and `squares` (its squared loss) on the same rows: (candidates, rows)."""

    losses: Floats
    squares: Floats
    target: Target

    @classmethod
    def of(cls, predictions: Iterable[Floats], target: Target, loss: Loss) -> Self:
        both = np.array([(loss(own, target), squared_loss(own, target)) for own in predictions], np.float64)
        return cls(both[:, 0], both[:, 1], target)

    def means(self, losses: Floats) -> Floats:
        return np.asarray(np.average(losses, axis=1, weights=self.target.relative_weights))

    def best(self) -> int:
        """Of those within a standard error of the least loss, the one with the least squared loss.

        A count of costly mistakes is coarse, and the squared loss tells close candidates apart more surely.
        """
        close = ~self._behind(self.losses, int(self.means(self.losses).argmin()), 1.0)
        return int(np.where(close, self.means(self.squares), np.inf).argmin())

    def hopeless(self) -> Bools:
        """Those that are far behind the best by one loss, and not ahead of it by the other."""
        best = self.best()
        far = [self._behind(losses, best, _HOPELESS) for losses in (self.losses, self.squares)]
        level = [self.means(losses) >= self.means(losses)[best] for losses in (self.losses, self.squares)]
        return np.asarray((far[0] & level[1]) | (far[1] & level[0]))

    def _behind(self, losses: Floats, leader: int, n_errors: float) -> Bools:
        """By the paired differences. Rows of one group count as one."""
        differences, shares = (
            losses - losses[leader],
            self.target.relative_weights / self.target.relative_weights.sum(),
        )
        mean = self.means(differences)
        terms = (differences - mean[:, None]) * shares
        if self.target.groups is not None:
            terms = np.array([np.bincount(self.target.groups, row) for row in terms])
        return np.asarray(mean > n_errors * np.sqrt((terms**2).sum(axis=1)))


def tempered(scores: Floats, target: Target) -> Floats:
    """Class scores raised to the power that suits them best, as calibration will do later.

    Otherwise a learner whose scores are merely too timid, as a forest's often are, would lose for it.
    """
    if not target.n_classes:
        return scores
    powered = [scores**power for power in _POWERS]
    shares: list[Floats] = [own / own.sum(axis=1, keepdims=True) for own in powered]
    return min(shares, key=lambda own: float(target.relative_weights @ squared_loss(own, target)))
