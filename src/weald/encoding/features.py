"""An encoded feature, and how to speak of it in the user's terms."""

import math
from dataclasses import dataclass
from typing import Literal

from weald.core.formatting import listing
from weald.tables.formatting import date_text, number_text

Meaning = Literal["number", "date", "step", "flag", "word"]


@dataclass(frozen=True, slots=True)
class Feature:
    """One input of a learner, made from the user's `column`. A category has `levels`.

    For a "step", the value is a position in `labels`. A "flag" or a "word" is 1 where `labels[0]` holds.
    """

    name: str
    column: str
    levels: tuple[str, ...] = ()
    meaning: Meaning = "number"
    labels: tuple[str, ...] = ()

    def condition(self, threshold: float, above: bool) -> str:
        """In words, that this feature is above `threshold`, or that it is at most `threshold`."""
        if self.meaning == "date":
            return (
                f"{self.name} is {'after' if above else 'no later than'} {date_text(math.floor(threshold))}"
            )
        if self.meaning == "step" and 0 <= threshold < len(self.labels) - 1:
            last = math.floor(threshold)
            steps = self.labels[last + 1 :] if above else self.labels[: last + 1]
            if len(steps) <= 2:
                return f"{self.name} is {listing(steps, last='or')}"
            return f"{self.name} is from {steps[0]} to {steps[-1]}"
        if self.meaning == "word":
            return f"{self.column} {'has' if above else 'lacks'} the word '{self.labels[0]}'"
        if self.meaning == "flag":
            return f"{self.column} {'is' if above else 'is not'} {self.labels[0]}"
        return f"{self.name} {'>' if above else '<='} {number_text(threshold)}"
