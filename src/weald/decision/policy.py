"""The rule that turns probabilities into decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any, Self

import numpy as np

from weald.core.arrays import Bools, Floats, Ints
from weald.core.target import NO_ROWS, RowData

UNSTATED_COST = 1.0


@dataclass(frozen=True)
class Decisions:
    """For each row: an index into `Policy.decisions`, its expected loss and its chance of being right.

    A row that is `rejected` goes to a person, and the rest then describe the decision that it would have had.
    """

    chosen: Ints
    expected_loss: Floats
    rejected: Bools
    p_correct: Floats

    def take(self, rows: Ints) -> Self:
        return type(self)(*(getattr(self, one.name)[rows] for one in fields(self)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, one.name) for part in parts]) for one in fields(cls)))


@dataclass(frozen=True)
class Band:
    """The decision made when the chance of the positive class is above `low` and at most `high`.

    It is None where the case is rejected.
    """

    decision: str | None
    low: float
    high: float


@dataclass(frozen=True)
class Policy:
    """Makes the decision with the least expected loss.

    `costs[k][j]` is the cost of `decisions[j]` when the truth is `classes[k]`. With two classes, one of
    them is `positive`. A case is rejected if its largest probability is under `min_probability`, if the
    decision's chance of being right is under `min_p_correct`, or if referring it at `reject_cost` is no
    dearer.
    """

    classes: tuple[str, ...]
    actions: tuple[str, ...]
    costs: tuple[tuple[float, ...], ...]
    positive: str | None
    min_probability: float | None = None
    min_p_correct: float | None = None
    reject_cost: float | None = None

    def __post_init__(self) -> None:
        if len(self.classes) < 2 or len(set(self.decisions)) < len(self.decisions):
            raise ValueError("a policy needs two or more classes, and a different name for each decision")
        if [len(row) for row in self.costs] != [len(self.decisions)] * len(self.classes):
            raise ValueError("the costs do not match the classes")
        if not np.isfinite(self.costs).all() or not np.isfinite(self._limits).all():
            raise ValueError("a cost or a threshold is not a finite number")
        if self.positive not in (self.classes if len(self.classes) == 2 else (None,)):
            raise ValueError("the positive class is not one of two classes")

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The first release's pickles say `min_sureness`.
        vars(self).update({name.replace("min_sureness", "min_p_correct"): state[name] for name in state})

    @property
    def decisions(self) -> tuple[str, ...]:
        return self.classes + self.actions

    @property
    def counts_mistakes(self) -> bool:
        """Whether the loss is simply the share of mistakes, and the rule simply the most probable class."""
        return not self.actions and np.array_equal(self.costs, 1 - np.eye(len(self.classes)))

    @property
    def rejects(self) -> bool:
        return bool(self._limits)

    @property
    def _limits(self) -> list[float]:
        limits = self.min_probability, self.min_p_correct, self.reject_cost
        return [limit for limit in limits if limit is not None]

    @cached_property
    def right(self) -> Bools:
        """(classes, decisions). A class is right if it is the truth, and an action if nothing costs less."""
        costs, n_classes = np.array(self.costs), len(self.classes)
        cheapest = costs == costs.min(axis=1, keepdims=True)
        return np.hstack([np.eye(n_classes, dtype=bool), cheapest[:, n_classes:]])

    @cached_property
    def tie_order(self) -> Ints:
        """A tie goes to the earlier decision, and never to the positive class."""
        return np.argsort([name == self.positive for name in self.decisions], kind="stable")

    @cached_property
    def is_plain(self) -> Bools:
        """The decisions whose loss is just the chance of being wrong, as most are among many classes."""
        losses = self.losses()
        plain = (losses == 1 - np.eye(*losses.shape)).all(axis=0) & (len(self.classes) > 2)
        plain[len(self.classes) :] = False
        return np.asarray(plain)

    @cached_property
    def without_actions(self) -> Self:
        return replace(self, actions=(), costs=tuple(row[: len(self.classes)] for row in self.costs))

    @cached_property
    def _losses(self) -> Floats:
        return self.losses()

    def is_wrong(self, truth: Ints, chosen: Ints) -> Bools:
        """No decision is right for a label beyond the classes."""
        known = truth < len(self.classes)
        return np.asarray(~(known & self.right[truth * known, chosen]))

    def losses(self, unseen: int = 0) -> Floats:
        """The costs as (truths, decisions), with each decision's dearest mistake for an `unseen` label."""
        return np.vstack([self.costs, np.tile(np.max(self.costs, axis=0), (unseen, 1))])

    def decide(self, probabilities: Floats, rows: RowData) -> Decisions:
        """A row's own costs set its expected losses. Which decisions count as `right` stays the same."""
        # trees/gpu/cuda/deciding.h repeats this: change both.
        order, probabilities = self.tie_order, np.ascontiguousarray(probabilities)
        expected = self._expected_losses(probabilities, rows.costs)[order]
        chosen, least = order[expected.argmin(axis=0)], expected.min(axis=0)
        p_correct = (probabilities * self.right.T[chosen]).sum(axis=1)
        rejected = np.zeros(len(chosen), bool)
        if self.min_probability is not None:
            rejected |= probabilities.max(axis=1) < self.min_probability
        if self.min_p_correct is not None:
            rejected |= p_correct < self.min_p_correct
        if self.reject_cost is not None:
            rejected |= least >= self.reject_cost
        return Decisions(chosen, least, rejected, p_correct)

    def _expected_losses(self, probabilities: Floats, by_row: Floats | None) -> Floats:
        """(decisions, rows). Not a matrix product, whose order of summing varies with threads and rows."""
        if by_row is not None:
            if by_row.shape != (len(probabilities), *self._losses.shape):
                raise ValueError("the costs by row do not match the rows, the classes and the decisions")
            return np.array([(probabilities * costs).sum(axis=1) for costs in np.moveaxis(by_row, 2, 0)])
        losses, plain, total = self._losses, self.is_plain, probabilities.sum(axis=1)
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
        bands: list[Band] = []
        for low, high in pairwise([0.0, *self._turning_points(positive), 1.0]):
            chances = np.full((1, 2), 1 - (low + high) / 2)
            chances[0, positive] = (low + high) / 2
            made = self.decide(chances, NO_ROWS)
            decision = None if made.rejected[0] else self.decisions[made.chosen[0]]
            continues = bands and bands[-1].decision == decision
            bands.append(Band(decision, bands.pop().low if continues else low, high))
        return bands

    def _turning_points(self, positive: int) -> list[float]:
        """Every chance of the positive class at which the rule could change."""
        losses = self.losses()
        if self.reject_cost is not None:
            losses = np.column_stack([losses, [self.reject_cost] * 2])
        at_zero, slope = losses[1 - positive], losses[positive] - losses[1 - positive]
        points = {
            float((at_zero[a] - at_zero[b]) / (slope[b] - slope[a]))
            for a, b in combinations(range(len(slope)), 2)
            if slope[a] != slope[b]
        }
        for least in (self.min_probability, self.min_p_correct):
            points |= set() if least is None else {least, 1 - least}
        return sorted(point for point in points if 0 < point < 1)
