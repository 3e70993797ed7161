"""The modelling options, which the command and `weald.fit` share, checked before any data is read."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from weald.core.errors import WealdError
from weald.core.formatting import listing
from weald.core.options import share
from weald.core.spelling import Opt
from weald.core.tasks import Threads, usable_cores
from weald.core.text import nearest, quoted
from weald.decision.costs import Cost
from weald.decision.reject_spec import RejectSpec
from weald.decision.rejection import check_can_certify
from weald.imputation import METHODS, check_method
from weald.io import ReadOptions
from weald.learners import registry
from weald.learners.factory import make_learner
from weald.learners.protocol import Learner
from weald.pipeline.cost_table import stated_costs
from weald.tables.hints import as_texts

Task = Literal["classify", "regress"]

DEFAULT_INTERVAL = 0.9
MAX_TREES = 100_000
MAX_FOLDS = 1_000
MAX_REPEATS = 100
MAX_THREADS = 1_024

_DEMANDS = ("min_probability", "reject_cost", "min_handled", "max_error", "confidence", "holdout")
_ANY = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """None means that the user did not say, so that an option which does not apply can be refused."""

    target: str
    costs: Sequence[Cost] = ()
    actions: Sequence[str] = ()
    positive: object = None
    demand: RejectSpec = field(default_factory=RejectSpec)
    interval: float | None = None

    task: Task | None = None
    learner: Any = "forest"
    trees: int | None = None
    leaf_size: int | None = None
    shards: int | None = None
    bag: int | None = None
    tune: bool = False
    impute: str = "auto"

    select: Any = None
    max_columns: int | None = None
    force: Sequence[str] = ()
    prices: Any = None
    pca: int | float | None = None
    transformer: Any = None

    folds: int | None = None
    repeats: int | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    test: Any = None
    shuffle_check: bool = False
    seed: int = 0

    @classmethod
    def stated(cls, target: object, **keywords: Any) -> Self:
        """From the keywords of `weald.fit`, as a user writes them."""
        given = {name: value for name, value in keywords.items() if value is not None}
        for role in given.keys() & {"group", "time", "weight"}:
            given[role] = str(given[role])
        return cls(
            target=str(target),
            costs=stated_costs(given.pop("costs", None)),
            actions=as_texts(given.pop("action", ())),
            demand=RejectSpec.stated(**{name: given.pop(name, None) for name in _DEMANDS}),
            interval=share("interval", given.pop("interval", None)),
            force=as_texts(given.pop("force", ())),
            pca=_components(given.pop("pca", None)),
            **given,
        )

    def __post_init__(self) -> None:
        _check_choice("task", self.task or "classify", ("classify", "regress"))
        _check_choice("impute", self.impute, METHODS)
        if isinstance(self.learner, str):
            _check_choice("learner", self.learner, registry.names())
        check_whole("trees", self.trees, 1, MAX_TREES)
        check_whole("leaf_size", self.leaf_size, 1, _ANY)
        check_whole("shards", self.shards, 1, MAX_TREES)
        check_whole("bag", self.bag, 2, _ANY)
        check_whole("max_columns", self.max_columns, 1, _ANY)
        check_whole("folds", self.folds, 2, MAX_FOLDS)
        check_whole("repeats", self.repeats, 1, MAX_REPEATS)
        check_whole("seed", "None" if self.seed is None else self.seed, 0, 2**63 - 1)
        self._check_together()

    def make_learner(self, n_rows: int = 1, n_columns: int = 1) -> Learner:
        """The size of the table sets some of its defaults, but none of its tags."""
        return make_learner(
            self.learner,
            n_rows=n_rows,
            n_columns=n_columns,
            trees=self.trees and int(self.trees),
            leaf_size=self.leaf_size and int(self.leaf_size),
            bag=self.bag and int(self.bag),
            tune=bool(self.tune),
            pca=self.pca,
            transformer=self.transformer,
        )

    def _check_together(self) -> None:
        if self.select is None:
            for option in ("max_columns", "force", "prices"):
                if getattr(self, option) not in (None, ()):
                    raise WealdError(f"{Opt(option)} guides a selection. Add {Opt('select', 'auto')}.")
        if self.select is not None and self.transformer is not None:
            raise WealdError(
                f"A transformer expects every column in its place, and {Opt('select', ...)} would remove "
                "some. Drop one, or put a selector such as weald.FilterSelector after the transformer in a "
                "Pipeline."
            )
        if self.test is not None and (self.folds or self.repeats):
            option = Opt("folds" if self.folds else "repeats", ...)
            raise WealdError(f"{Opt('test')} takes the place of cross-validation. Drop it, or drop {option}.")
        for role in ("group", "time", "weight"):
            if getattr(self, role) == self.target:
                raise WealdError(
                    f"{quoted(self.target)} cannot be both the {Opt('target')} and the {Opt(role)}."
                )
        check_can_certify(self.demand, self.weight is not None)
        check_method(self.impute, has_trees=self.make_learner().tags.ensemble)


def thread_pool(threads: int | None) -> Threads:
    check_whole("threads", threads, 1, MAX_THREADS)
    return Threads(int(threads or usable_cores()))


def reading_options(keywords: Mapping[str, Any], others: Sequence[str]) -> ReadOptions:
    """The keywords that a function did not claim for itself. `others` are those it did, for suggestions."""
    known = [field.name for field in fields(ReadOptions)]
    for name in keywords:
        if name not in known:
            close = nearest(name, [*known, *others])
            raise WealdError(f"There is no option '{name}'." + (f" Did you mean '{close}'?" if close else ""))
    return ReadOptions(**keywords)


def _components(value: Any) -> int | float | None:
    """A whole number counts components. Anything else is a share of the variance."""
    if not str(value).strip().isdecimal():
        return share("pca", value)
    check_whole("pca", int(value), 1, _ANY)
    return int(value)


def _check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise WealdError(f"{Opt(option)} must be {listing(choices, most=20, last='or')}, not '{value}'.")


def check_whole(option: str, value: object, least: int, most: int) -> None:
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if value is not None and not (whole and least <= int(value) <= most):  # type: ignore[call-overload]
        span = f"from {least} to {most:,}" if most < _ANY else f"of at least {least}"
        raise WealdError(f"{Opt(option)} must be a whole number {span}, not {value}.")
