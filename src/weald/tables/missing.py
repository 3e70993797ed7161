"""What the validator is told of how a model treats missing values, so that its messages say what happens."""

from collections.abc import Callable
from typing import NamedTuple

NOT_COVERED = "The model's estimate of its own performance does not cover those rows."


class MissingHandling(NamedTuple):
    """`fate` gives a sentence on what becomes of a gap in the named column, or for None, of an absent one."""

    allow_absent: bool
    fate: Callable[[str | None], str]
