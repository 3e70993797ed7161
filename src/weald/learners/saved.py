"""Any fitted learner, from the settings and arrays that its `to_archive` gave."""

from dataclasses import replace
from typing import Any

from weald.core.archive import Damaged
from weald.learners.constant import FittedConstant
from weald.learners.linear import FittedLinear
from weald.learners.protocol import Fitted
from weald.learners.stored import Arrays, Settings, checked_array, checked_setting
from weald.learners.trees import FittedTrees

_SINGLE: dict[str, Any] = {"constant": FittedConstant, "linear": FittedLinear}


def from_archive(settings: Settings, arrays: Arrays) -> Fitted:
    """Raises ValueError unless they make a whole learner."""
    kind = checked_setting(settings, "kind", str)
    if kind in ("forest", "bagging", "tree"):
        return FittedTrees.from_archive(settings, arrays)
    if kind not in _SINGLE:
        raise Damaged("its learner is of an unknown kind")
    return _with_record(_SINGLE[kind].from_archive(settings, arrays), settings, arrays)


def _with_record(fitted: Any, settings: Settings, arrays: Arrays) -> Fitted:
    cautions = tuple(checked_setting(settings, "cautions", list))
    if not all(isinstance(caution, str) for caution in cautions):
        raise Damaged("its learner's cautions are not text")
    measured = "importances" in arrays
    importances = checked_array(arrays, "importances", fitted.levels.shape, least=0) if measured else None
    whole: Fitted = replace(fitted, importances=importances, cautions=cautions)
    return whole
