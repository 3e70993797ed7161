"""Rows with their unknown values filled in, several ways each."""

from typing import NamedTuple, Protocol, Self

import numpy as np

from weald.core.arrays import Array, Bools, Floats, Ints

MOST_COMPLETIONS = 16


class Completions(NamedTuple):
    """In order of the rows that they complete. Each row has at least one, and its weights sum to 1."""

    rows: Ints
    weights: Floats
    cells: Floats

    @classmethod
    def one_each(cls, cells: Floats) -> Self:
        return cls(np.arange(len(cells)), np.ones(len(cells)), cells)

    def mean(self, values: Floats) -> Floats:
        """From `values` (completions, anything), each row's weighted mean."""
        starts = np.flatnonzero(np.diff(self.rows, prepend=-1))
        return np.add.reduceat(values * self.weights[:, None], starts)


class Filler(Protocol):
    def complete(self, cells: Floats, unknown: Bools) -> Completions:
        """What a row gets depends on that row alone."""

    def to_arrays(self) -> dict[str, Array]: ...


def centres_and_spreads(cells: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each feature's mean and standard deviation, safe for values of any size; 0 if it has no values."""
    missing, tiny = np.isnan(cells), np.finfo(np.float64).tiny
    values = np.where(missing, 0.0, cells)
    totals = np.maximum(np.einsum("i,ij->j", weights, ~missing), tiny)  # einsum's sums run in a fixed order
    sizes = np.maximum(np.maximum(values.max(axis=0), -values.min(axis=0)), tiny)
    values /= sizes
    centres = np.einsum("i,ij->j", weights, values) / totals
    values -= centres
    values[missing] = 0
    spreads = np.sqrt(np.einsum("i,ij,ij->j", weights, values, values) / totals)
    return centres * sizes, np.where(spreads > 1e-12, spreads * sizes, 0.0)


def standard_scores(cells: Floats, centres: Floats, spreads: Floats) -> Floats:
    """0 for a constant feature. A wild value is held in, so that squares stay finite."""
    with np.errstate(over="ignore"):
        return np.clip((cells - centres) / np.where(spreads > 0, spreads, np.inf), -1e3, 1e3)
