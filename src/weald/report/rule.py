"""The costs and the rule that follows from them, in words."""

from weald.core.formatting import amount, stated_share
from weald.core.spelling import Opt
from weald.decision.policy import UNSTATED_COST, Band, Policy
from weald.report.layout import IN_FULL

_MOST_COSTS = 6


def rule_text(policy: Policy) -> str:
    bands = policy.bands()
    if not bands:
        best = (
            "Decide on the most probable class"
            if policy.counts_mistakes
            else "Make the decision with the least expected loss"
        )
        return f"{best}{_referral(policy)}."
    if len(bands) == 1:
        everyone = (
            "Refer every case" if bands[0].decision is None else f"Decide {bands[0].decision} for everyone"
        )
        return f"{everyone}: at these costs nothing else is ever better."
    top, *middle, bottom = reversed(bands)
    clauses = [
        f"{_action(top)} when the chance of {policy.positive} is above {_threshold(top)}",
        *(f"{_action(band, again=True)} when it is above {_threshold(band)}" for band in middle),
        f"otherwise {_action(bottom, again=True)}.",
    ]
    text = "; ".join(clauses)
    return text[0].upper() + text[1:]


def _action(band: Band, *, again: bool = False) -> str:
    if band.decision is None:
        return "refer to a person"
    return band.decision if again else f"decide {band.decision}"


def _referral(policy: Policy) -> str:
    if policy.reject_cost is not None:
        return f", but refer the case to a person unless that loss is under {amount(policy.reject_cost)}"
    if policy.min_probability is not None:
        return (
            f", but refer the case to a person if no class is {stated_share(policy.min_probability)} likely"
        )
    if policy.min_p_correct:
        least = stated_share(policy.min_p_correct)
        return f", but refer the case to a person if the chance of being right is under {least}"
    return ""


def _threshold(band: Band) -> str:
    return f"{100 * band.low:.3g}%" if 1e-6 <= band.low <= 0.99 else f"{100 * band.low:.6g}%"


def costs_text(policy: Policy) -> str:
    if policy.reject_cost is None:
        return _decision_costs(policy)
    costs = "Every mistake costs 1." if policy.counts_mistakes else _decision_costs(policy)
    return f"{costs} Referring a case costs {amount(policy.reject_cost)}."


def _decision_costs(policy: Policy) -> str:
    if policy.counts_mistakes:
        return f"Every mistake costs 1. If some are worse, say so with {Opt('cost', python='costs=')}."
    stated, unstated = [], 0
    for decision, column in zip(policy.decisions, zip(*policy.costs, strict=True), strict=True):
        if decision in policy.actions and len(set(column)) == 1:
            stated.append(f"{decision} always costs {amount(column[0])}")
            continue
        for truth, cost in zip(policy.classes, column, strict=True):
            if decision in policy.actions or cost != (0 if decision == truth else UNSTATED_COST):
                stated.append(f"{decision} when the truth is {truth} costs {amount(cost)}")
            else:
                unstated += decision != truth
    if len(stated) > _MOST_COSTS:
        stated[_MOST_COSTS - 1 :] = [f"{IN_FULL} has {len(stated) - _MOST_COSTS + 1:,} more stated costs"]
    rest = [f"{'the' if unstated == 1 else 'any'} other mistake costs 1"] if unstated else []
    return f"Deciding {'; '.join(stated + rest)}."
