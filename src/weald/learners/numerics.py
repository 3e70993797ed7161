"""Running other libraries' numerical code quietly and on one thread, and shrinking a wide problem for it."""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from weald.core.arrays import Floats
from weald.learners.standardisation import Coded

_MOST_ROWS_TO_FACTOR = 2_000


class _ProcessSettings:
    """The size of BLAS's pool and the filters of warnings belong to the process. So the first thread to
    arrive changes them, and the last to leave puts them back."""

    def __init__(self) -> None:
        self.lock, self.users, self.changes = threading.Lock(), 0, ExitStack()
        self.limited: Any = None

    def enter(self, pools: Any) -> None:
        with self._control(pools):
            if not self.users:
                self.changes.enter_context(warnings.catch_warnings())
                warnings.filterwarnings(
                    "ignore", module=r"sklearn\.(linear_model|decomposition|cluster|base)"
                )
            if pools is not self.limited:
                self.changes.callback(pools.select(user_api="blas").limit(limits=1).restore_original_limits)
            self.users, self.limited = self.users + 1, pools

    def leave(self, pools: Any) -> None:
        with self._control(pools):
            self.users -= 1
            if not self.users:
                self.changes.close()
                self.limited = None

    @contextmanager
    def _control(self, pools: Any) -> Iterator[None]:
        """Once a thread has set OpenBLAS's limit, threadpoolctl 3.8 ignores all others until that thread
        leaves a `with` block of its. This one limits nothing, and only hands control back."""
        with self.lock, pools.select(user_api=[]).limit():
            yield


_SHARED = _ProcessSettings()


@lru_cache(maxsize=1)
def _pools(libraries: tuple[bool, ...]) -> Any:
    """Finding the pools is slow, so it is done again only when a library that has one has been imported."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def single_threaded() -> Iterator[None]:
    """For libraries that are already imported. Threads come from the `Executor` alone, so that the order of a
    sum does not depend on the machine, and pools do not fight for cores."""
    pools = _pools(tuple(name in sys.modules for name in ("scipy.linalg._fblas", "sklearn.base")))
    _SHARED.enter(pools)
    try:
        with pools.select(user_api="openmp").limit(limits=1):  # this limit belongs to the calling thread
            yield
    finally:
        _SHARED.leave(pools)


@dataclass(frozen=True, eq=False)
class RowSpace:
    """With more inputs than rows, weights under a squared penalty lie in the space that the rows span.

    So fitting on the rows' `coordinates` in that space gives the same model, for far less work.
    """

    coded: Coded
    coordinates: Coded
    mixture: Floats | None = None  # the basis, as mixtures of the rows

    @classmethod
    def of(cls, coded: Coded) -> Self:
        n_rows, width = coded.shape
        if not isinstance(coded, np.ndarray) or width < 2 * n_rows or n_rows > _MOST_ROWS_TO_FACTOR:
            return cls(coded, coded)
        squares, vectors = np.linalg.eigh(coded @ coded.T)
        kept = squares > 1e-12 * squares[-1]
        if not kept.any():
            return cls(coded, coded)
        lengths, vectors = np.sqrt(squares[kept]), vectors[:, kept]
        return cls(coded, vectors * lengths, vectors / lengths)

    def on_inputs(self, weights: Floats) -> Floats:
        """Weights on the coordinates as weights on the coded inputs."""
        return weights if self.mixture is None else np.asarray(self.coded.T @ (self.mixture @ weights))
