"""A scikit-learn selector as a step of the pipeline."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from weald.core.arrays import Floats
from weald.core.errors import WealdError
from weald.core.progress import Progress, silent
from weald.core.tasks import INLINE, Executor
from weald.learners.sklearn_adapter import name_of, seeded_clone
from weald.learners.standardisation import Standardiser
from weald.selection.problem import Selection, SelectionProblem
from weald.selection.ranking import best_first, highest_by_column, those_passing


@dataclass(frozen=True)
class SklearnSelector:
    """It is given numbers as they are, a flag for each level, and a mean and a flag for each missing value.

    A column is kept if any of its inputs is.
    """

    estimator: Any
    max_columns: int | None = None

    def __post_init__(self) -> None:
        needed = ("fit", "get_support", "get_params")
        if isinstance(self.estimator, type) or not all(hasattr(self.estimator, name) for name in needed):
            raise WealdError(
                "select must be the name of a method, or an instance of a scikit-learn selector, "
                f"which has fit and get_support. It is {self.estimator!r:.60}."
            )

    def select(
        self, problem: SelectionProblem, seed: int, executor: Executor = INLINE, progress: Progress = silent
    ) -> Selection:
        standardiser, name = Standardiser.fit(problem.matrix, "none"), name_of(self.estimator)
        estimator, target = seeded_clone(self.estimator, seed), problem.target
        extras = {"sample_weight": target.weights, "groups": target.groups}
        extras = {
            key: value
            for key, value in extras.items()
            if value is not None and has_fit_parameter(estimator, key)
        }
        try:
            kept = estimator.fit(standardiser.apply(problem.matrix), target.values, **extras).get_support()
        except (ValueError, TypeError) as error:
            raise WealdError(f"The selector {name} failed: {error}") from error
        merits = np.full(problem.matrix.n_features, -np.inf)
        np.fmax.at(merits, standardiser.sources, _merits(estimator, standardiser.width))
        ranking = best_first(highest_by_column(problem, merits, -np.inf))
        progress(1.0)
        chosen = np.unique(problem.owners[standardiser.sources[kept]])
        return those_passing(problem, ranking, chosen, self.max_columns, f"passed {name}")


def _merits(estimator: Any, width: int) -> Floats:
    """Whatever the selector lets on about which of its inputs are the better."""
    model = getattr(estimator, "estimator_", None)
    candidates = (
        getattr(estimator, "scores_", 0),
        -np.asarray(getattr(estimator, "ranking_", 0)),
        getattr(model, "feature_importances_", 0),
        np.abs(np.atleast_2d(getattr(model, "coef_", 0))).sum(axis=0),
    )
    return next(
        (np.asarray(each, np.float64) for each in candidates if np.shape(each) == (width,)), np.zeros(width)
    )
