"""The options of a fit, which the command and `PixelClassifier` share, checked before any pixel is read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from weald.core.errors import WealdError
from weald.core.spelling import Opt
from weald.core.text import quoted
from weald.decision.costs import Cost
from weald.decision.reject_spec import RejectSpec
from weald.pipeline.cost_table import stated_costs
from weald.pipeline.options import MAX_TREES, check_whole
from weald.selection.registry import method_named
from weald.tables.hints import as_texts

USUAL_PIXELS = 40_000
USUAL_FOLDS = 5
MOST_SCALES, SMALLEST_SCALE, LARGEST_SCALE = 12, 0.3, 64
MOST_FOLDS = 20
ANY = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class PixelOptions:
    unlabelled: int | None = 0
    axes: str | None = None
    spacing: Any = None
    dims: int | None = None
    scales: tuple[float, ...] | None = None

    max_pixels: int = USUAL_PIXELS
    trees: int = 100
    leaf_size: int | None = None
    select: Any = None
    max_columns: int | None = None

    costs: Sequence[Cost] = ()
    actions: Sequence[str] = ()
    demand: RejectSpec = field(default_factory=RejectSpec)
    folds: int = USUAL_FOLDS
    seed: int = 0

    @classmethod
    def stated(cls, unlabelled: Any = 0, **keywords: Any) -> Self:
        """From keywords as a user writes them. None leaves an option as it usually is."""
        given = {name: value for name, value in keywords.items() if value is not None}
        rule = {name: given.pop(name, None) for name in ("min_probability", "reject_cost", "min_handled")}
        return cls(
            unlabelled=_unlabelled(unlabelled),
            scales=_scales(given.pop("scales")) if "scales" in given else None,
            costs=stated_costs(given.pop("costs", None)),
            actions=as_texts(given.pop("action", ())),
            demand=RejectSpec.stated(**rule),
            **given,
        )

    def __post_init__(self) -> None:
        check_whole("dims", self.dims, 2, 3)
        check_whole("max_pixels", self.max_pixels, 10, ANY)
        check_whole("trees", self.trees, 1, MAX_TREES)
        check_whole("leaf_size", self.leaf_size, 1, ANY)
        check_whole("max_columns", self.max_columns, 1, ANY)
        check_whole("seed", self.seed, 0, 2**63 - 1)
        if self.folds != 0:
            check_whole("folds", self.folds, 2, MOST_FOLDS)
        if isinstance(self.select, str):
            method_named(self.select)
        if self.max_columns is not None and self.select is None:
            raise WealdError(f"{Opt('max_columns')} guides a selection. Add {Opt('select', 'auto')}.")
        for action in self.actions:
            if str(whole_number(action)) != action or int(action) == self.unlabelled:
                raise WealdError(
                    f"An {Opt('action')} is painted like a class, so {quoted(action)} will not do. Name it "
                    f"by a whole number that is neither a label nor the {Opt('unlabelled')} value."
                )


def whole_number(value: Any) -> int | None:
    try:
        number = int(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if (isinstance(value, str) or number == value) and abs(number) < 2**63 else None


def _unlabelled(value: Any) -> int | None:
    if value is None or str(value).lower() == "none":
        return None
    if (number := whole_number(value)) is None:
        raise WealdError(f"{Opt('unlabelled')} must be a whole number, or none, not {quoted(str(value))}.")
    return number


def _scales(given: Any) -> tuple[float, ...]:
    words: Any = given.replace(",", " ").split() if isinstance(given, str) else given
    try:
        scales = sorted({float(word) for word in (words if hasattr(words, "__iter__") else [words])})
    except (TypeError, ValueError):
        scales = [math.nan]
    if not 0 < len(scales) <= MOST_SCALES or not all(SMALLEST_SCALE <= s <= LARGEST_SCALE for s in scales):
        raise WealdError(
            f"{Opt('scales')} takes up to {MOST_SCALES} widths in pixels, each from {SMALLEST_SCALE} to "
            f"{LARGEST_SCALE}, as in 1,2,4,8. It is {quoted(str(given))}."
        )
    return tuple(float(f"{scale:g}") for scale in scales)
