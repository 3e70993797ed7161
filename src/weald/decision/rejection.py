"""Setting the reject rule: the steps that the recipe and `DecisionClassifier` share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.errors import WealdError
from weald.core.spelling import Opt
from weald.core.target import Target
from weald.decision.binomial import fewest_rows
from weald.decision.certificate import Certificate, Evidence, certify
from weald.decision.policy import Policy
from weald.decision.reject_spec import RejectSpec
from weald.decision.risk_coverage import RiskCoverageCurve, tidy_threshold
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
    def of(cls, target: Target, demand: RejectSpec, seed: int) -> Self:
        everything = np.arange(len(target.values))
        if demand.promise is None:
            return cls(everything, everything[:0])
        n_units = len(one_of_each_group(target, seed))
        split = hold_out(target, demand.share_to_hold_out(n_units), seed)
        held = split.test[one_of_each_group(target.take(split.test), seed)]
        if len(held) < fewest_rows(demand.promise) or not len(split.train):
            return cls(everything, everything[:0], len(held))
        return cls(split.train, held, len(held))


def check_can_certify(demand: RejectSpec, weighted: bool) -> None:
    if demand.promise is not None and weighted:
        raise WealdError(
            "A promise cannot be certified on weighted rows, as its bound counts every row alike. Drop the "
            f"weights, or use {Opt('min_handled')} or {Opt('min_probability')} in place of "
            f"{Opt('max_error')}."
        )


def with_stated_rule(policy: Policy, demand: RejectSpec) -> Policy:
    """The rules that need no data."""
    if demand.min_probability is not None and demand.min_probability <= 1 / len(policy.classes):
        raise WealdError(
            f"{Opt('min_probability')} would refer no case: of {len(policy.classes):,} classes, one always "
            f"has at least 1/{len(policy.classes)}. Raise it."
        )
    cheapest = float(np.min(policy.costs))
    if demand.reject_cost is not None and demand.reject_cost <= cheapest:
        raise WealdError(
            f"{Opt('reject_cost')} would refer every case, as no decision costs less than {cheapest:g}. "
            "Raise it."
        )
    return replace(policy, min_probability=demand.min_probability, reject_cost=demand.reject_cost)


def settle(
    policy: Policy,
    demand: RejectSpec,
    target: Target,
    reserve: HoldoutSplit,
    training: Floats,
    predict: Callable[[Ints], Floats],
    seed: int,
) -> tuple[Policy, Certificate | None]:
    """The policy with its threshold, if the `demand` leaves that to the data.

    `training` has probabilities for the rows learned from, by models that did not see them, or NaN. `predict`
    gives the finished model's for any rows.
    """
    if demand.promise is None and demand.min_handled is None:
        return policy, None
    scored = np.flatnonzero(~np.isnan(training).any(axis=1))
    known, made = target.take(reserve.learn[scored]), policy.decide(training[scored])
    if demand.promise is None:
        return replace(policy, min_sureness=_threshold_for(demand.min_handled, made.sureness, known)), None

    # With no rows held, the threshold is only an estimate, and one row from each of a few groups is too few.
    units = one_of_each_group(known, seed) if len(reserve.held) else np.arange(len(scored))
    guide = RiskCoverageCurve.of(made.sureness[units], policy.is_wrong(known.values, made.chosen)[units])
    tested = policy.decide(predict(reserve.held) if len(reserve.held) else training[:0])
    wrong = policy.is_wrong(target.values[reserve.held], tested.chosen)
    evidence = Evidence(
        RiskCoverageCurve.of(tested.sureness, wrong, guide.thresholds),
        reserve.offered,
        "held-out row" if target.groups is None else "independent held-out row",
        "" if target.times is None else DRIFT_PROVISO,
    )
    certificate = certify(demand.promise, guide, evidence)
    return replace(policy, min_sureness=certificate.threshold), certificate


def guiding_curve(policy: Policy, training: Floats, labels: Ints) -> RiskCoverageCurve:
    """By largest probability. Kept with a model, it lets fresh rows certify a `min_probability` later."""
    scored = ~np.isnan(training).any(axis=1)
    wrong = policy.is_wrong(labels[scored], policy.decide(training[scored]).chosen)
    return RiskCoverageCurve.of(training[scored].max(axis=1), wrong)


def _threshold_for(handled: float | None, sureness: Floats, target: Target) -> float:
    """The strictest that would handle that share of these cases."""
    if handled is None or not target.row_weights().any():
        return 0.0
    return tidy_threshold(np.quantile(sureness, 1 - handled, weights=target.weights, method="inverted_cdf"))
