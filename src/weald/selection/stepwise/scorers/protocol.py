"""What a search asks about sets of columns."""

from typing import Protocol, TypeAlias

from weald.core.arrays import Floats, Ints

Subset: TypeAlias = tuple[int, ...]  # ascending


class Scorer(Protocol):
    """Held-out losses: less is better."""

    def loss(self, columns: Subset) -> float: ...

    def losses(self, base: Subset, changes: Ints) -> Floats:
        """Of `base` with each of `changes` added, or if they are its own columns, dropped.

        A candidate that is known not to be the best may be given infinity.
        """

    def predictions(self, columns: Subset) -> Floats:
        """(rows, outputs), held out, with NaN for a row that has none."""


def changed(base: Subset, column: int) -> Subset:
    return tuple(sorted({*base} ^ {int(column)}))
