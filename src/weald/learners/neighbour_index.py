"""Stored rows, and scikit-learn's search for the nearest of them."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.core.errors import CorruptModelError
from weald.core.saved_arrays import checked_array
from weald.core.tasks import Executor
from weald.learners.base import Arrays
from weald.learners.numerics import single_threaded
from weald.learners.standardisation import Coded, Standardiser

_BATCH = 256
_MOST_INPUTS_FOR_A_TREE = 8
_MOST_CELLS_TO_FILL = 30_000_000


class Neighbourhood(NamedTuple):
    """(queries, k), the nearest first."""

    distances: Floats
    rows: Ints


@dataclass(frozen=True, eq=False)
class NeighbourIndex:
    """`by_angle` suits words: by plain distance, a short text is near to everything."""

    rows: Coded  # in float32
    by_angle: bool

    @classmethod
    def of(cls, coded: Coded, by_angle: bool) -> Self:
        return cls(coded.astype(np.float32), by_angle)

    @property
    def n_rows(self) -> int:
        return int(self.rows.shape[0])

    @property
    def work_a_row(self) -> float:
        """About how long one query takes, in multiplications."""
        return 100.0 * self.n_rows + int(self.rows.size) * (1 if isinstance(self.rows, np.ndarray) else 20)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.rows[rows], self.by_angle)

    def nearest(self, coded: Coded, k: int, executor: Executor) -> Neighbourhood:
        batches = [coded[start : start + _BATCH] for start in range(0, coded.shape[0], _BATCH)]
        k = min(k, self.n_rows)
        parts = list(executor.map(partial(_search, self._searcher, self._is_filled, k), batches))
        distances, rows = map(np.concatenate, zip(_nothing(k), *parts, strict=True))
        return Neighbourhood(np.sqrt(2 * distances) if self.by_angle else distances, rows)

    @property
    def _is_filled(self) -> bool:
        """Flags for some hundreds of levels are searched far faster as a dense array."""
        is_small = self.n_rows * self.rows.shape[1] <= _MOST_CELLS_TO_FILL
        return not isinstance(self.rows, np.ndarray) and not self.by_angle and is_small

    @cached_property
    def _searcher(self) -> Any:
        from sklearn.neighbors import NearestNeighbors

        rows = self.rows.toarray() if self._is_filled else self.rows
        is_narrow = isinstance(rows, np.ndarray) and rows.shape[1] <= _MOST_INPUTS_FOR_A_TREE
        searcher = NearestNeighbors(
            algorithm="kd_tree" if is_narrow and not self.by_angle else "brute",
            metric="cosine" if self.by_angle else "euclidean",
        )
        return searcher.fit(rows)

    def to_arrays(self) -> dict[str, Array]:
        if isinstance(self.rows, np.ndarray):
            return {"rows": self.rows}
        return {"entries": self.rows.data, "entry_inputs": self.rows.indices, "row_starts": self.rows.indptr}

    @classmethod
    def from_arrays(cls, arrays: Arrays, n_rows: int, standardiser: Standardiser, by_angle: bool) -> Self:
        if not standardiser.is_sparse:
            return cls.of(checked_array(arrays, "rows", (n_rows, standardiser.width)), by_angle)
        from scipy import sparse

        entries = checked_array(arrays, "entries", (None,))
        inputs = checked_array(arrays, "entry_inputs", entries.shape, "i", least=0, below=standardiser.width)
        starts = checked_array(arrays, "row_starts", (n_rows + 1,), "i")
        if starts[0] or starts[-1] != len(entries) or (starts[1:] < starts[:-1]).any():
            raise CorruptModelError("its stored rows overlap")
        return cls.of(sparse.csr_array((entries, inputs, starts), (n_rows, standardiser.width)), by_angle)


def _nothing(k: int) -> Neighbourhood:
    return Neighbourhood(np.empty((0, k)), np.empty((0, k), np.intp))


def _search(searcher: Any, is_filled: bool, k: int, batch: Coded) -> Neighbourhood:
    with single_threaded():
        return Neighbourhood(
            *searcher.kneighbors((batch.toarray() if is_filled else batch).astype(np.float32), k)
        )
