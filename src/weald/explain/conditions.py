"""A tree's splits in the user's column names and levels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from weald.core.formatting import listing
from weald.encoding.table_encoder import Feature
from weald.trees.describe import NodeDescription


@dataclass(frozen=True)
class Condition:
    """The rows whose feature is in (`above`, `at_most`] or in `levels`; and, if `blank`, those with none.

    `mentions_blank` is false where no training row was blank, and saying where one would go is clutter.
    """

    feature: Feature
    blank: bool
    mentions_blank: bool
    above: float = -math.inf
    at_most: float = math.inf
    levels: frozenset[int] | None = None

    def __and__(self, other: Self) -> Self:
        """Both conditions, on one feature, as one."""
        both = None if self.levels is None or other.levels is None else self.levels & other.levels
        return replace(
            self,
            blank=self.blank and other.blank,
            mentions_blank=self.mentions_blank or other.mentions_blank,
            above=max(self.above, other.above),
            at_most=min(self.at_most, other.at_most),
            levels=both,
        )

    @cached_property
    def text(self) -> str:
        name = self.feature.name
        if self.above >= self.at_most or self.levels == frozenset():
            return f"{name} is blank"
        values = self._levels_text() if self.levels is not None else self._range_text()
        if not values:
            return f"{name} is not blank"
        return f"{values} (or blank)" if self.blank and self.mentions_blank else values

    def _range_text(self) -> str:
        ends = ((self.above, True), (self.at_most, False))
        return " and ".join(self.feature.condition(end, above) for end, above in ends if math.isfinite(end))

    def _levels_text(self) -> str:
        """Names the shorter of the two lists, in full, so that the rule can be followed by hand."""
        named = [(level, number in (self.levels or ())) for number, level in enumerate(self.feature.levels)]
        inside = [level for level, is_in in named if is_in]
        outside = [level for level, is_in in named if not is_in]
        if not outside:
            return ""
        verb, levels = ("is", inside) if len(inside) <= max(3, len(outside)) else ("is not", outside)
        return f"{self.feature.name} {verb} {listing(levels, most=len(levels), last='or')}"


Conditions = dict[int, Condition]  # by feature: all that holds on the way from the root to a node


def children_of(
    node: NodeDescription, features: Sequence[Feature], path: Conditions
) -> list[tuple[int, Condition, Conditions]]:
    """The left child and the right, unless it is a leaf: its index, the condition to show, and its path."""
    if node.left is None or node.right is None or (j := node.feature) is None:
        return []
    children = []
    for child, step in zip((node.left, node.right), _branch_conditions(node, features[j]), strict=True):
        merged = path[j] & step if j in path else step
        # Levels that an earlier split sent elsewhere would only confuse.
        children.append((child, step if step.levels is None else merged, path | {j: merged}))
    return children


def _branch_conditions(node: NodeDescription, feature: Feature) -> tuple[Condition, Condition]:
    left = Condition(feature, node.gaps_left, node.saw_gaps)
    right = Condition(feature, not node.gaps_left, node.saw_gaps)
    if node.threshold is not None:
        return replace(left, at_most=node.threshold), replace(right, above=node.threshold)
    chosen = frozenset(node.left_levels or ())
    return replace(left, levels=chosen), replace(right, levels=frozenset(range(len(feature.levels))) - chosen)
