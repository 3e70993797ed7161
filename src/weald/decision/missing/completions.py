"""Rows with their unknown values filled in, several ways each."""

from typing import NamedTuple, Protocol

import numpy as np

from weald.core.arrays import Array, Bools, Floats, Ints

MOST_COMPLETIONS = 16


class Completions(NamedTuple):
    """In order of the rows that they complete. Each row has at least one, and its weights sum to 1."""

    rows: Ints
    weights: Floats
    cells: Floats

    def mean(self, values: Floats) -> Floats:
        """From `values` (completions, anything), each row's weighted mean."""
        starts = np.flatnonzero(np.diff(self.rows, prepend=-1))
        return np.add.reduceat(values * self.weights[:, None], starts)


class Filler(Protocol):
    def complete(self, cells: Floats, unknown: Bools) -> Completions:
        """What a row gets depends on that row alone."""

    def to_arrays(self) -> dict[str, Array]: ...


def centres_and_spreads(cells: Floats) -> tuple[Floats, Floats]:
    """Each feature's mean and standard deviation, which are safe for values of any size; 0 if it has none."""
    present = ~np.isnan(cells)
    counts, values = np.maximum(present.sum(axis=0), 1), np.where(present, cells, 0.0)
    sizes = np.maximum(np.abs(values).max(axis=0, initial=0), np.finfo(np.float64).tiny)
    values /= sizes
    centres = values.sum(axis=0) / counts
    spreads = np.sqrt((np.where(present, values - centres, 0.0) ** 2).sum(axis=0) / counts)
    return centres * sizes, np.where(spreads > 1e-14, spreads * sizes, 0.0)


def standard_scores(cells: Floats, centres: Floats, spreads: Floats) -> Floats:
    """0 for a constant feature. A wild value is held in, so that squares stay finite."""
    with np.errstate(over="ignore"):
        return np.clip((cells - centres) / np.where(spreads > 0, spreads, np.inf), -1e3, 1e3)
