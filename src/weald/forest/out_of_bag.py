"""What each row's prediction would be from the trees that never saw it."""

from collections.abc import Iterator

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.tasks import INLINE, Executor, spans
from weald.forest.matrix import FeatureMatrix
from weald.forest.model import Forest
from weald.forest.prediction import add_leaves
from weald.forest.training import Trainer
from weald.forest.traversal import Walker

_ROWS_IN_TASK = 1 << 17


def out_of_bag_predictions(
    forest: Forest,
    matrix: FeatureMatrix,
    trainer: Trainer,
    executor: Executor = INLINE,
    trees: range | None = None,
) -> Floats:
    """(rows, outputs) for the training rows; NaN for a row that every one of the `trees` drew."""
    sums, counts = np.zeros((matrix.n_rows, forest.n_outputs)), np.zeros(matrix.n_rows)
    for rows, leaves in out_of_bag_leaves(forest, matrix, trainer, executor, trees):
        add_leaves(forest, leaves, rows, sums)
        counts[rows] += 1
    return sums / np.where(counts > 0, counts, np.nan)[:, None]


def out_of_bag_leaves(
    forest: Forest, matrix: FeatureMatrix, trainer: Trainer, executor: Executor, trees: range | None = None
) -> Iterator[tuple[Ints, Ints]]:
    """For each tree in order: the rows that it did not draw, and their leaves as (1, rows)."""
    walker = Walker.over(matrix)

    def walk(tree: int) -> tuple[Ints, Ints]:
        rows = np.flatnonzero(trainer.times_drawn(tree) == 0)
        return rows, walker.find_leaves(forest, range(tree, tree + 1), rows)

    batches = tree_batches(range(forest.n_trees) if trees is None else trees, matrix.n_rows, executor)
    for results in executor.map(lambda batch: [walk(tree) for tree in batch], batches):
        yield from results


def tree_batches(trees: range, n_rows: int, executor: Executor) -> list[range]:
    """Tasks that each walk enough rows to be worth a thread. Tiny work stays in one."""
    rounds = round(len(trees) * n_rows / _ROWS_IN_TASK / executor.workers)
    return [trees[part.start : part.stop] for part in spans(len(trees), rounds * executor.workers)]
