"""From a padded tile to its labels: all of a model's work. `device.py` does the same on a GPU."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from weald.core.arrays import Array, Bools, Floats, Ints
from weald.core.matrix import FeatureMatrix
from weald.core.target import NO_ROWS
from weald.core.tasks import spans
from weald.decision.stage import DecisionStage
from weald.imaging.bitset_forest import BitsetForest, as_bitsets
from weald.imaging.bitset_prediction import leaf_totals
from weald.imaging.filter_bank import FilterBank
from weald.imaging.filters import Smoothed
from weald.trees.ensemble import TreeEnsemble
from weald.trees.prediction import predict

NO_VALUE = 255  # in `chosen`, for a pixel that is NaN or infinite
_PIXELS_AT_ONCE = 1 << 14


class LabelledTile(NamedTuple):
    """A tile without its halo."""

    chosen: Array  # (z, y, x) of uint8: an index into the policy's decisions, or NO_VALUE
    rejected: Bools  # (z, y, x)
    probabilities: Array | None  # (classes, z, y, x) of float32


@dataclass(frozen=True, eq=False)
class TileLabeller:
    """The trees' features are the bank's, in order. A pixel with no value gets the classes' `shares`."""

    bank: FilterBank
    ensemble: TreeEnsemble
    decision: DecisionStage
    shares: Floats
    with_probabilities: bool = False

    def __call__(self, tile: Array) -> LabelledTile:
        """`tile` is (channels, z, y, x) of any type, padded by the bank's halo."""
        smoothed = Smoothed.of(self.bank, tile)
        depth, height, width = shape = smoothed.shape
        chosen, rejected = np.empty(math.prod(shape), np.uint8), np.empty(math.prod(shape), bool)
        kept = np.empty((len(self.shares), len(chosen) * self.with_probabilities), np.float32)
        for rows in spans(depth * height, math.ceil(len(chosen) / _PIXELS_AT_ONCE)):
            probabilities, own = self._probabilities(smoothed.features(rows))
            made, pixels = (
                self.decision.decide(probabilities, NO_ROWS),
                slice(rows.start * width, rows.stop * width),
            )
            chosen[pixels], rejected[pixels] = made.chosen[own], made.rejected[own]
            if self.with_probabilities:
                kept[:, pixels] = probabilities[own].T
        if smoothed.missing is not None:
            missing = smoothed.missing.ravel()
            chosen[missing], rejected[missing] = NO_VALUE, True
            kept[:, missing[: kept.shape[1]]] = self.shares[:, None]
        return LabelledTile(
            chosen.reshape(shape),
            rejected.reshape(shape),
            kept.reshape(-1, *shape) if self.with_probabilities else None,
        )

    def _probabilities(self, features: Array) -> tuple[Floats, Ints]:
        """Once for each run of equal pixels, as in a blank background; and each pixel's row of them."""
        firsts, run_of = _runs(features)
        shares = self._votes(features[:, firsts])
        firsts, row_of = _runs(shares.T)
        return self.decision.calibrate(shares[firsts]), row_of[run_of]

    def _votes(self, features: Array) -> Floats:
        if self._bitsets is None:
            return predict(self.ensemble, FeatureMatrix.numeric(features.T))
        return self.ensemble.rule.apply(leaf_totals(self._bitsets, features))

    @cached_property
    def _bitsets(self) -> BitsetForest | None:
        return as_bitsets(self.ensemble.forest)


def _runs(values: Array) -> tuple[Ints | slice, Ints]:
    """The first of each run of equal columns, and the run that each column is in."""
    is_first = np.arange(values.shape[1]) == 0
    for row in values:
        is_first[1:] |= row[1:] != row[:-1]
    return slice(None) if is_first.all() else np.flatnonzero(is_first), is_first.cumsum() - 1
