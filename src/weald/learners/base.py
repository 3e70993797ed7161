"""The defaults of the protocol, and how a learner's parts go into a model file and come back checked."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from weald.core.arrays import Array, Floats
from weald.core.errors import CorruptModelError
from weald.core.matrix import FeatureMatrix
from weald.core.progress import Progress, silent
from weald.core.target import Target
from weald.core.tasks import INLINE, Executor
from weald.evaluation.losses import Loss
from weald.learners.protocol import (
    BaggedTrees,
    Candidate,
    ChosenLearner,
    Fitted,
    Intervals,
    Learner,
    LearnerTags,
    Purpose,
    SearchContext,
)
from weald.trees.describe import NodeDescription
from weald.trees.ensemble import TreeEnsemble

Settings: TypeAlias = Mapping[str, Any]
Arrays: TypeAlias = Mapping[str, Array]
Archive: TypeAlias = tuple[dict[str, Any], dict[str, Array]]


class BaseLearner(ABC):
    """A `Learner` that can do nothing but `fit`. A subclass overrides whatever else it can do."""

    @property
    def tags(self) -> LearnerTags:
        return LearnerTags()

    @property
    def untuned(self) -> Learner:
        return self

    @property
    def bagged_trees(self) -> BaggedTrees | None:
        return None

    @abstractmethod
    def fit(
        self,
        matrix: FeatureMatrix,
        target: Target,
        seed: int,
        executor: Executor = INLINE,
        progress: Progress = silent,
        *,
        explain: bool = False,
    ) -> Fitted: ...

    def choose(
        self,
        matrix: FeatureMatrix,
        target: Target,
        loss: Loss,
        seed: int,
        executor: Executor = INLINE,
        progress: Progress = silent,
    ) -> ChosenLearner:
        return ChosenLearner(self, [])

    def search_space(self, context: SearchContext) -> Sequence[Candidate]:
        return [Candidate("", self, self)]

    def proxies(self, n_rows: int, purpose: Purpose) -> Sequence[Learner]:
        return [self]


def multiple(setting: str, factor: float) -> str:
    """The name of a candidate whose setting is `factor` times the usual."""
    return "" if factor == 1 else f"{setting} x{factor:g}"


@dataclass(frozen=True, eq=False, kw_only=True)
class BaseFitted:
    """The parts of `Fitted` that do not depend on the learner, and none of the capabilities."""

    importances: Floats | None = None
    out_of_bag: Floats | None = None  # not saved
    cautions: tuple[str, ...] = ()

    @property
    def stored_rows(self) -> int:
        return 0

    @property
    def ensemble(self) -> TreeEnsemble | None:
        return None

    @property
    def intervals(self) -> Intervals | None:
        return None

    @property
    def coefficients(self) -> Floats | None:
        return None

    def on_cuda(self) -> Fitted | None:
        return None

    def nodes(self) -> list[NodeDescription]:
        return []

    def _archive(self, settings: Settings, arrays: Arrays) -> Archive:
        importances = {} if self.importances is None else {"importances": self.importances}
        return {**settings, "cautions": list(self.cautions)}, {**arrays, **importances}


def inner_text(fitted: Fitted) -> str:
    """Its description, to follow other words."""
    text = fitted.describe()
    return text[0].lower() + text[1:]


def under(prefix: str, arrays: Arrays) -> dict[str, Array]:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def within(prefix: str, arrays: Arrays) -> dict[str, Array]:
    """The inverse of `under`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


def checked_array(
    arrays: Arrays,
    name: str,
    shape: tuple[int | None, ...],
    *,
    whole: bool = False,
    least: float = -math.inf,
    below: float = math.inf,
) -> Array:
    """A finite array of that shape, in which None is any length."""
    array = arrays.get(name, np.empty(()))
    if not (
        array.ndim == len(shape)
        and all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True))
        and (array.dtype.kind == "i" if whole else array.dtype in (np.float32, np.float64))
        and (np.isfinite(array) & (array >= least) & (array < below)).all()
    ):
        raise CorruptModelError(f"its learner's array '{name}' is missing or does not fit the others")
    return array
