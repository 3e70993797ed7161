"""What the validator is told of how a model treats missing values, so that its messages say what happens."""

from collections.abc import Callable
from typing import NamedTuple

NOT_COVERED = "The model's estimate of its own performance does not cover those rows."


class MissingHandling(NamedTuple):
    """`explain` says what becomes of a missing value in a column, or for None, of an absent column."""

    allow_absent: bool
    explain: Callable[[str | None], str]
