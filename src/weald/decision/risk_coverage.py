"""How many cases are handled, and how many of those are wrong, as the threshold loosens."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from weald.core.arrays import Array, Bools, Floats

_STEPS = 400


@dataclass(frozen=True, eq=False)
class RiskCoverageCurve:
    """Of `rows` cases, `handled[i]` were at least as sure as `thresholds[i]`, and `errors[i]` of them wrong.

    Thresholds fall. Cases that are equally sure are handled or rejected together.
    """

    thresholds: Floats
    handled: Floats
    errors: Floats
    rows: float

    @classmethod
    def of(cls, p_correct: Floats, wrong: Bools, thresholds: Floats | None = None) -> Self:
        """By default on a grid of the cases' own quantiles, which ends by handling everything."""
        if thresholds is None:
            thresholds = _grid(p_correct)
        first = np.searchsorted(-thresholds, -p_correct)
        handled, errors = (
            np.bincount(first, weights, len(thresholds) + 1)[:-1].cumsum().astype(np.float64)
            for weights in (None, wrong)
        )
        return cls(thresholds, handled, errors, len(p_correct))

    @property
    def shares(self) -> Floats:
        return self.handled / max(self.rows, 1)

    def __add__(self, other: Self) -> Self:
        handled, errors = self.handled + other.handled, self.errors + other.errors
        return type(self)(self.thresholds, handled, errors, self.rows + other.rows)

    def to_array(self) -> Floats:
        return np.array([self.thresholds, self.handled, self.errors])

    @classmethod
    def from_array(cls, array: Array) -> Self:
        if (
            array.dtype != np.float64
            or array.ndim != 2
            or len(array) != 3
            or not 0 < array.size <= 6 * _STEPS
        ):
            raise ValueError("its error-reject curve has the wrong shape")
        thresholds, handled, errors = array
        counts_fit = (
            (errors >= 0) & (errors <= handled) & (handled <= handled[-1]) & (handled < 2**53)
        ).all()
        if not (
            counts_fit and (np.diff(thresholds) < 0).all() and thresholds[0] <= 1 and thresholds[-1] == 0
        ):
            raise ValueError("its error-reject curve is not valid")
        return cls(thresholds, handled, errors, float(handled[-1]))


def tidy_threshold(p_correct: float) -> float:
    """A threshold at or just under `p_correct`, with few enough digits to be printed and typed exactly."""
    digits = min(12, 3 - int(np.floor(np.log10(max(1 - p_correct, 1e-12)))))
    return float(np.floor(p_correct * 10**digits) / 10**digits)


def _grid(p_correct: Floats) -> Floats:
    quantiles = np.sort(p_correct)[:: max(1, -(-len(p_correct) // _STEPS))]
    return np.unique([0.0, *map(tidy_threshold, quantiles.tolist())])[::-1]
