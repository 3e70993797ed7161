"""The attributes of a pickled object, from those of an earlier release to today's.

An upgrade applies to a name in `MOVED`. It imports what it needs itself, so that opening one kind of pickle
does not import every layer. A NamedTuple is pickled by position: never reorder or remove its fields.
"""

from collections.abc import Callable
from typing import Any

State = dict[str, Any]


def _renamed(**new_names: str) -> Callable[[State], State]:
    return lambda state: {new_names.get(name, name): value for name, value in state.items()}


def _both_branches(state: State) -> State:
    from dataclasses import replace

    ensemble = state["trees"].ensemble
    covered = replace(ensemble, cover=state["counts"])
    return {"ensemble": covered, "prior": state["prior"], "owns_cover": ensemble.cover is None}


def _fitted_pipeline(state: State) -> State:
    from weald.decision.conformal import IntervalStage
    from weald.decision.stage import DecisionStage

    calibration, *rest = (state.pop(name) for name in ("calibration", "policy", "certificate", "guide"))
    coverage, conformal = state.pop("interval"), state.pop("margins")
    return _renamed(coding="encoder")(state) | {
        "decision": None if calibration is None else DecisionStage(calibration, *rest),
        "intervals": None if coverage is None else IntervalStage(coverage, conformal),
    }


def _decision_classifier(state: State) -> State:
    from weald.decision.stage import DecisionStage

    if "_policy" in state:  # it was fitted
        state["_stage"] = DecisionStage(
            state.pop("_calibration"), state.pop("_policy"), state["certificate_"]
        )
    return state


def _foreign_learner(state: State) -> State:
    from functools import partial

    import numpy as np

    from weald.learners.sklearn_adapter import inputs_for

    coding, n_classes = state.pop("coding"), state.pop("n_classes")
    as_input = partial(inputs_for, state["estimator"], coding)
    classes = np.arange(n_classes) if n_classes else None
    return state | {"as_input": as_input, "levels": coding.levels, "classes": classes}


UPGRADES: dict[str, Callable[[State], State]] = {
    "decision.estimator.DecisionClassifier": _decision_classifier,
    "report.overview.Overview": lambda state: state | {"version": ""},
    "workflow.fitted.FittedRecipe": _fitted_pipeline,
    "decision.missing.branches.BothBranches": _both_branches,
    "decision.missing.imputer.Imputer": _renamed(way="strategy"),
    "decision.missing.wrapped.Wrapped": lambda state: state | {"classes": state["estimator"].classes_},
    "learners.foreign.FittedForeign": _foreign_learner,
    "learners.scaled.ScaledCoding": _renamed(gapped="with_missing"),
    "learners.trees.FittedTrees": _renamed(records="node_stats", reach="calibration"),
    "learners.estimators.forests.ForestRegressor": _renamed(_reach="_calibration"),
    "learners.estimators.trees.TreeClassifier": _renamed(_records="_node_stats"),
    "learners.estimators.trees.TreeRegressor": _renamed(_records="_node_stats"),
}
