"""Small problems whose answers are known."""

import numpy as np

from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.learners.forest import ForestLearner
from weald.selection.problem import SelectionProblem


def problem_of(X, y, *, levels=None, owners=None, weights=None, groups=None, **others):
    y, n_features = np.asarray(y), X.shape[1]
    levels = np.zeros(n_features, np.int32) if levels is None else np.array(levels, np.int32)
    owners = np.arange(n_features) if owners is None else np.array(owners)
    target = Target(y, 0 if y.dtype.kind == "f" else int(y.max()) + 1, weights, groups)
    learner = ForestLearner(trees=24)
    return SelectionProblem(
        FeatureMatrix(X, levels), owners, int(owners.max()) + 1, target, learner, **others
    )


def three_matter(n_rows=300, n_columns=12, seed=0, *, numeric=False):
    """Columns 1, 4 and 7 add up to the target."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_columns))
    y = X[:, 1] + X[:, 4] - X[:, 7] + 0.3 * random.normal(size=n_rows)
    return X, y if numeric else (y > 0).astype(np.intp)
