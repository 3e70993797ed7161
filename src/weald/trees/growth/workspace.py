"""One worker's buffers, and the call into the grower."""

import numpy as np

from weald.core.arrays import Array, Bools
from weald.trees.binning import BinnedMatrix, SparseCodes
from weald.trees.forest import NODE, Forest, value_width
from weald.trees.growth.bootstrap import BootstrapSample
from weald.trees.growth.categories import Categories
from weald.trees.growth.exact import DenseSweeps, Sweeper
from weald.trees.growth.grower import GrowerInputs, GrowthRules, Scratch, grow
from weald.trees.growth.histograms import Histograms
from weald.trees.growth.node_buffers import N_VALUES, NodeBuffers
from weald.trees.growth.sparse import SparseSweeps
from weald.trees.settings import TreeSettings
from weald.trees.tree import NodeStats, Tree

_ALWAYS = np.iinfo(np.int32).max
_FIRST_GUESS_AT_VALUES = 1 << 24
_MAX_HISTOGRAM_CLASSES = 256  # the histogram's cost grows with the classes, and a sweep's does not


class StoppedError(Exception):
    """The caller has gone, so the task's result is not wanted."""


class Workspace:
    """Reused from task to task, since fresh memory costs more than growing a small tree."""

    def __init__(self, binned: BinnedMatrix, n_classes: int, settings: TreeSettings, capacity: int) -> None:
        self.sample = BootstrapSample.empty(capacity)
        self._n_classes = n_classes
        self._scratch = Scratch.empty(binned.n_rows, binned.n_features, n_classes)
        is_number = binned.levels == 0
        varies = binned.edges.n_codes + binned.edges.has_gaps > 2
        self._never_split = np.where([is_number & varies, ~is_number], 0, _ALWAYS).astype(np.int32)
        self._spent_until = np.empty_like(self._never_split)
        self._columns = self._choose_searches(binned, settings)
        n_values = min(capacity, _FIRST_GUESS_AT_VALUES // value_width(n_classes) + 1)
        self._draft = NodeBuffers.empty(
            2 * capacity, n_values, 4 * capacity * bool(binned.levels.any()), n_classes
        )

    def grow(self, rules: GrowthRules, roots: Array, stop: Bools, keep_records: bool) -> Tree | None:
        """Grow a tree from each root in `sample`. None means: fill `sample` again, and call again.

        Unless they are kept, the records last only until the next call.
        """
        draft, starts = self._draft, np.empty(len(roots) + 1, np.int64)
        draft.used[:], self._spent_until[:] = 0, self._never_split
        if not grow(rules, roots, starts, self.sample, self._columns, self._scratch, draft, stop):
            if stop[0]:
                raise StoppedError
            self._enlarge_draft()
            return None
        n_nodes, n_values, n_bytes = draft.used
        forest = Forest(
            draft.words[: 4 * n_nodes].copy().view(NODE),
            draft.leaves[:n_nodes].copy(),
            starts,
            draft.values[:n_values].copy(),
            draft.level_sets[:n_bytes].copy(),
            self._columns.levels,
            self._n_classes,
        )
        records = (array[:n_nodes] for array in (draft.sizes, draft.weights, draft.gains, draft.saw_gaps))
        return Tree(forest, NodeStats(*map(np.copy, records) if keep_records else records))

    def _enlarge_draft(self) -> None:
        draft = self._draft
        if draft.used[N_VALUES] == len(draft.values):
            self._draft = draft._replace(values=np.empty((4 * len(draft.values), draft.values.shape[1])))
        else:
            n_bytes = 4 * len(draft.level_sets) + int(self._columns.levels.max())
            self._draft = draft._replace(level_sets=np.empty(n_bytes, np.uint8))

    def _choose_searches(self, binned: BinnedMatrix, settings: TreeSettings) -> GrowerInputs:
        n_classes, entropy, (numbers_spent, categories_spent) = (
            self._n_classes,
            settings.entropy,
            self._spent_until,
        )
        numbers: Histograms | DenseSweeps | SparseSweeps
        if isinstance(binned.codes, SparseCodes):
            sweeper = Sweeper.empty(binned.n_rows, n_classes, entropy)
            numbers = SparseSweeps.empty(binned, sweeper, numbers_spent, settings.n_candidates)
        elif not binned.has_byte_codes or n_classes > _MAX_HISTOGRAM_CLASSES:
            numbers = DenseSweeps.empty(
                binned, Sweeper.empty(binned.n_rows, n_classes, entropy), numbers_spent
            )
        else:
            numbers = Histograms.empty(binned, n_classes, entropy, numbers_spent)
        try_all_up_to = 5 if binned.has_byte_codes else 10
        categories = Categories.empty(binned, n_classes, entropy, try_all_up_to, categories_spent)
        return GrowerInputs(numbers, categories, binned.edges, binned.levels)
