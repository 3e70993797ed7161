import numpy as np

from weald.trees.forest import to_bytes


def table(n_rows=1_500, seed=0):
    X = np.random.default_rng(seed).standard_normal((n_rows, 6))
    return X, X[:, 0] * X[:, 1] + X[:, 2] + np.random.default_rng(seed + 1).standard_normal(n_rows) / 2


def same_trees(first, second):
    return to_bytes(first._forest) == to_bytes(second._forest)
