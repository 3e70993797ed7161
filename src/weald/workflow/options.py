"""The modelling options, which the command and `weald.fit` share, checked before any data is read."""

import math
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from weald.core.errors import WealdError
from weald.core.tasks import Threads, usable_cores
from weald.core.text import nearest
from weald.core.wording import listing
from weald.decision.costs import Cost
from weald.files import ReadOptions

Task = Literal["classify", "regress"]
Learner = Literal["forest", "bagging", "tree"]

DEFAULT_FOLDS = 5
DEFAULT_INTERVAL = 0.9
MAX_TREES = 100_000
MAX_FOLDS = 1_000
MAX_THREADS = 1_024


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """None means that the user did not say, so that an option which does not apply can be refused."""

    target: str
    costs: Sequence[Cost] = ()
    actions: Sequence[str] = ()
    task: Task | None = None
    positive: object = None
    learner: Learner = "forest"
    trees: int | None = None
    leaf_size: int | None = None
    interval: float | None = None
    folds: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        _check_choice("--task", self.task or "classify", ("classify", "regress"))
        _check_choice("--learner", self.learner, ("forest", "bagging", "tree"))
        _check_whole("--trees", self.trees, 1, MAX_TREES)
        _check_whole("--leaf-size", self.leaf_size, 1, 2**31 - 1)
        _check_whole("--folds", self.folds, 2, MAX_FOLDS)
        _check_whole("--seed", "None" if self.seed is None else self.seed, 0, 2**63 - 1)
        if self.learner == "tree" and self.trees not in (None, 1):
            raise WealdError("--learner tree grows one tree. Drop --trees, or use --learner forest.")


def share(option: str, value: float | str | None) -> float | None:
    """A share strictly between none and all, written as 90% or 0.9."""
    if value is None:
        return None
    text = str(value).strip()
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        number = math.nan
    if number == 1 and not text.endswith("%"):
        raise WealdError(f"{option} {text} is ambiguous: it could be 1% or 100%. Write it as 90% or 0.9.")
    if not 0 < number < 1:
        raise WealdError(
            f"{option} must be a share between 0% and 100%, written as 90% or 0.9, not '{text}'."
        )
    return number


def thread_pool(threads: int | None) -> Threads:
    _check_whole("--threads", threads, 1, MAX_THREADS)
    return Threads(int(threads or usable_cores()))


def reading_options(keywords: Mapping[str, Any], others: Sequence[str]) -> ReadOptions:
    """The keywords that a function did not claim for itself. `others` are those it did, for suggestions."""
    known = [field.name for field in fields(ReadOptions)]
    for name in keywords:
        if name not in known:
            close = nearest(name, [*known, *others])
            raise WealdError(f"There is no option '{name}'." + (f" Did you mean '{close}'?" if close else ""))
    return ReadOptions(**keywords)


def _check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise WealdError(f"{option} must be {listing(choices, last='or')}, not '{value}'.")


def _check_whole(option: str, value: object, least: int, most: int) -> None:
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if value is not None and not (whole and least <= int(value) <= most):  # type: ignore[call-overload]
        span = f"from {least} to {most:,}" if most < 2**31 - 1 else f"of at least {least}"
        raise WealdError(f"{option} must be a whole number {span}, not {value}.")
