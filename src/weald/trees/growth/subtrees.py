"""Growing one tree on all cores, to the same result as on one.

While a node is large, the workers share its candidate columns. Once there are enough branches, they
share the rows instead: each branch is a task.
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
_BRANCHES_FOR_WORKER = 4


@dataclass(eq=False)
class _Branch:
    rows: BootstrapSample  # its own rows only
    root: Array  # one ROOT, which starts at 0
    grown: Tree | None = None  # the whole branch, or only its first split if it has `halves`
    halves: tuple["_Branch", ...] = ()

    @property
    def size(self) -> int:
        return len(self.rows.rows)


def grow_in_branches(job: GrowthJob, tree: int, executor: Executor, progress: Progress) -> Tree:
    with job.workspace() as workspace:
        root = job.draw(range(tree, tree + 1), workspace.sample)
        branches = [_Branch(_copy(workspace.sample, 0, int(root["end"][0])), root)]
    n_rows = branches[0].size
    largest = max(
        n_rows // (_BRANCHES_FOR_WORKER * executor.workers), CELLS_WORTH_SHARING // job.rules.n_candidates
    )

    newest = branches
    while large := [branch for branch in newest if branch.size > largest]:
        _split_together(job, large, executor)
        newest = [half for branch in large for half in branch.halves]
        branches += newest

    rest, done = sorted((b for b in branches if not b.halves), key=lambda branch: -branch.size), 0
    for branch, (grown, _) in zip(rest, executor.map(lambda b: _grow(job, b, job.rules), rest), strict=True):
        branch.grown, done = grown, done + branch.size
        progress(done / n_rows)
    return _graft(branches)


def _split_together(job: GrowthJob, branches: list[_Branch], executor: Executor) -> None:
    """Give each branch its first split and its halves, unless its first round of candidates has no split."""
    shares = spans(job.rules.n_candidates, executor.workers)

    def search(task: tuple[_Branch, range]) -> tuple[Tree, tuple[_Branch, ...]]:
        branch, share = task
        depth = min(int(branch.root["depth"][0]) + 1, job.rules.max_depth)
        rules = job.rules._replace(max_depth=depth, first_candidate=share.start, last_candidate=share.stop)
        return _grow(job, branch, rules, halve=True)

    results = executor.map(search, [(branch, share) for branch in branches for share in shares])
    for branch in branches:
        # max() keeps the first of equals, as the grower does.
        offers = [offer for offer in (next(results) for _ in shares) if offer[1]]
        if offers:
            branch.grown, branch.halves = max(offers, key=lambda offer: offer[0].records.gains[0])
            branch.rows = _copy(branch.rows, 0, 0)


def _grow(
    job: GrowthJob, branch: _Branch, rules: GrowthRules, halve: bool = False
) -> tuple[Tree, tuple[_Branch, ...]]:
    with job.workspace() as workspace:
        grown, sample = None, workspace.sample
        while grown is None:
            for destination, source in zip(sample, branch.rows, strict=True):
                destination[: branch.size] = source
            grown = workspace.grow(rules, branch.root, job.stop, keep_records=True)
        halves, start = [], len(sample.rows) // 2
        for side, size in enumerate(grown.records.sizes[1:] if halve else ()):
            root = branch.root.copy()
            root["end"], root["depth"] = size, root["depth"] + 1
            with np.errstate(over="ignore"):
                root["seed"] = child_seed(root["seed"][0], side)
            halves.append(_Branch(_copy(sample, start, start + size), root))
            start += size
        return grown, tuple(halves)


def _copy(sample: BootstrapSample, start: int, end: int) -> BootstrapSample:
    return BootstrapSample(*(array[start:end].copy() for array in sample))


def _graft(branches: list[_Branch]) -> Tree:
    """Join the pieces, with each first split leading to the roots of its halves."""
    pieces = [branch.grown for branch in branches if branch.grown]
    records = NodeStats(*map(np.concatenate, zip(*(piece.records for piece in pieces), strict=True)))
    loose = Tree(concatenate([piece.forest for piece in pieces]), records)
    roots, children = dict(zip(branches, loose.forest.starts, strict=False)), loose.children()
    for branch in branches:
        if branch.halves:
            children[roots[branch]] = [roots[half] for half in branch.halves]
    return loose.rebuilt(children)
