"""What the recipe asks of any learner.

Every learner takes the same matrix: numbers as they are, categories as level numbers, and NaN for a gap. One
that needs flags and standard scores makes them itself.
"""

from typing import Any, Protocol

from weald.core.arrays import Array, Floats, Ints
from weald.core.matrix import FeatureMatrix
from weald.core.progress import Progress, silent
from weald.core.target import Target
from weald.core.tasks import INLINE, Executor


class Fitted(Protocol):
    """What a learner learned."""

    @property
    def kind(self) -> str: ...

    @property
    def levels(self) -> Ints:
        """Those of the matrix that it takes."""

    @property
    def n_outputs(self) -> int: ...

    @property
    def importances(self) -> Floats | None:
        """Each feature's share, if they were asked for."""

    @property
    def out_of_bag(self) -> Floats | None:
        """Predictions for the training rows by parts that did not see them, with NaN where there is none."""

    @property
    def cautions(self) -> tuple[str, ...]:
        """Sentences on whatever went wrong in fitting."""

    @property
    def stored_rows(self) -> int:
        """How many training rows it holds, and so would put in a model file."""

    def predict(self, matrix: FeatureMatrix, executor: Executor = INLINE) -> Floats:
        """(rows, classes) of scores that sum to 1, or (rows, 1) for a numeric target."""

    def describe(self) -> str:
        """Such as 'A forest of 100 trees'."""

    def to_dict(self) -> dict[str, Any]:
        """Its `kind` and main settings, as plain JSON values."""

    def to_archive(self) -> tuple[dict[str, Any], dict[str, Array]]: ...


class Learner(Protocol):
    def fit(
        self,
        matrix: FeatureMatrix,
        target: Target,
        seed: int,
        executor: Executor = INLINE,
        progress: Progress = silent,
        *,
        explain: bool = False,
    ) -> Fitted:
        """With `explain`, also measure the importances. That changes no prediction."""
