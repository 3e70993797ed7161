"""The rule that turns probabilities into decisions."""

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from weald.core.arrays import Floats, Ints

UNSTATED_COST = 1.0


@dataclass(frozen=True)
class Decisions:
    """For each row, an index into `Policy.decisions` and the loss to expect from it."""

    chosen: Ints
    expected_loss: Floats


@dataclass(frozen=True)
class Band:
    """The decision made when the chance of the positive class is above `low` and at most `high`."""

    decision: str
    low: float
    high: float


@dataclass(frozen=True)
class Policy:
    """Makes the decision with the least expected loss.

    `costs[k][j]` is the cost of `decisions[j]` when the truth is `classes[k]`. With two classes, one of
    them is `positive`.
    """

    classes: tuple[str, ...]
    actions: tuple[str, ...]
    costs: tuple[tuple[float, ...], ...]
    positive: str | None

    def __post_init__(self) -> None:
        if len(self.classes) < 2 or len(set(self.decisions)) < len(self.decisions):
            raise ValueError("a policy needs two or more classes, and a different name for each decision")
        if [len(row) for row in self.costs] != [len(self.decisions)] * len(self.classes):
            raise ValueError("the costs do not match the classes")
        if not np.isfinite(self.costs).all():
            raise ValueError("a cost is not a finite number")
        if self.positive not in (self.classes if len(self.classes) == 2 else (None,)):
            raise ValueError("the positive class is not one of two classes")

    @property
    def decisions(self) -> tuple[str, ...]:
        return self.classes + self.actions

    @property
    def counts_mistakes(self) -> bool:
        """Whether the loss is simply the share of mistakes, and the rule simply the most probable class."""
        return not self.actions and np.array_equal(self.costs, 1 - np.eye(len(self.classes)))

    def losses(self, unseen: int = 0) -> Floats:
        """The costs as (truths, decisions), with each decision's dearest mistake for an `unseen` label."""
        return np.vstack([self.costs, np.tile(np.max(self.costs, axis=0), (unseen, 1))])

    def decide(self, probabilities: Floats) -> Decisions:
        """A tie goes to the earlier decision, and never to the positive class."""
        order = np.argsort([name == self.positive for name in self.decisions], kind="stable")
        expected = self._expected_losses(np.ascontiguousarray(probabilities))[order]
        return Decisions(order[expected.argmin(axis=0)], expected.min(axis=0))

    def _expected_losses(self, probabilities: Floats) -> Floats:
        """(decisions, rows). Not a matrix product, whose order of summing varies with threads and rows."""
        losses, total = self.losses(), probabilities.sum(axis=1)
        # Among many classes most have no stated cost, and then the loss is just the chance of being wrong.
        plain = (losses == 1 - np.eye(*losses.shape)).all(axis=0) & (len(self.classes) > 2)
        plain[len(self.classes) :] = False
        return np.array(
            [
                total - probabilities[:, j] if plain[j] else (probabilities * costs).sum(axis=1)
                for j, costs in enumerate(losses.T)
            ]
        )

    def bands(self) -> list[Band]:
        """With two classes, the whole rule as ranges of the chance of the positive one, in rising order."""
        if self.positive is None:
            return []
        positive = self.classes.index(self.positive)
        losses = self.losses()
        at_zero, slope = losses[1 - positive], losses[positive] - losses[1 - positive]
        crossings = {
            float((at_zero[a] - at_zero[b]) / (slope[b] - slope[a]))
            for a, b in combinations(range(len(slope)), 2)
            if slope[a] != slope[b]
        }
        bands: list[Band] = []
        for low, high in pairwise([0.0, *sorted(x for x in crossings if 0 < x < 1), 1.0]):
            chances = np.full((1, 2), 1 - (low + high) / 2)
            chances[0, positive] = (low + high) / 2
            decision = self.decisions[self.decide(chances).chosen[0]]
            continues = bands and bands[-1].decision == decision
            bands.append(Band(decision, bands.pop().low if continues else low, high))
        return bands
