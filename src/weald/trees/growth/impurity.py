"""Gains in float64, for the searches that move rows or levels across a split one at a time.

Every criterion is a sum of one term for each channel, so moving a row changes one term on each side.
"""

from functools import cache
from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array, Floats
from weald.core.kernels import helper
from weald.trees.growth.node import Node


class Criterion(NamedTuple):
    entropy: bool
    known_terms: Array  # x log2 x for small whole numbers, which unweighted rows always give

    @classmethod
    def of(cls, entropy: bool) -> Self:
        return cls(entropy, _entropy_terms() if entropy else np.empty(0))


@cache
def _entropy_terms() -> Floats:
    whole = np.arange(1 << 16, dtype=np.float64)
    return whole * np.log2(np.maximum(whole, 1))


@helper
def term(criterion: Criterion, amount: float) -> float:
    if not criterion.entropy:
        return amount * amount
    if 0 < amount < len(criterion.known_terms) and amount == int(amount):
        return criterion.known_terms[int(amount)]  # type: ignore[no-any-return]
    return amount * np.log2(amount) if amount > 0 else 0.0


@helper
def purity(criterion: Criterion, terms: float, weight: float) -> float:
    """Minus weight times impurity, up to a constant that cancels in a gain."""
    return terms - term(criterion, weight) if criterion.entropy else terms / weight


@helper
def node_terms(criterion: Criterion, node: Node) -> float:
    terms = 0.0
    for channel in range(node.n_channels):
        terms += term(criterion, node.totals[channel])
    return terms


@helper
def is_allowed(node: Node, n_rows: int, weight: float) -> bool:
    """Whether one side of a split may have this many rows and this weight."""
    # A side much lighter than this would be lost in the rounding of the other.
    least = max(node.min_weight, 1e-12 * node.weight)
    return min(n_rows, node.size - n_rows) >= node.min_rows and min(weight, node.weight - weight) >= least


@helper
def rounded_gain(node: Node, gain: float) -> float:
    """The gain to nine digits of the node's impurity, so that rounding does not break true ties."""
    coarse = node.squares * 4194304.0
    return (max(gain, 0.0) + coarse) - coarse
