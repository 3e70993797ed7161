"""What training says of a row about which nothing is known."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from weald.core.arrays import Array, Floats
from weald.core.saved_arrays import checked_array, require
from weald.core.target import Target

_LEVELS = np.linspace(0, 1, 201)


@dataclass(frozen=True, eq=False)
class Prior:
    centre: Floats  # the shares of the classes, or the mean
    quantiles: Floats  # of a numeric target, at _LEVELS

    @classmethod
    def of(cls, target: Target) -> Self:
        shares = target.relative_weights / target.relative_weights.sum()
        if target.n_classes:
            totals = np.bincount(target.values.astype(np.intp), shares, target.n_classes)
            return cls(totals.astype(np.float64), np.zeros(0))
        values = target.values.astype(np.float64)
        quantiles = np.quantile(values, _LEVELS, weights=shares, method="inverted_cdf")
        return cls(np.array([(values * shares).sum()]), quantiles)

    def interval(self, coverage: float) -> Floats:
        """Central, but stretched to hold the mean."""
        lower, upper = np.interp([(1 - coverage) / 2, (1 + coverage) / 2], _LEVELS, self.quantiles)
        return np.array([min(lower, self.centre[0]), max(upper, self.centre[0])])

    @property
    def is_never_negative(self) -> bool:
        return bool(self.quantiles[0] >= 0)

    def to_arrays(self) -> dict[str, Array]:
        return {"prior": self.centre, "prior_quantiles": self.quantiles}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], n_outputs: int) -> Self:
        centre = checked_array(arrays, "prior", (n_outputs,)).astype(np.float64)
        require(n_outputs == 1 or ((centre >= 0).all() and abs(centre.sum() - 1) < 1e-6), "prior")
        quantiles = checked_array(arrays, "prior_quantiles", (len(_LEVELS) if n_outputs == 1 else 0,))
        return cls(centre, quantiles.astype(np.float64))
