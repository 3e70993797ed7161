"""What a forest says about new rows: its average, its leaves, quantiles and proximities."""

from collections.abc import Callable, Sequence

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.core.errors import WealdError
from weald.core.kernels import kernel
from weald.core.spans import after, flat
from weald.core.tasks import INLINE, Executor, spans
from weald.forest.matrix import FeatureMatrix
from weald.forest.model import Forest
from weald.forest.traversal import Walker

_WALKS_WORTH_THREADS = 1 << 14
_WALKS_IN_TASK = 1 << 19
_ROWS_TO_SHARE = 256  # with fewer for each worker, the trees are shared out instead


def predict(forest: Forest, matrix: FeatureMatrix, executor: Executor = INLINE) -> Floats:
    """(rows, outputs): the mean over the trees of the class shares, or of the value."""
    sums = np.zeros((matrix.n_rows, forest.n_outputs))

    def add(rows: slice, found: Ints) -> None:
        add_leaves(forest, found, np.arange(rows.start, rows.stop), sums)

    visit_leaves(forest, matrix, add, executor)
    sums /= forest.n_trees
    return sums


def apply(forest: Forest, matrix: FeatureMatrix, executor: Executor = INLINE) -> Ints:
    """(rows, trees): the number, within its tree, of the leaf that each row ends at."""
    leaves = np.empty((matrix.n_rows, forest.n_trees), np.intp)

    def keep(rows: slice, found: Ints) -> None:
        leaves[rows] = found.T - forest.starts[:-1]

    visit_leaves(forest, matrix, keep, executor)
    return leaves


def quantiles(
    forest: Forest, matrix: FeatureMatrix, levels: Sequence[float], executor: Executor = INLINE
) -> Floats:
    """(rows, levels): quantiles of the training targets that the trees drew from each row's leaves."""
    result = np.empty((matrix.n_rows, len(levels)))

    def summarise(rows: slice, found: Ints) -> None:
        # With this rule a fresh draw falls below quantile q with probability q, whatever the number of trees.
        result[rows] = np.quantile(
            forest.values[forest.leaves[found.T], 1], levels, axis=1, method="weibull"
        ).T

    visit_leaves(forest, matrix, summarise, executor)
    return result


def proximities(
    forest: Forest, matrix: FeatureMatrix, other: FeatureMatrix, executor: Executor = INLINE
) -> Floats:
    """(rows, other rows): the share of the trees in which the two rows end at the same leaf."""
    from scipy import sparse

    def membership(rows: FeatureMatrix) -> sparse.csr_array:
        leaves = (apply(forest, rows, executor) + forest.starts[:-1]).ravel()
        starts = np.arange(0, leaves.size + 1, forest.n_trees)
        return sparse.csr_array((np.ones(leaves.size), leaves, starts), (rows.n_rows, len(forest.nodes)))

    left, right = membership(matrix), membership(other).T.tocsr()
    shared = np.empty((matrix.n_rows, other.n_rows))

    def count(rows: range) -> None:
        shared[rows.start : rows.stop] = (left[rows.start : rows.stop] @ right).toarray() / forest.n_trees

    list(executor.map(count, spans(matrix.n_rows, 1 + shared.size // _WALKS_IN_TASK)))
    return shared


def visit_leaves(
    forest: Forest, matrix: FeatureMatrix, visit: Callable[[slice, Ints], None], executor: Executor
) -> None:
    """Call `visit(rows, leaves)` for blocks of rows, with their leaves as (trees, rows), on any thread."""
    if matrix.n_features != forest.n_features:
        raise WealdError(f"X has {matrix.n_features} columns, but the forest has {forest.n_features}.")
    n_rows, trees = matrix.n_rows, range(forest.n_trees)
    matrix, n_walks = FeatureMatrix(matrix.values, forest.levels), n_rows * forest.n_trees

    def walk_rows(part: range) -> None:
        rows = slice(part.start, part.stop)
        block = matrix if len(part) == n_rows else matrix.take(rows)
        visit(rows, Walker.over(block).find_leaves(forest, trees, np.arange(len(part))))

    if n_walks < _WALKS_WORTH_THREADS:
        walk_rows(range(n_rows))
    elif n_rows < _ROWS_TO_SHARE * executor.workers <= n_walks and len(trees) >= 4 * executor.workers:
        walker, rows = Walker.over(matrix), np.arange(n_rows)
        parts = executor.map(
            lambda some: walker.find_leaves(forest, some, rows), spans(len(trees), executor.workers)
        )
        visit(slice(0, n_rows), np.concatenate(list(parts)))
    else:
        rounds = -(-n_walks // (_WALKS_IN_TASK * executor.workers))
        list(executor.map(walk_rows, spans(n_rows, rounds * executor.workers)))


def add_leaves(forest: Forest, found: Ints, rows: Ints, sums: Floats) -> None:
    """Add the leaves in `found` (trees, rows) to those `rows` of `sums`, tree by tree in order."""
    _add_leaves(forest.leaves, forest.values, found, rows, sums)


@kernel
def _add_leaves(leaves: Array, values: Array, found: Array, rows: Array, sums: Array) -> None:
    width, n_outputs, n_trees = values.shape[1], sums.shape[1], len(found)
    leaves, values, found, rows, sums = flat(leaves), flat(values), flat(found), flat(rows), flat(sums)
    for tree in range(n_trees):
        for i in range(len(rows)):
            leaf, total = leaves[found[tree * len(rows) + i]], after(sums, rows[i] * n_outputs)
            if leaf < 0:
                total[~leaf] += 1.0
            elif n_outputs == 1:
                total[0] += values[leaf * width]
            else:
                for output in range(n_outputs):
                    total[output] += values[leaf * width + output]
