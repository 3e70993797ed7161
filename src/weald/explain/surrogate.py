"""A tree small enough to draw, fitted to what the model says of cases that it had not seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from weald.core.arrays import Array, Floats
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.core.tasks import Executor
from weald.encoding.table_encoder import TableEncoder
from weald.evaluation.folds import hold_out
from weald.explain.conditions import Condition, Conditions, children_of
from weald.explain.results import Surrogate, SurrogateNode
from weald.tables import Table
from weald.trees.describe import NodeDescription, describe
from weald.trees.ensemble import TreeEnsemble
from weald.trees.prediction import predict
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer

_DEPTH = 3
_HELD_OUT = 1 / 3
_FEWEST_ROWS = 30
_LEAST_IN_A_LEAF = 0.02  # of the rows


def fit_surrogate(
    table: Table, columns: Sequence[str], answers: Target, outcomes: Sequence[str | None], executor: Executor
) -> Surrogate | None:
    """`answers` holds the model's numbers, or its decisions as positions in `outcomes`."""
    split = hold_out(answers, _HELD_OUT, 0)
    if (
        table.n_rows < _FEWEST_ROWS
        or not columns
        or not len(split.test)
        or np.ptp(answers.values[split.train]) == 0
    ):
        return None
    encoder = TableEncoder.fit(table, columns)
    matrix = encoder.transform(table)
    trainer = ForestTrainer.prepare(
        matrix.take(split.train), answers.take(split.train), Bagging(False), 0, executor=executor
    )
    least = max(3, int(_LEAST_IN_A_LEAF * len(split.train)))
    settings = TreeSettings(
        matrix.n_features, bool(outcomes), _DEPTH, min_rows_in_leaf=least, random_ties=False
    )
    tree = trainer.grow_tree(settings, executor)
    nodes = [_rounded(node, matrix) for node in describe(tree, entropy=bool(outcomes))]

    def subtree(node: NodeDescription, condition: str, path: Conditions) -> SurrogateNode:
        outcome = outcomes[int(np.argmax(node.value))] if outcomes else node.value[0]
        children = tuple(
            subtree(nodes[child], _typeset(shown), own_path)
            for child, shown, own_path in children_of(node, encoder.features, path)
        )
        is_idle = all(not child.children and child.outcome == outcome for child in children)
        return SurrogateNode(condition, node.weight / nodes[0].weight, outcome, () if is_idle else children)

    tested = answers.take(split.test)
    predictions = predict(TreeEnsemble.mean_of(tree.forest), matrix.take(split.test), executor)
    agreement, floor = _agreement(predictions, tested)
    return Surrogate(subtree(nodes[0], "All cases", {}), agreement, floor, len(split.test))


def _typeset(condition: Condition) -> str:
    name = condition.feature.name
    return condition.text.replace(f"{name} <= ", f"{name} \u2264 ")


def _rounded(node: NodeDescription, matrix: FeatureMatrix) -> NodeDescription:
    """With the shortest threshold that parts these rows in the same way."""
    if node.threshold is None or not np.isfinite(node.threshold):
        return node
    values: Array = matrix.values[:, [node.feature]]
    values = matrix.values[:, [node.feature]].toarray() if matrix.is_sparse else values
    below, last = (
        (values <= node.threshold).sum(),
        np.max(values, where=values <= node.threshold, initial=-np.inf),
    )
    short = (float(f"{near:.{digits}g}") for digits in range(1, 18) for near in (last, node.threshold))
    return replace(node, threshold=next(one for one in short if (values <= one).sum() == below))


def _agreement(predicted: Floats, answers: Target) -> tuple[float, float]:
    weights = answers.relative_weights
    if answers.n_classes:
        agreed = np.average(predicted.argmax(axis=1) == answers.values, weights=weights)
        return float(agreed), float(np.bincount(answers.values, weights).max() / weights.sum())
    values = answers.standardised
    spread = np.average((values - np.average(values, weights=weights)) ** 2, weights=weights)
    left = np.average((answers.standardise(predicted[:, 0]) - values) ** 2, weights=weights)
    return float(1 - left / spread) if spread else 0.0, 0.0
