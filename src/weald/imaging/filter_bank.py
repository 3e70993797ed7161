"""What is measured at each pixel, as plain data. `filters.py` does the measuring.

Axes are always (z, y, x). A flat image has one slice.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from weald.core.arrays import Array

Triple = tuple[int, int, int]

# The Hessian's eigenvalues are in falling order. A flat image has no middle one.
KINDS = ("intensity", "gradient", "laplacian", "hessian_high", "hessian_low", "hessian_middle")
USUAL_SCALES = {2: (1.0, 2.0, 4.0, 8.0, 16.0), 3: (1.0, 2.0, 4.0, 8.0)}  # a wide halo costs more in 3D
LARGEST_VALUE = 1e6  # after standardising, so that no square overflows
_REACH = 3.0  # of a Gaussian, in standard deviations


class PixelFeature(NamedTuple):
    """`scale` is the standard deviation of the smoothing. At 0 there is only the pixel's own intensity."""

    kind: str
    scale: float
    channel: int


def all_features(scales: Sequence[float], channels: int, dims: int) -> tuple[PixelFeature, ...]:
    measures = [("intensity", 0.0), *((kind, scale) for scale in scales for kind in KINDS[: 3 + dims])]
    return tuple(
        PixelFeature(kind, scale, channel) for channel in range(channels) for kind, scale in measures
    )


@dataclass(frozen=True)
class FilterBank:
    """With 2 `dims`, each slice is filtered alone.

    `steps` is the distance between neighbours on each axis, in the unit of the scales. A channel's values
    are standardised as `(value - centre) * gain`.
    """

    features: tuple[PixelFeature, ...]
    dims: int
    steps: tuple[float, float, float]
    centres: tuple[float, ...]
    gains: tuple[float, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(
            f"{kind} at scale {scale:g}" + (f" in channel {channel + 1}" if len(self.centres) > 1 else "")
            for kind, scale, channel in self.features
        )

    @cached_property
    def slots(self) -> dict[tuple[int, float], Array]:
        """For each channel and scale in use: the place in `features` of each of KINDS, or -1."""
        slots: dict[tuple[int, float], Array] = {}
        for place, (kind, scale, channel) in enumerate(self.features):
            slots.setdefault((channel, scale), np.full(len(KINDS), -1, np.int64))[KINDS.index(kind)] = place
        return slots

    @property
    def margin(self) -> Triple:
        """The neighbours that a difference reaches."""
        return int(self.dims == 3), 1, 1

    @cached_property
    def halo(self) -> Triple:
        """How far the features of a pixel reach, and so how much a tile is padded."""
        widest = self.weights(max(feature.scale for feature in self.features))
        z, y, x = (len(half) - 1 + margin for half, margin in zip(widest, self.margin, strict=True))
        return z, y, x

    def sigmas(self, scale: float) -> Array:
        """`scale` in the pixels of each axis. It also turns a difference into a derivative free of units."""
        return np.asarray(scale / np.array(self.steps) * self.margin)

    def weights(self, scale: float) -> list[Array]:
        """For each axis, half of a Gaussian as float32: the centre's weight, then those outwards."""
        halves = []
        for sigma in self.sigmas(scale):
            half = np.exp(-0.5 * (np.arange(int(_REACH * sigma + 0.5) + 1) / (sigma or 1)) ** 2)
            halves.append((half / (2 * half.sum() - 1)).astype(np.float32))
        return halves
