"""Keeping neighbours together. A pixel is nearly a copy of the next, so a random split would flatter."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy.spatial import KDTree

from weald.core.arrays import Array, Floats, Ints
from weald.core.target import Target
from weald.evaluation.folds import Fold, folds_for
from weald.imaging.filter_bank import FilterBank
from weald.imaging.sampling import PixelSample

BUFFER = 3.5  # no pixel this near to a tested one is learned from, in the finest pixel's widths
_PATCH_SIDES, _ENOUGH_PATCHES = (16, 8, 4, 2), 40
_SMALLEST_BLOCK, _ENOUGH_BLOCKS, _ENOUGH_FOR_A_CLASS = 16, 12, 3
_MOST_RUNS = 20
_PIXELS_IN_A_SLICE = 10  # on average; fewer are scattered points
_LEAST_LEFT = 0.25  # of a class to learn from, for the rest of it to be tested
_FAR = 1e6


def positions(pixels: PixelSample, bank: FilterBank) -> Floats:
    """Slices that are filtered alone count as far apart."""
    return np.asarray(pixels.places * np.array([bank.steps[0] if bank.dims == 3 else _FAR, *bank.steps[1:]]))


def patches(where: Floats, classes: Ints) -> Ints:
    """Small groups, which enter or leave a tree's sample whole, so that out-of-bag scores can calibrate.

    A class that was painted in few of them gets smaller ones, or some trees would never meet it.
    """
    groups = _cells(where, _PATCH_SIDES[0])
    for own in (np.flatnonzero(classes == k) for k in np.unique(classes)):
        for side in (*_PATCH_SIDES[1:], 0.5):
            if len(np.unique(groups[own])) >= _ENOUGH_PATCHES:
                break
            groups[own] = groups.max() + 1 + _cells(where[own], side)
    return _from_zero(groups)


@dataclass(frozen=True, eq=False)
class SpatialSplit:
    """`units` numbers each row's slice or block. A row that no fold could fairly test is in no `test`."""

    kind: Literal["slices", "blocks"]
    units: Ints
    folds: list[Fold]

    @classmethod
    def of(cls, where: Floats, target: Target, count: int, seed: int) -> Self:
        slices = _slices(where, target.values)
        units = _blocks(where, target.values) if slices is None else slices
        whole = folds_for(Target(target.values, target.n_classes, groups=units), count, seed)
        folds = [_buffered(fold, where, target.values) for fold in whole]
        kept = [fold for fold in folds if len(fold.test) and len(np.unique(target.values[fold.train])) > 1]
        tested = {k for fold in kept for k in np.unique(target.values[fold.test]).tolist()}
        return cls("blocks" if slices is None else "slices", units, kept if len(tested) > 1 else [])


def _slices(where: Floats, classes: Ints) -> Ints | None:
    """If the labels lie in planes that are well apart, in 3D on any axis: those, or runs of them."""
    for along in where.T[: 3 if 0 < np.ptp(where[:, 0]) < _FAR else 1]:
        planes, units = np.unique(along, return_inverse=True)
        if len(planes) < _ENOUGH_FOR_A_CLASS or np.median(np.diff(planes)) <= BUFFER:
            continue
        units = units * min(len(planes), _MOST_RUNS) // len(planes)
        if len(where) >= _PIXELS_IN_A_SLICE * len(planes) and _units_per_class(units, classes).min() > 1:
            return units
    return None


def _blocks(where: Floats, classes: Ints) -> Ints:
    """The largest that are enough, in all and for each class."""
    side, units = _SMALLEST_BLOCK, _cells(where, _SMALLEST_BLOCK)
    needed = np.minimum(_units_per_class(units, classes), _ENOUGH_FOR_A_CLASS)
    while side < _FAR / 2:
        larger = _cells(where, side := 2 * side)
        if larger.max() + 1 < _ENOUGH_BLOCKS or (_units_per_class(larger, classes) < needed).any():
            break
        units = larger
    return units


def _buffered(fold: Fold, where: Floats, classes: Ints) -> Fold:
    distances = KDTree(where[fold.test]).query(where[fold.train], distance_upper_bound=BUFFER)[0]
    train = fold.train[np.isinf(distances)]
    totals = np.bincount(classes)
    is_learned = np.bincount(classes[train], minlength=len(totals)) >= _LEAST_LEFT * totals
    return Fold(train, fold.test[is_learned[classes[fold.test]]])


def _units_per_class(units: Ints, classes: Ints) -> Array:
    """In how many units each class is found."""
    return np.array([len(np.unique(units[classes == k])) for k in np.unique(classes)])


def _cells(where: Floats, side: float) -> Ints:
    z, y, x = (_from_zero(column // side) for column in (where - where.min(axis=0)).T)
    return _from_zero(_from_zero(z * (y.max() + 1) + y) * (x.max() + 1) + x)


def _from_zero(values: Array) -> Ints:
    return np.unique(values, return_inverse=True)[1]
