"""Slow, obvious versions of what the kernels do, and random tables to compare them on."""

from itertools import combinations

import numpy as np
from scipy import sparse

from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.trees.ensemble import OutputRule, TreeEnsemble
from weald.trees.nodes import FLAG_BITS, MISSING_RIGHT, ON_LEVELS


def random_table(seed, n_classes, n_rows=120, n_numbers=10, weighted=True):
    """Numbers of several kinds and two categories, some of each with gaps, and a target that uses them."""
    rng = np.random.default_rng(seed)
    numbers = rng.standard_normal((n_rows, n_numbers)).round(2)
    numbers[:, 1] = rng.integers(-2, 3, n_rows)
    numbers[:, 2] *= rng.random(n_rows) < 0.3
    numbers[:, 3] = 7.0
    X = np.column_stack([numbers, rng.integers(4, size=n_rows), rng.integers(3, size=n_rows)])
    signal = (
        X[:, 0]
        + X[:, 1] * X[:, 2]
        + rng.standard_normal(4)[X[:, -2].astype(int)]
        + rng.standard_normal(n_rows)
    )
    for column in (0, 2, -2):
        X[rng.random(n_rows) < 0.15, column] = np.nan
    y = np.argsort(np.argsort(signal)) * n_classes // n_rows if n_classes else signal.round(1) + 1000
    weights = rng.uniform(0.2, 3, n_rows) if weighted else None
    return FeatureMatrix(X, np.array([0] * n_numbers + [4, 3])), Target(y, n_classes, weights)


def as_sparse(matrix):
    return FeatureMatrix(sparse.csr_array(matrix.values), matrix.levels)


def value(target, rows):
    y, weights = target.values[rows], target.row_weights()[rows]
    if target.n_classes:
        return np.bincount(y, weights, target.n_classes) / weights.sum()
    return np.array([y @ weights / weights.sum()])


def impurity(target, rows, entropy):
    """Weight times impurity."""
    weights, shares = target.row_weights()[rows], value(target, rows)
    if not target.n_classes:
        return (weights * (target.values[rows] - shares[0]) ** 2).sum()
    shares = shares[shares > 0]
    return weights.sum() * (-(shares * np.log2(shares)).sum() if entropy else 1 - (shares**2).sum())


def impurity_after(target, rows, left, entropy):
    return sum(impurity(target, rows[side], entropy) for side in (left, ~left))


def gain(target, rows, left, entropy):
    return impurity(target, rows, entropy) - impurity_after(target, rows, left, entropy)


def all_splits(column, is_category):
    """Every way to send rows left, with the gaps on either side."""
    gaps, present = np.isnan(column), np.unique(column[~np.isnan(column)])
    if is_category:
        sides = [
            np.isin(column, chosen) for k in range(len(present)) for chosen in combinations(present, k + 1)
        ]
    else:
        sides = [column <= top for top in present]
    return sides + [left | gaps for left in sides if gaps.any()]


def best_gain(matrix, target, rows, entropy, min_rows=1, features=None):
    """The largest gain of any allowed split, or None."""
    before = impurity(target, rows, entropy)
    return max(
        (
            before - impurity_after(target, rows, left, entropy)
            for feature in (range(matrix.n_features) if features is None else features)
            for left in all_splits(matrix.values[rows, feature], matrix.levels[feature] > 0)
            if min(left.sum(), (~left).sum()) >= min_rows
        ),
        default=None,
    )


def goes_left(node, x):
    """Whether a described node sends the value `x` left."""
    if np.isnan(x):
        return node.gaps_left
    return x in node.left_levels if node.threshold is None else x <= node.threshold


def rows_at_nodes(nodes, X):
    reached = {0: np.arange(len(X))}
    for at, node in enumerate(nodes):
        if node.left is not None:
            left = np.array([goes_left(node, x) for x in X[reached[at], node.feature]], bool)
            reached[node.left], reached[node.right] = reached[at][left], reached[at][~left]
    return reached


def walk(forest, tree, row):
    at = forest.starts[tree]
    while True:
        threshold, feature, link = forest.nodes[at].tolist()
        if link == 0:
            return at
        x = float(row[feature])
        if np.isnan(x) or (link & ON_LEVELS and not 0 <= x < forest.levels[feature]):
            right = bool(link & MISSING_RIGHT)
        elif link & ON_LEVELS:
            right = np.unpackbits(forest.level_sets[int(threshold) :], bitorder="little")[int(x)]
        else:
            right = x > threshold
        at += (link >> FLAG_BITS) + int(right)


def tree_output(forest, tree, row):
    leaf = forest.leaves[walk(forest, tree, row)]
    return np.eye(forest.n_classes)[~leaf] if leaf < 0 else forest.values[leaf, : forest.n_outputs]


def with_odd_rule(forest, link, cover=None):
    """An ensemble that is no average: it has a base, and a divisor other than its number of trees."""
    base = tuple(0.7 * output - 0.4 for output in range(forest.n_outputs))
    return TreeEnsemble(forest, OutputRule(1.7, base, link), cover)


def by_rule(rule, total):
    raw = np.array(rule.base) + total / rule.divisor
    return np.exp(raw) / np.exp(raw).sum() if rule.link == "softmax" else raw


def outputs(ensemble, matrix):
    forest = ensemble.forest
    totals = [sum(tree_output(forest, tree, row) for tree in range(forest.n_trees)) for row in matrix.values]
    return np.array([by_rule(ensemble.rule, total) for total in totals])
