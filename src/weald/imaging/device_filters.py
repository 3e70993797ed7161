"""The features of a padded tile on the GPU: the same bits as `filters.py` gives. Work is only queued."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from weald.core.arrays import Ints
from weald.imaging.filter_bank import LARGEST_VALUE, FilterBank
from weald.trees.gpu.devices import working_cupy
from weald.trees.gpu.launching import Program, struct

FILTERS = Program("filters.cu")
_INTEGERS = {"int8": "char", "int16": "short", "int32": "int", "int64": "long long"}
PIXEL_TYPES = (
    {"bool": "bool", "float32": "float", "float64": "double"}
    | {name: f"signed {in_c}" for name, in_c in _INTEGERS.items()}
    | {f"u{name}": f"unsigned {in_c}" for name, in_c in _INTEGERS.items()}
)


def standardising(dtype: Any) -> Program:
    return Program("standardising.cu", (f"PIXEL={PIXEL_TYPES[np.dtype(dtype).name]}",))


class Window(NamedTuple):
    """A float32 `volume` of (z, y, x), less `cut` pixels at both ends of each axis."""

    volume: Any
    cut: Ints

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple((np.array(self.volume.shape) - 2 * self.cut).tolist())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def strides(self) -> tuple[int, int, int]:
        _, height, width = self.volume.shape
        return height * width, width, 1

    @property
    def fields(self) -> tuple[int, ...]:
        """Those of the struct of this name."""
        corner = self.volume.data.ptr + self.volume.dtype.itemsize * int(self.cut @ self.strides)
        return corner, *self.strides[:2], *self.shape[1:]

    def trimmed(self, by: Any) -> Self:
        return self._replace(cut=self.cut + by)


@dataclass(frozen=True, eq=False)
class DeviceSmoothed:
    """A tile at each scale in use. Each window leaves out the halo, and has the bank's margin around it."""

    bank: FilterBank
    windows: dict[tuple[int, float], Window]
    missing: Window | None  # 1 at the pixels that are NaN or infinite in some channel

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self.windows.values())).shape

    def features(self, pixels: range) -> Any:
        """(features, pixels), where pixels are numbered through the whole tile."""
        found = working_cupy().empty((len(self.bank.features), len(pixels)), np.float32)
        for (channel, scale), slots in self.bank.slots.items():
            wanted = struct(self.bank.dims, *self.bank.sigmas(scale).tolist(), *slots.tolist())
            smooth = struct(*self.windows[channel, scale].fields)
            FILTERS.launch("measure", len(pixels), (pixels.start, smooth, wanted, found))
        return found


class DeviceFilters:
    """Measures only the `features` of `bank`, by number, in tiles that have the whole bank's halo."""

    def __init__(self, bank: FilterBank, features: Ints) -> None:
        self._cupy, self._halo = working_cupy(), np.array(bank.halo)
        self._bank = replace(bank, features=tuple(bank.features[feature] for feature in features))
        self._halves = {
            scale: [self._cupy.asarray(half) for half in bank.weights(scale)] for _, scale in self._bank.slots
        }

    def smoothed(self, tile: Any, has_missing: bool) -> DeviceSmoothed:
        """`tile` is (channels, z, y, x) on the device: C-contiguous, and of one of PIXEL_TYPES."""
        bank, program, n_pixels = self._bank, standardising(tile.dtype), math.prod(tile.shape[1:])
        missing, values, windows = None, {}, {}
        if has_missing:
            missing = self._empty(tile.shape[1:])
            program.launch("find_missing", n_pixels, (tile, len(tile), missing))
        for channel, scale in bank.slots:
            if channel not in values:
                values[channel] = self._empty(tile.shape[1:])
                scaling = float(bank.centres[channel]), float(bank.gains[channel]), LARGEST_VALUE
                program.launch("standardise", n_pixels, (tile[channel], missing, *scaling, values[channel]))
            windows[channel, scale] = self._smoothed_around(missing, values[channel], scale).trimmed(
                bank.margin
            )
        return DeviceSmoothed(bank, windows, None if missing is None else Window(missing, self._halo))

    def _smoothed_around(self, missing: Any, values: Any, scale: float) -> Window:
        smooth = self._smoothed(values, scale)
        if missing is None:
            return smooth
        lost, result = self._smoothed(missing, scale), self._empty(smooth.shape)
        FILTERS.launch("reweigh", smooth.size, (struct(*smooth.fields), struct(*lost.fields), result))
        return Window(result, np.zeros(3, int))

    def _smoothed(self, values: Any, scale: float) -> Window:
        halves = self._halves[scale]
        radii = np.array([len(half) - 1 for half in halves])
        window = Window(values, self._halo - self._bank.margin - radii)
        for axis in np.flatnonzero(radii).tolist():
            centres = window.trimmed(radii * (np.arange(3) == axis))
            result, taps = self._empty(centres.shape), (centres.strides[axis], halves[axis], int(radii[axis]))
            FILTERS.launch("convolve", centres.size, (struct(*centres.fields), *taps, result))
            window = Window(result, np.zeros(3, int))
        return window

    def _empty(self, shape: tuple[int, ...]) -> Any:
        return self._cupy.empty(shape, np.float32)
