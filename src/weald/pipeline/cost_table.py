"""Costs from a mapping, or from a table with truths in its rows and decisions in its columns."""

import math
import os
from collections.abc import Mapping
from typing import Any

from weald.core.errors import WealdError, message_of
from weald.decision.costs import Cost, costs_from_mapping, stated_cost

_LAYOUT = "In a table of costs, the first column names the truths and the header names the decisions."


def stated_costs(costs: Any) -> list[Cost]:
    if costs is None:
        return []
    if isinstance(costs, list | tuple) and all(isinstance(cost, Cost) for cost in costs):
        return list(costs)
    if isinstance(costs, Mapping):
        return costs_from_mapping(costs)
    if isinstance(costs, str | os.PathLike):
        return _read_costs(costs)
    raise WealdError("Costs go by name: give {truth: {decision: amount}}, or the path of a table of them.")


def _read_costs(path: str | os.PathLike[str]) -> list[Cost]:
    """A blank cell is unstated. The ordinary reader does the work, so "1,5" and "$5" are amounts too."""
    from weald.io import read  # here, as it needs Polars

    written = read(path, header=True)
    labels, *decisions = written.schema.names
    amounts = read(written, kind=dict.fromkeys(decisions, "number"))
    costs = []
    for decision in decisions:
        columns = written.lines, written.texts(labels), written.texts(decision), amounts.numbers(decision)
        for line, truth, text, number in zip(*columns, strict=True):
            if text is None:
                continue
            try:
                if truth is None:
                    raise WealdError("The row names no truth.")
                costs.append(stated_cost(truth, decision, text if math.isnan(number) else number))
            except WealdError as error:
                raise WealdError(f"{written.source}, line {line}: {message_of(error)} {_LAYOUT}") from error
    if not costs:
        raise WealdError(f"{written.source} states no cost. {_LAYOUT}")
    return costs
