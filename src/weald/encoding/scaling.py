"""Imputing means and scaling numbers, for learners that measure distances or sum their inputs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Scaling:
    """Missing values become the training `means`. With `deviations`, values also become standard scores.

    A sparse matrix is divided but not centred, which would make it dense.
    """

    means: tuple[float, ...]
    deviations: tuple[float, ...] = ()
    centred: bool = False

    def __post_init__(self) -> None:
        if len(self.deviations) not in (0, len(self.means)) or min(self.deviations, default=0) < 0:
            raise ValueError("there must be one deviation for each mean")

    @classmethod
    def fit(cls, values: Any, *, standardise: bool) -> Self:
        is_dense = isinstance(values, np.ndarray)
        means, deviations = _dense_moments(values) if is_dense else _sparse_moments(values)
        return cls(
            tuple(means.tolist()), tuple(deviations.tolist()) if standardise else (), standardise and is_dense
        )

    def apply(self, values: Any) -> Any:
        means, deviations = np.array(self.means), np.array(self.deviations or [1.0] * len(self.means))
        divisors = np.where(deviations > 0, deviations, np.inf)  # a constant column gives 0
        if self.centred and not isinstance(values, np.ndarray):
            values = values.toarray()
        if isinstance(values, np.ndarray):
            return (np.where(np.isnan(values), means, values) - means * self.centred) / divisors
        scaled = values.copy()
        scaled.data = (
            np.where(np.isnan(scaled.data), means[scaled.indices], scaled.data) / divisors[scaled.indices]
        )
        return scaled


def _dense_moments(values: Any) -> tuple[Any, Any]:
    present: Any = ~np.isnan(values)
    counts = np.maximum(present.sum(axis=0), 1)
    if present.all():
        present = True  # masked sums are much slower
    # Working in shares of the largest value keeps the squares finite, and a constant's deviation exactly 0.
    sizes = np.abs(values).max(axis=0, where=present, initial=np.finfo(np.float64).tiny)
    shares = values / sizes
    means = shares.sum(axis=0, where=present) / counts
    return means * sizes, np.sqrt(((shares - means) ** 2).sum(axis=0, where=present) / counts) * sizes


def _sparse_moments(values: Any) -> tuple[Any, Any]:
    n_rows, width = values.shape
    present = ~np.isnan(values.data)
    data, columns = values.data[present], values.indices[present]
    counts = np.maximum(n_rows - np.bincount(values.indices[~present], minlength=width), 1)
    means = np.bincount(columns, data, width) / counts
    zeros = counts - np.bincount(columns, minlength=width)
    return means, np.sqrt(
        (np.bincount(columns, (data - means[columns]) ** 2, width) + zeros * means**2) / counts
    )
