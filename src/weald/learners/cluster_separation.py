"""Whether two groups are really apart: k-means cuts any cloud, but only real groups have a thin middle."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtr

from weald.core.arrays import Floats, Ints
from weald.learners.standardisation import Coded

# Places along the line from one group's middle (0) to the other's (1).
_PLACES = np.linspace(-0.1, 1.1, 13)
_HALF_WIDTHS = (0.1, 0.2)
_THIN = 0.75  # a dip must be shown to hold less than this share of the rows at the lower peak
_CHANCE = 0.005


@dataclass(frozen=True, eq=False)
class FeatureSteps:
    """The steps in which the coded inputs move. One category, or a rating from 1 to 5, leaves gaps between
    its values, and those alone do not make groups."""

    steps: Floats
    starts: Ints  # of each feature's run of inputs

    @classmethod
    def of(cls, coded: Coded, sources: Ints) -> Self:
        if isinstance(coded, np.ndarray):
            spans, n_steps = (
                np.ptp(coded, axis=0),
                np.count_nonzero(np.diff(np.sort(coded, axis=0), axis=0), axis=0),
            )
        else:
            spans = (coded.max(axis=0) - coded.min(axis=0)).toarray()
            distinct = np.unique(coded.indices + 1j * coded.data).real.astype(np.intp)
            is_full = np.bincount(coded.indices, minlength=len(spans)) == coded.shape[0]
            n_steps = np.bincount(distinct, minlength=len(spans)) - is_full
        return cls(spans / np.maximum(n_steps, 1), np.flatnonzero(np.diff(sources, prepend=-1)))

    def widest_step(self, direction: Floats) -> float:
        """That one feature can leave along `direction`."""
        moves = direction * self.steps
        highs, lows = np.maximum.reduceat(moves, self.starts), np.minimum.reduceat(moves, self.starts)
        return float((np.maximum(highs, 0) - np.minimum(lows, 0)).max())


def positions_along(line: Floats, members: Floats, towards: int) -> Floats:
    """Of one group's rows, on the `line` between two groups' means. The other group lies `towards` +1 or -1.

    Each row drew its group's mean to itself, and with it the rows around it, which opens a gap even in noise.
    So it is moved back by twice the pull that it had alone.
    """
    pulls = ((members - members.mean(axis=0)) ** 2).sum(axis=1) / len(members)
    return np.asarray(members @ line + 2 * towards * pulls)


def has_density_dip(first: Floats, second: Floats, gap: float, random: np.random.Generator) -> bool:
    """Whether, of two groups' positions on a line, clearly fewer lie at some place between than on each side.

    They are first blurred by just enough to close a `gap`.
    """
    start, length = np.median(first), np.median(second) - np.median(first)
    if length <= 0:
        return False
    positions = np.concatenate([first, second])
    positions = np.sort((random.normal(positions, gap / 2) - start) / length)
    for half in _HALF_WIDTHS:
        counts = positions.searchsorted(_PLACES + half) - positions.searchsorted(_PLACES - half)
        peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        if (bdtr(counts, counts + peaks, _THIN / (1 + _THIN)) < _CHANCE).any():
            return True
    return False
