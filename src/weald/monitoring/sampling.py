"""An even sample of the rows that stream past, in bounded memory."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from weald.core.arrays import Array, Ints


class Reservoir:
    """Each row draws a key, and the lowest are kept. So the sample does not depend on the batches' sizes."""

    def __init__(self, size: int, seed: int = 0) -> None:
        self.size, self.n_offered = size, 0
        self._random, self._cutoff = np.random.default_rng(seed), 1.0
        self._keys: list[Array] = []
        self._parts: list[Mapping[Any, Array]] = []

    def offer(self, n_rows: int, describe: Callable[[Ints], Mapping[Any, Array]]) -> None:
        """`describe` gives arrays with an entry for each of the batch's rows that it is asked about."""
        keys, self.n_offered = self._random.random(n_rows), self.n_offered + n_rows
        if n_rows > self.size:
            self._cutoff = min(self._cutoff, np.partition(keys, self.size)[self.size])
        if len(rows := np.flatnonzero(keys < self._cutoff)):
            self._keys.append(keys[rows])
            self._parts.append(describe(rows))
        self._thin()

    def merge(self, other: "Reservoir") -> None:
        """As if its rows had been offered here. It needs the same size and another seed."""
        self.n_offered, self._cutoff = self.n_offered + other.n_offered, min(self._cutoff, other._cutoff)
        self._keys += other._keys
        self._parts += other._parts
        self._thin()

    def _thin(self) -> None:
        if sum(map(len, self._keys)) > 1.25 * self.size:
            self.sample()

    def sample(self) -> dict[Any, Array]:
        """The rows that are kept, in order, in the arrays that every batch had. Empty if there are none."""
        if not self._keys:
            return {}
        keys = np.concatenate(self._keys)
        if len(keys) > self.size:
            self._cutoff = min(self._cutoff, np.partition(keys, self.size)[self.size])
        names = [name for name in self._parts[0] if all(name in part for part in self._parts)]
        kept = keys < self._cutoff
        whole = {name: np.concatenate([part[name] for part in self._parts])[kept] for name in names}
        self._keys, self._parts = [keys[kept]], [whole]
        return whole
