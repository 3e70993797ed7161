"""Small problems whose right answer is known."""

import numpy as np

from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.learners.forest import ForestLearner
from weald.selection.problem import SelectionProblem


def problem_of(X, y, learner=None, *, levels=None, owners=None, weights=None, groups=None, **options):
    """Whole numbers in `y` are classes. By default each feature is a numeric column."""
    owners = np.arange(X.shape[1]) if owners is None else np.array(owners)
    matrix = FeatureMatrix.numeric(X) if levels is None else FeatureMatrix(X, np.array(levels, np.int32))
    is_number = y.dtype.kind == "f"
    target = Target(
        y if is_number else y.astype(np.int32), 0 if is_number else int(y.max()) + 1, weights, groups
    )
    return SelectionProblem(
        matrix, owners, int(owners.max()) + 1, target, learner or ForestLearner(), **options
    )


def noise(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns))


def exclusive_or(X, first, second):
    return (X[:, first] > 0) ^ (X[:, second] > 0)
