"""From a raw table to a decision that its user can defend.

    model = weald.fit("telco.csv", target="Churn", costs={"Yes": {"No": 5}})
    model.predict("next_month.csv")

Each name is imported when it is first used, so that `import weald` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from weald.core.errors import WealdError

if TYPE_CHECKING:
    from weald.coding.ordered import PercentileCoder, ThermometerCoder
    from weald.coding.table_coder import TableCoder
    from weald.decision.estimator import DecisionClassifier
    from weald.decision.missing.estimator import MarginalizingClassifier
    from weald.evaluation.figures import Evaluation
    from weald.files import read
    from weald.files.events import events
    from weald.imaging.estimator import PixelClassifier
    from weald.learners.estimators import ForestClassifier, ForestRegressor, TreeClassifier, TreeRegressor
    from weald.learners.estimators.networks import NetworkClassifier, NetworkRegressor
    from weald.loading import load
    from weald.selection.estimators.selectors import FilterSelector, ImportanceSelector, ShadowSelector
    from weald.selection.stepwise.estimator import StepwiseSelector
    from weald.tables import Table
    from weald.workflow.clustering import cluster
    from weald.workflow.fitting import fit
    from weald.workflow.model import Model
    from weald.workflow.selecting.selected import select

__all__ = [
    "DecisionClassifier",
    "Evaluation",
    "FilterSelector",
    "ForestClassifier",
    "ForestRegressor",
    "ImportanceSelector",
    "MarginalizingClassifier",
    "Model",
    "NetworkClassifier",
    "NetworkRegressor",
    "PercentileCoder",
    "PixelClassifier",
    "ShadowSelector",
    "StepwiseSelector",
    "Table",
    "TableCoder",
    "ThermometerCoder",
    "TreeClassifier",
    "TreeRegressor",
    "WealdError",
    "cluster",
    "events",
    "fit",
    "load",
    "read",
    "select",
]

_HOMES = {
    "DecisionClassifier": "decision.estimator",
    "Evaluation": "evaluation.figures",
    "FilterSelector": "selection.estimators.selectors",
    "ForestClassifier": "learners.estimators",
    "ForestRegressor": "learners.estimators",
    "ImportanceSelector": "selection.estimators.selectors",
    "MarginalizingClassifier": "decision.missing.estimator",
    "Model": "workflow.model",
    "NetworkClassifier": "learners.estimators",
    "NetworkRegressor": "learners.estimators",
    "PercentileCoder": "coding.ordered",
    "PixelClassifier": "imaging.estimator",
    "ShadowSelector": "selection.estimators.selectors",
    "StepwiseSelector": "selection.stepwise.estimator",
    "Table": "tables",
    "TableCoder": "coding.table_coder",
    "ThermometerCoder": "coding.ordered",
    "TreeClassifier": "learners.estimators",
    "TreeRegressor": "learners.estimators",
    "cluster": "workflow.clustering",
    "events": "files.events",
    "fit": "workflow.fitting",
    "load": "loading",
    "read": "files",
    "select": "workflow.selecting.selected",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("weald")
    if name == "dask":
        return import_module("weald.dask")
    if name not in _HOMES:
        raise AttributeError(f"module 'weald' has no attribute '{name}'")
    value = globals()[name] = getattr(import_module(f"weald.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return list(__all__)
