"""Small matrices with something to learn."""

import numpy as np
from scipy import sparse

from weald.core.matrix import FeatureMatrix
from weald.core.target import Target


def mixed(n_rows=240, n_classes=3, seed=0, as_sparse=False):
    """The target follows a number and a category. The other two features are noise, and one has gaps."""
    random = np.random.default_rng(seed)
    number, level = random.normal(size=n_rows), random.integers(3, size=n_rows)
    gappy = np.where(random.random(n_rows) < 0.1, np.nan, random.normal(size=n_rows))
    values = np.column_stack([1000 * number + 5000, level, gappy, random.integers(2, size=n_rows)])
    signal = number + 1.5 * (level == 1) + 0.1 * random.normal(size=n_rows)
    labels = np.digitize(signal, np.linspace(-1, 2, n_classes + 1)[1:-1]) if n_classes else 50 + 10 * signal
    matrix = FeatureMatrix(
        sparse.csr_array(values) if as_sparse else values, np.array([0, 3, 0, 2], np.int32)
    )
    return matrix, Target(labels, n_classes)


def skill(predictions, target):
    """Accuracy, or R2."""
    if target.n_classes:
        return np.mean(predictions.argmax(axis=1) == target.values)
    return 1 - np.mean((predictions[:, 0] - target.values) ** 2) / target.values.var()


def twins(n_groups=80, seed=0):
    """Groups of three near copies with a random label: only a leak between them can beat chance."""
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), 3)
    values = random.normal(size=(n_groups, 60))[groups] + 0.01 * random.normal(size=(len(groups), 60))
    return FeatureMatrix.numeric(values), Target(random.integers(2, size=n_groups)[groups], 2, groups=groups)
