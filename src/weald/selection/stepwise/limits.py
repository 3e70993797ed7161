"""Counting the work of a search before it starts."""

import math

from weald.selection.stepwise.search_path import StoppingRule


def count_sets(direction: str, n_free: int, n_forced: int, stopping: StoppingRule) -> int:
    """The most sets that a backward or exhaustive search scores. The others grow with their result: 0."""
    fewest, most = max(stopping.smallest - n_forced, 0), min(stopping.largest - n_forced, n_free)
    if direction == "backward":
        return sum(range(fewest + 1, n_free + 1))
    if direction != "exhaustive":
        return 0
    if (fewest, most) == (0, n_free):
        return 1 << n_free
    total, of_size = 0, math.comb(n_free, fewest)
    for size in range(fewest, most + 1):
        total, of_size = total + of_size, of_size * (n_free - size) // (size + 1)
    return total


def largest_exhaustive(n_free: int, most_sets: float) -> int:
    """The size up to which all sets of the free columns are within the limit."""
    size, total = 0, 1
    while size < n_free and (total := total + math.comb(n_free, size + 1)) <= most_sets:
        size += 1
    return size


def in_words(count: int) -> str:
    return f"{count:,}" if count < 10**15 else f"about 10^{round(math.log10(count)):,}"
