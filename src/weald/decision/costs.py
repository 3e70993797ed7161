"""From costs as the user states them, by name, to a policy."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from weald.core.arrays import Floats
from weald.core.errors import WealdError
from weald.core.formatting import amount, listing
from weald.core.spelling import Opt
from weald.decision.policy import UNSTATED_COST, Policy
from weald.tables import match_levels

MAX_COST = 1e15
MAX_ACTIONS = 100


@dataclass(frozen=True)
class Cost:
    """What `decision` costs when the truth is `truth`. A negative amount is a gain."""

    truth: str
    decision: str
    amount: float


def stated_amount(subject: str, value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not abs(number) <= MAX_COST:
        raise WealdError(f"{subject} must be a plain number, no larger than {MAX_COST:.0e}, not '{value}'.")
    return number


def stated_cost(truth: object, decision: object, value: Any) -> Cost:
    number = stated_amount(f"The cost of deciding '{decision}' when the truth is '{truth}'", value)
    return Cost(str(truth).strip(), str(decision).strip(), number)


def costs_from_mapping(costs: Mapping[Any, Any]) -> list[Cost]:
    if not all(isinstance(row, Mapping) for row in costs.values()):
        raise WealdError("Give costs as {truth: {decision: amount}}, such as {'Yes': {'No': 5}}.")
    return [
        stated_cost(truth, decision, value) for truth, row in costs.items() for decision, value in row.items()
    ]


def make_policy(
    class_counts: Mapping[str, int],
    costs: Iterable[Cost] = (),
    actions: Sequence[str] = (),
    positive: object = None,
) -> Policy:
    """A right decision costs 0 and a mistake 1, unless `costs` says otherwise."""
    classes = tuple(class_counts)
    actions = _checked_actions(actions, classes)
    losses = _loss_matrix(classes, actions, costs)
    chosen = _positive_class(class_counts, losses, positive)
    return Policy(classes, actions, tuple(map(tuple, losses.tolist())), chosen)


def _find(name: str, known: Sequence[str]) -> int | None:
    """Names match by their text, or failing that as another spelling of it."""
    spelled = name if name in known else match_levels([name], known).get(name)
    return None if spelled is None else known.index(spelled)


def _checked_actions(actions: Sequence[str], classes: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(str(action).strip() for action in actions))
    if len(names) > MAX_ACTIONS:
        raise WealdError(f"There are {len(names):,} actions, and the limit is {MAX_ACTIONS}.")
    for name in names:
        if not name:
            raise WealdError(f"An {Opt('action')} needs a name.")
        if _find(name, classes) is not None:
            raise WealdError(f"'{name}' is a class, so it is already a decision. Drop {Opt('action', name)}.")
    return names


def _loss_matrix(classes: tuple[str, ...], actions: tuple[str, ...], costs: Iterable[Cost]) -> Floats:
    losses = np.full((len(classes), len(classes) + len(actions)), np.nan)
    for cost in costs:
        cell = _cell(cost, classes, actions)
        if not np.isnan(losses[cell]) and losses[cell] != cost.amount:
            raise WealdError(
                f"The cost of deciding '{cost.decision}' when the truth is '{cost.truth}' is stated as both "
                f"{amount(losses[cell])} and {amount(cost.amount)}. Keep one."
            )
        losses[cell] = cost.amount
    for action, column in zip(actions, losses.T[len(classes) :], strict=True):
        if lacking := [classes[k] for k in np.flatnonzero(np.isnan(column))]:
            stated = f"{{{lacking[0]!r}: {{{action!r}: AMOUNT}}}} to costs"
            example = Opt("cost", lacking[0], action, "AMOUNT", python=stated)
            raise WealdError(
                f"The action '{action}' needs a cost for every class, and has none for {listing(lacking)}. "
                f"Add {example}."
            )
    return np.where(np.isnan(losses), UNSTATED_COST * (1 - np.eye(*losses.shape)), losses)


def _cell(cost: Cost, classes: tuple[str, ...], actions: tuple[str, ...]) -> tuple[int, int]:
    row, column = _find(cost.truth, classes), _find(cost.decision, classes + actions)
    if row is None:
        raise WealdError(
            f"A cost gives '{cost.truth}' as the truth, but there is no such class. "
            f"The classes are {listing(classes, most=30)}."
        )
    if column is None:
        declared = f", and the actions are {listing(actions)}" if actions else ""
        raise WealdError(
            f"A cost gives '{cost.decision}' as the decision, but there is no such class. The classes are "
            f"{listing(classes, most=30)}{declared}. A decision that is not a class is declared with "
            f"{Opt('action', 'NAME')}."
        )
    return row, column


def _positive_class(class_counts: Mapping[str, int], losses: Floats, asked: object) -> str | None:
    """The one asked for, else the dearer to miss, else the rarer."""
    classes = tuple(class_counts)
    if len(classes) > 2:
        if asked is not None:
            raise WealdError(
                f"{Opt('positive')} needs a target with two classes, and this one has {len(classes)}."
            )
        return None
    if asked is None:
        return classes[
            max((0, 1), key=lambda k: (losses[k, 1 - k] - losses[k, k], -class_counts[classes[k]], k))
        ]
    found = _find(str(asked).strip(), classes)
    if found is None:
        raise WealdError(f"{Opt('positive')} names '{asked}', but the classes are {listing(classes)}.")
    return classes[found]
