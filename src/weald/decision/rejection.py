"""What a reject rule needs before any fit: its checks, and the rows to set aside."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from weald.core.arrays import Ints
from weald.core.errors import WealdError
from weald.core.spelling import Opt
from weald.core.target import Target
from weald.decision.binomial import fewest_rows
from weald.decision.policy import Policy
from weald.decision.reject_spec import RejectSpec
from weald.evaluation.folds import hold_out, one_of_each_group

DRIFT_PROVISO = ", for as long as the data does not drift"


@dataclass(frozen=True)
class HoldoutSplit:
    """The rows to `learn` from, and one `held` row from each group that was set aside for a promise.

    If even the `offered` number could never certify it, none is held, and the model learns from all.
    """

    learn: Ints
    held: Ints
    offered: int = 0

    @classmethod
    def none(cls, target: Target, offered: int = 0) -> Self:
        return cls(np.arange(len(target.values)), np.arange(0), offered)

    @classmethod
    def of(cls, target: Target, spec: RejectSpec, seed: int) -> Self:
        if spec.risk_target is None:
            return cls.none(target)
        n_units = len(one_of_each_group(target, seed))
        split = hold_out(target, spec.share_to_hold_out(n_units), seed)
        held = split.test[one_of_each_group(target.take(split.test), seed)]
        if len(held) < fewest_rows(spec.risk_target) or not len(split.train):
            return cls.none(target, len(held))
        return cls(split.train, held, len(held))


def check_can_certify(spec: RejectSpec, weighted: bool) -> None:
    if spec.risk_target is not None and weighted:
        raise WealdError(
            "A promise cannot be certified on weighted rows, as its bound counts every row alike. Drop the "
            f"weights, or use {Opt('min_handled')} or {Opt('min_probability')} in place of "
            f"{Opt('max_error')}."
        )


def with_stated_rule(policy: Policy, spec: RejectSpec) -> Policy:
    """The rules that need no data."""
    if spec.min_probability is not None and spec.min_probability <= 1 / len(policy.classes):
        raise WealdError(
            f"{Opt('min_probability')} would refer no case: of {len(policy.classes):,} classes, one always "
            f"has at least 1/{len(policy.classes)}. Raise it."
        )
    cheapest = float(np.min(policy.costs))
    if spec.reject_cost is not None and spec.reject_cost <= cheapest:
        raise WealdError(
            f"{Opt('reject_cost')} would refer every case, as no decision costs less than {cheapest:g}. "
            "Raise it."
        )
    return replace(policy, min_probability=spec.min_probability, reject_cost=spec.reject_cost)
