"""Finding a row's nearest donors, on the features that the row has.

Matrix products would be no faster, as each row has features of its own, and their sums would depend on how
many rows came at once.
"""

from typing import NamedTuple

import numpy as np

from weald.core.arrays import Array, Bools, Ints
from weald.core.kernels import helper, kernel
from weald.core.spans import after, flat

_TILE = 1024  # donors whose distances stay in the cache


class DonorSpace(NamedTuple):
    """Donors as points. Two random rows differ in a feature by twice its weight, on average."""

    points: Array  # float32 (features, donors): standard scores or level numbers, and NaN for a missing value
    weights: Array  # float32
    mismatches: Array  # float32: for a category, what two different levels cost; 0 for a number
    has_missing: Bools
    routed: Bools  # a missing value in these is a value like any other


def nearest(space: DonorSpace, points: Array, unknown: Bools, count: int) -> tuple[Ints, Array]:
    """(rows, count): the donors and their squared distances, nearest first and the earlier of equals.

    A donor that has none of a row's unknown values is passed over, so a row is never its own donor. Places
    that no donor fills are infinitely far.
    """
    donors = np.zeros((len(points), count), np.int64)
    distances = np.full((len(points), count), np.inf, np.float32)
    rows = np.ascontiguousarray(points, np.float32), np.ascontiguousarray(unknown)
    _search(space, *rows, np.empty(_TILE, np.float32), donors, distances)
    return donors, distances


@kernel
def _search(
    space: DonorSpace, points: Array, unknown: Array, tile: Array, donors: Array, best: Array
) -> None:
    (n_features, n_donors), (n_rows, count) = space.points.shape, donors.shape
    known, sums = flat(space), flat(tile)
    for row in range(n_rows):
        point, unknown_here = after(flat(points), row * n_features), after(flat(unknown), row * n_features)
        found, distances = after(flat(donors), row * count), after(flat(best), row * count)
        for first in range(0, n_donors, _TILE):
            size = min(_TILE, n_donors - first)
            for i in range(size):
                sums[i] = 0
            for feature in range(n_features):
                values = after(known.points, feature * n_donors + first)
                _add_feature(known, feature, point[feature], unknown_here[feature], values, sums, size)
            worst = distances[count - 1]
            for i in range(size):
                if sums[i] < worst and _has_something_to_give(known, first + i, n_donors, unknown_here):
                    _insert(first + i, sums[i], found, distances, count)
                    worst = distances[count - 1]


@helper
def _add_feature(
    space: DonorSpace, feature: int, own: float, is_unknown: bool, values: Array, sums: Array, size: int
) -> None:
    weight, mismatch, zero = space.weights[feature], space.mismatches[feature], np.float32(0)
    usual = weight + weight
    if is_unknown:
        if space.has_missing[feature] and not space.routed[feature]:  # better a donor that has the value
            for i in range(size):
                sums[i] += usual if values[i] != values[i] else zero
    elif own != own:
        for i in range(size):
            sums[i] += usual if values[i] == values[i] else zero
    elif mismatch > 0:
        for i in range(size):
            sums[i] += mismatch if values[i] != own else zero
    else:
        from_missing = weight * own * own + weight
        for i in range(size):
            step = values[i] - own
            sums[i] += weight * step * step if step == step else from_missing


@helper
def _has_something_to_give(space: DonorSpace, donor: int, n_donors: int, unknown: Array) -> bool:
    is_asked = False
    for feature in range(len(space.weights)):
        if unknown[feature]:
            value = space.points[feature * n_donors + donor]
            if value == value or space.routed[feature]:
                return True
            is_asked = True
    return not is_asked


@helper
def _insert(donor: int, distance: float, found: Array, distances: Array, count: int) -> None:
    at = count - 1
    while at and distances[at - 1] > distance:
        found[at], distances[at] = found[at - 1], distances[at - 1]
        at -= 1
    found[at], distances[at] = donor, distance
