"""The features of a padded tile.

All arithmetic is float32 and in a fixed order, with no function but the square root. So a pixel's features
are the same to the bit whichever tile it falls in, and on any device.
`trees/gpu/cuda/filters.h` repeats it: change both.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from weald.core.arrays import Array, Bools
from weald.core.kernels import helper, kernel
from weald.core.simd import WIDTH, load_square, store
from weald.core.spans import after, flat
from weald.imaging.filter_bank import LARGEST_VALUE, FilterBank, Triple

# 2 cos(2/3 arccos s) for s from 0 to 1, highest power first. It solves the cubic for the eigenvalues.
ROOT_POLYNOMIAL = tuple(
    np.float32(term)
    for term in (
        0.00230109,
        -0.01234110,
        0.03232130,
        -0.06062830,
        0.10573926,
        -0.22208673,
        1.15469447,
        1.00000004,
    )
)
_ZERO, _QUARTER, _HALF, _ONE, _THIRD, _SIXTH = map(np.float32, (0, 1 / 4, 1 / 2, 1, 1 / 3, 1 / 6))
_TINY = np.float32(1e-30)
_LEAST_SUPPORT = np.float32(1e-3)
_RUN = WIDTH**2  # values that are smoothed side by side


@dataclass(frozen=True, eq=False)
class Smoothed:
    """A tile at each scale in use, with the bank's margin. Features are made from it a few rows at a time."""

    bank: FilterBank
    shape: Triple
    volumes: dict[tuple[int, float], Array]
    missing: Bools | None  # the pixels that are NaN or infinite in some channel

    @classmethod
    def of(cls, bank: FilterBank, tile: Array) -> Self:
        """`tile` is (channels, z, y, x) of any type, padded by the bank's halo."""
        z, y, x = (size - 2 * halo for size, halo in zip(tile.shape[1:], bank.halo, strict=True))
        missing, volumes = _missing(tile), {}
        for channel in sorted({channel for channel, _ in bank.slots}):
            values = _standardised(tile[channel], bank.centres[channel], bank.gains[channel], missing)
            for scale in (scale for own, scale in bank.slots if own == channel):
                volumes[channel, scale] = _smoothed_around(missing, values, bank, scale)
        return cls(bank, (z, y, x), volumes, None if missing is None else _trimmed(missing, bank.halo))

    def features(self, rows: range) -> Array:
        """(features, pixels) for these rows, which are numbered through all the tile's slices."""
        bank, (_, height, width) = self.bank, self.shape
        found = np.empty((len(bank.features) + 2, len(rows) * width), np.float32)
        for (channel, scale), slots in bank.slots.items():
            sigmas = bank.sigmas(scale).astype(np.float32)
            _measure(self.volumes[channel, scale], sigmas, bank.dims == 3, slots, rows.start, height, found)
        return found[:-2]


def _missing(tile: Array) -> Bools | None:
    if tile.dtype.kind != "f" or (finite := np.isfinite(tile)).all():
        return None
    return np.asarray(~finite.all(axis=0))


def _standardised(values: Array, centre: float, gain: float, missing: Bools | None) -> Array:
    standard = np.empty(values.shape, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for plane, out in zip(values, standard, strict=True):
            np.clip(np.subtract(plane, centre, dtype=np.float64) * gain, -LARGEST_VALUE, LARGEST_VALUE, out)
    if missing is not None:
        standard[missing] = 0
    return standard


def _trimmed(values: Array, by: Any) -> Array:
    return values[tuple(slice(cut, size - cut) for cut, size in zip(by, values.shape, strict=True))]


def _smoothed_around(missing: Bools | None, values: Array, bank: FilterBank, scale: float) -> Array:
    """The weighted mean of the pixels that have values. Far from missing ones, it is divided by 1."""
    smooth = _smoothed(values, bank, scale)
    if missing is None:
        return smooth
    return np.asarray(smooth / np.maximum(1 - _smoothed(missing, bank, scale), _LEAST_SUPPORT))


def _smoothed(values: Array, bank: FilterBank, scale: float) -> Array:
    halves = bank.weights(scale)
    radii = np.array([len(half) - 1 for half in halves])
    values = np.ascontiguousarray(_trimmed(values, np.array(bank.halo) - bank.margin - radii), np.float32)
    for axis in np.flatnonzero(radii).tolist():
        shape = list(values.shape)
        shape[axis] -= 2 * radii[axis]
        source, values = values, np.empty(shape, np.float32)
        _convolve(source, halves[axis], math.prod(shape[:axis]), math.prod(shape[axis + 1 :]), values)
    return values


@kernel
def _convolve(source: Array, half: Array, n_lines: int, stride: int, result: Array) -> None:
    """Along the axis whose neighbours are `stride` apart, and only where the whole filter fits."""
    length, radius = result.size // n_lines, (len(half) - 1) * stride
    values, weights = flat(source), flat(half)
    for line in range(n_lines):
        first, sums = line * (length + 2 * radius) + radius, after(flat(result), line * length)
        if length < _RUN:
            for i in range(length):
                total = values[first + i] * weights[0]
                for tap in range(1, len(weights)):
                    total += (values[first + i - tap * stride] + values[first + i + tap * stride]) * weights[
                        tap
                    ]
                sums[i] = total
            continue
        for start in range(0, length, _RUN):
            at = first + min(start, length - _RUN)  # the last run overlaps the one before
            totals = load_square(values, at) * weights[0]
            for tap in range(1, len(weights)):
                pair = load_square(values, at - tap * stride) + load_square(values, at + tap * stride)
                totals += pair * weights[tap]
            store(sums, at - first, totals)


class _Axis(NamedTuple):
    stride: int
    sigma: np.float32


@kernel
def _measure(
    smooth: Array, sigmas: Array, is_3d: bool, slots: Array, first_row: int, height: int, found: Array
) -> None:
    """Fill the rows `slots` of `found`. Its last two are spare, for eigenvalues that nobody wants."""
    values, width, n_pixels = flat(smooth), smooth.shape[2] - 2, found.shape[1]
    z = _Axis(is_3d * smooth.shape[1] * smooth.shape[2], sigmas[0])
    y, x = _Axis(smooth.shape[2], sigmas[1]), _Axis(1, sigmas[2])
    for row in range(first_row, first_row + n_pixels // width):
        at = (row // height * smooth.shape[1] + row % height) * y.stride + z.stride + y.stride + 1
        line = after(flat(found), (row - first_row) * width)
        if slots[0] >= 0:
            out = after(line, slots[0] * n_pixels)
            for i in range(width):
                out[i] = values[at + i]
        if slots[1] >= 0:
            out = after(line, slots[1] * n_pixels)
            for i in range(width):
                out[i] = _gradient(values, at + i, z, y, x)
        if slots[2] >= 0:
            out = after(line, slots[2] * n_pixels)
            for i in range(width):
                out[i] = _bend(values, at + i, z) + _bend(values, at + i, y) + _bend(values, at + i, x)
        if max(slots[3], slots[4], slots[5]) >= 0:
            high = after(line, (slots[3] if slots[3] >= 0 else len(found) - 1) * n_pixels)
            low = after(line, (slots[4] if slots[4] >= 0 else len(found) - 2) * n_pixels)
            if is_3d:
                spare = len(found) - 1 - (slots[3] < 0)
                middle = after(line, (slots[5] if slots[5] >= 0 else spare) * n_pixels)
                for i in range(width):
                    high[i], middle[i], low[i] = _eigenvalues_3d(values, at + i, z, y, x)
            else:
                for i in range(width):
                    high[i], low[i] = _eigenvalues_2d(values, at + i, y, x)


@helper
def _slope(values: Array, at: int, axis: _Axis) -> Any:
    return (values[at + axis.stride] - values[at - axis.stride]) * (_HALF * axis.sigma)


@helper
def _bend(values: Array, at: int, axis: _Axis) -> Any:
    change = (values[at + axis.stride] - values[at]) + (values[at - axis.stride] - values[at])
    return change * (axis.sigma * axis.sigma)


@helper
def _twist(values: Array, at: int, a: _Axis, b: _Axis) -> Any:
    ahead = values[at + a.stride + b.stride] - values[at + a.stride - b.stride]
    behind = values[at - a.stride + b.stride] - values[at - a.stride - b.stride]
    return (ahead - behind) * (_QUARTER * a.sigma * b.sigma)


@helper
def _gradient(values: Array, at: int, z: _Axis, y: _Axis, x: _Axis) -> Any:
    dz, dy, dx = _slope(values, at, z), _slope(values, at, y), _slope(values, at, x)
    return np.sqrt(dz * dz + dy * dy + dx * dx)


@helper
def _eigenvalues_2d(values: Array, at: int, y: _Axis, x: _Axis) -> tuple[Any, Any]:
    yy, xx, yx = _bend(values, at, y), _bend(values, at, x), _twist(values, at, y, x)
    mean, half_difference = (yy + xx) * _HALF, (yy - xx) * _HALF
    radius = np.sqrt(half_difference * half_difference + yx * yx)
    return mean + radius, mean - radius


@helper
def _eigenvalues_3d(values: Array, at: int, z: _Axis, y: _Axis, x: _Axis) -> tuple[Any, Any, Any]:
    """The trigonometric solution (Smith, 1961), on the matrix less its mean and scaled to unit spread."""
    zz, yy, xx = _bend(values, at, z), _bend(values, at, y), _bend(values, at, x)
    zy, zx, yx = _twist(values, at, z, y), _twist(values, at, z, x), _twist(values, at, y, x)
    mean = (zz + yy + xx) * _THIRD
    zz, yy, xx = zz - mean, yy - mean, xx - mean
    spread = np.sqrt((zz * zz + yy * yy + xx * xx) * _SIXTH + (zy * zy + zx * zx + yx * yx) * _THIRD + _TINY)
    unit = _ONE / spread
    zz, yy, xx, zy, zx, yx = zz * unit, yy * unit, xx * unit, zy * unit, zx * unit, yx * unit
    skew = (zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx)) * _QUARTER
    above, below = spread * _root(_HALF + skew), spread * _root(_HALF - skew)
    return mean + above, mean + (below - above), mean - below


@helper
def _root(square: Any) -> Any:
    s = np.sqrt(square if square > _ZERO else _ZERO)
    a, b, c, d, e, f, g, h = ROOT_POLYNOMIAL
    return ((((((a * s + b) * s + c) * s + d) * s + e) * s + f) * s + g) * s + h
