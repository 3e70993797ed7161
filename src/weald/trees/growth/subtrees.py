"""Growing one tree on all cores, to the same result as on one.

While a node is large, the workers share its candidate columns. Once there are enough subtrees, they
share the rows instead: each subtree is a task.
"""

from dataclasses import dataclass

import numpy as np

from weald.core.arrays import Array
from weald.core.progress import Progress
from weald.core.tasks import Executor, spans
from weald.trees.forest import concatenate
from weald.trees.growth.bootstrap import BootstrapSample
from weald.trees.growth.grower import GrowthRules, child_seed
from weald.trees.growth.jobs import GrowthJob
from weald.trees.tree import NodeStats, Tree

CELLS_WORTH_SHARING = 1 << 17  # rows times candidates
_SUBTREES_FOR_WORKER = 4


@dataclass(eq=False)
class _Subtree:
    rows: BootstrapSample  # its own rows only
    root: Array  # one ROOT, which starts at 0
    grown: Tree | None = None  # the whole subtree, or only its first split if it has `halves`
    halves: tuple["_Subtree", ...] = ()

    @property
    def size(self) -> int:
        return len(self.rows.rows)


def grow_in_subtrees(job: GrowthJob, tree: int, executor: Executor, progress: Progress) -> Tree:
    with job.workspace() as workspace:
        root = job.draw(range(tree, tree + 1), workspace.sample)
        subtrees = [_Subtree(_copy(workspace.sample, 0, int(root["end"][0])), root)]
    n_rows = subtrees[0].size
    largest = max(
        n_rows // (_SUBTREES_FOR_WORKER * executor.workers), CELLS_WORTH_SHARING // job.rules.n_candidates
    )

    newest = subtrees
    while large := [subtree for subtree in newest if subtree.size > largest]:
        _split_together(job, large, executor)
        newest = [half for subtree in large for half in subtree.halves]
        subtrees += newest

    rest, done = sorted((b for b in subtrees if not b.halves), key=lambda subtree: -subtree.size), 0
    for subtree, (grown, _) in zip(rest, executor.map(lambda b: _grow(job, b, job.rules), rest), strict=True):
        subtree.grown, done = grown, done + subtree.size
        progress(done / n_rows)
    return _join(subtrees)


def _split_together(job: GrowthJob, subtrees: list[_Subtree], executor: Executor) -> None:
    """Give each subtree its first split and its halves, unless its first round of candidates has no split."""
    shares = spans(job.rules.n_candidates, executor.workers)

    def search(task: tuple[_Subtree, range]) -> tuple[Tree, tuple[_Subtree, ...]]:
        subtree, share = task
        depth = min(int(subtree.root["depth"][0]) + 1, job.rules.max_depth)
        rules = job.rules._replace(max_depth=depth, first_candidate=share.start, last_candidate=share.stop)
        return _grow(job, subtree, rules, halve=True)

    results = executor.map(search, [(subtree, share) for subtree in subtrees for share in shares])
    for subtree in subtrees:
        # max() keeps the first of equals, as the grower does.
        offers = [offer for offer in (next(results) for _ in shares) if offer[1]]
        if offers:
            subtree.grown, subtree.halves = max(offers, key=lambda offer: offer[0].node_stats.gains[0])
            subtree.rows = _copy(subtree.rows, 0, 0)


def _grow(
    job: GrowthJob, subtree: _Subtree, rules: GrowthRules, halve: bool = False
) -> tuple[Tree, tuple[_Subtree, ...]]:
    with job.workspace() as workspace:
        grown, sample = None, workspace.sample
        while grown is None:
            for destination, source in zip(sample, subtree.rows, strict=True):
                destination[: subtree.size] = source
            grown = workspace.grow(rules, subtree.root, job.stop, keep_stats=True)
        halves, start = [], len(sample.rows) // 2
        for side, size in enumerate(grown.node_stats.sizes[1:] if halve else ()):
            root = subtree.root.copy()
            root["end"], root["depth"] = size, root["depth"] + 1
            with np.errstate(over="ignore"):
                root["seed"] = child_seed(root["seed"][0], side)
            halves.append(_Subtree(_copy(sample, start, start + size), root))
            start += size
        return grown, tuple(halves)


def _copy(sample: BootstrapSample, start: int, end: int) -> BootstrapSample:
    return BootstrapSample(*(array[start:end].copy() for array in sample))


def _join(subtrees: list[_Subtree]) -> Tree:
    """Join the pieces, with each first split leading to the roots of its halves."""
    pieces = [subtree.grown for subtree in subtrees if subtree.grown]
    node_stats = NodeStats(*map(np.concatenate, zip(*(piece.node_stats for piece in pieces), strict=True)))
    loose = Tree(concatenate([piece.forest for piece in pieces]), node_stats)
    roots, children = dict(zip(subtrees, loose.forest.starts, strict=False)), loose.children()
    for subtree in subtrees:
        if subtree.halves:
            children[roots[subtree]] = [roots[half] for half in subtree.halves]
    return loose.rebuilt(children)
