"""How far each feature moved a prediction from the forest's base rate.

Each node has a value: what its training rows get on average. A row's step from a node to its child changes
that value, and the change is credited to the feature that the node tested (Saabas' method). The steps of a
walk add up to its leaf less the root, so the base rate and the contributions sum to the prediction.
"""

import numpy as np

from weald.core.arrays import Array, Bools, Floats
from weald.core.kernels import kernel
from weald.core.spans import after, flat
from weald.trees.forest import FLAG_BITS
from weald.trees.marginalisation import MarginalForest, Stack, share_going_right, step_down


def node_values(forks: MarginalForest, output: int) -> Floats:
    """For each node: the share of the class `output`, or for a numeric target (output 0), the mean."""
    values = np.empty(len(forks.nodes))
    _fill_upwards(forks, output, values)
    return values


def base_rate(forks: MarginalForest, values: Floats) -> float:
    return float(values[forks.starts[:-1]].mean())


def contributions(forks: MarginalForest, values: Floats, cells: Floats, unknown: Bools) -> Floats:
    """(rows, used features), for the output that has these node `values`. Unknown values go both ways."""
    sums = np.zeros(cells.shape)
    rows = np.ascontiguousarray(cells), np.ascontiguousarray(unknown)
    _add_steps(forks, values, *rows, Stack.for_trees(forks), sums)
    return sums / (len(forks.starts) - 1)


@kernel
def _fill_upwards(forks: MarginalForest, output: int, values: Array) -> None:
    for at in range(len(values) - 1, -1, -1):
        left, leaf = at + (forks.nodes[at].link >> FLAG_BITS), forks.leaves[at]
        if left != at:
            values[at] = values[left] + forks.right[at] * (values[left + 1] - values[left])
        else:
            values[at] = (~leaf == output) if leaf < 0 else forks.values[leaf, output]


@kernel
def _add_steps(
    forks: MarginalForest, values: Array, cells: Array, unknown: Array, stack: Stack, sums: Array
) -> None:
    (n_rows, width), trees, waiting, worth = cells.shape, flat(forks), flat(stack), flat(values)
    for tree in range(len(trees.starts) - 1):
        for row in range(n_rows):
            own, lacking = after(flat(cells), row * width), after(flat(unknown), row * width)
            waiting.nodes[0], waiting.weights[0], top = trees.starts[tree], 1.0, 1
            while top:
                top -= 1
                at, weight = waiting.nodes[top], waiting.weights[top]
                left = at + (trees.nodes[at].link >> FLAG_BITS)
                if left != at:
                    right = share_going_right(trees, at, weight, own, lacking)
                    step = (right - trees.right[at]) * (worth[left + 1] - worth[left])
                    sums[row, trees.slots[trees.nodes[at].feature]] += weight * step
                    top = step_down(waiting, top, left, weight, right)
