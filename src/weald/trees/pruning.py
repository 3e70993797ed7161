"""Cutting a grown tree back."""

import heapq

import numpy as np

from weald.core.arrays import Array, Bools, Floats
from weald.core.kernels import kernel
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.trees.node_totals import totals_of_rows
from weald.trees.nodes import FLAG_BITS
from weald.trees.tree import Tree


def keep_best_splits(tree: Tree, max_leaves: int) -> Tree:
    """The tree that growing by largest gain first would have given, had it stopped at `max_leaves`."""
    children, gains = tree.children(), tree.node_stats.gains
    keep, waiting = np.zeros(len(gains), np.bool_), [(-gains[0], 0)] if children[0, 0] >= 0 else []
    for _ in range(min(max_leaves - 1, len(gains))):
        if not waiting:
            break
        at = heapq.heappop(waiting)[1]
        keep[at] = True
        for child in children[at]:
            if children[child, 0] >= 0:
                heapq.heappush(waiting, (-gains[child], child))
    return tree.cut_back(keep)


def prune_by_penalty(tree: Tree, penalty: float) -> Tree:
    """The smallest subtree with the least impurity plus `penalty` for each leaf (Breiman et al., 1984)."""
    return tree.cut_back(_splits_worth(tree, penalty))


def prune_by_errors(tree: Tree, matrix: FeatureMatrix, target: Target) -> Tree:
    """Remove every branch that does no better on these held-out rows than a leaf would (Quinlan, 1987)."""
    totals, values = totals_of_rows(tree.forest, matrix, target), tree.node_values()
    if target.n_classes:
        losses = -np.take_along_axis(totals[:, 1:], values.argmax(axis=1)[:, None], axis=1)[:, 0]
    else:
        losses = _squared_losses(totals, values, target)
    return tree.cut_back(_worthwhile(tree, _savings(tree, losses), 1e-12 * float(np.abs(losses).max())))


def penalties_to_try(tree: Tree, count: int = 60) -> Floats:
    """Rising strengths, from none to one that leaves only the root."""
    gains = tree.node_stats.gains[tree.node_stats.gains > 0] / tree.node_stats.weights[0]
    if not len(gains):
        return np.zeros(1)
    return np.array([0.0, *np.geomspace(max(gains.min() / 2, 1e-9 * gains.max()), 1.01 * gains.max(), count)])


def held_out_losses(
    tree: Tree, penalties: Floats, matrix: FeatureMatrix, target: Target, rows: Bools
) -> Floats:
    """The squared error (for classes, the Brier score) on `rows` at each penalty, up to a constant."""
    losses = _squared_losses(totals_of_rows(tree.forest, matrix, target, rows), tree.node_values(), target)
    savings, totals = _savings(tree, losses), []
    for penalty in penalties:
        keep = _splits_worth(tree, penalty)
        _drop_orphans(tree.forest.nodes, keep)
        totals.append(-savings[keep].sum())
    return np.array(totals)


def _squared_losses(totals: Floats, values: Floats, target: Target) -> Floats:
    """Each node's squared error as a leaf, less the part that no prediction changes."""
    values = target.standardise(values)
    return np.asarray((values * (totals[:, :1] * values - 2 * totals[:, 1:])).sum(axis=1))


def _savings(tree: Tree, losses: Floats) -> Floats:
    children = tree.children()
    return np.where(children[:, 0] >= 0, losses - losses[children].sum(axis=1), 0.0)


def _splits_worth(tree: Tree, penalty: float) -> Bools:
    return _worthwhile(tree, tree.node_stats.gains / tree.node_stats.weights[0], penalty)


def _worthwhile(tree: Tree, benefits: Floats, cost: float) -> Bools:
    """The splits whose best subtree brings more benefit than it costs, at `cost` for each split."""
    net = benefits - cost
    _add_best_below(tree.forest.nodes, net)
    return net > 0


@kernel
def _add_best_below(nodes: Array, net: Array) -> None:
    for at in range(len(nodes) - 1, -1, -1):
        left = at + (nodes[at].link >> FLAG_BITS)
        net[at] = max(net[at] + net[left] + net[left + 1], 0.0) if left != at else 0.0


@kernel
def _drop_orphans(nodes: Array, keep: Array) -> None:
    for at in range(len(nodes)):
        left = at + (nodes[at].link >> FLAG_BITS)
        if left != at and not keep[at]:
            keep[left] = keep[left + 1] = False
