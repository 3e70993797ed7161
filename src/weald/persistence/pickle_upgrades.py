"""The attributes of a pickled object, from those of an earlier release to today's.

An upgrade applies to a name in `MOVED`. It imports what it needs itself, so that opening one kind of pickle
does not import every layer. A NamedTuple is pickled by position: never reorder or remove its fields.
"""

from collections.abc import Callable
from typing import Any

State = dict[str, Any]


def _both_branches(state: State) -> State:
    from dataclasses import replace

    ensemble = state["trees"].ensemble
    covered = replace(ensemble, cover=state["counts"])
    return {"ensemble": covered, "prior": state["prior"], "owns_cover": ensemble.cover is None}


UPGRADES: dict[str, Callable[[State], State]] = {
    "decision.missing.branches.BothBranches": _both_branches,
}
