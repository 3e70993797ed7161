"""Cutting a volume into boxes, and padding a box so that its features are those of the whole."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from weald.core.errors import WealdError
from weald.core.spelling import Opt
from weald.imaging.filter_bank import Triple

Box: TypeAlias = tuple[slice, ...]  # on z, y and x

MOST_TILES = 2_000_000


def usual_tile(dims: int) -> Triple:
    """Large beside the usual halo, yet done within a second or two."""
    return (96, 96, 96) if dims == 3 else (1, 256, 256)


def evened(shape: Triple, most: Triple) -> Triple:
    """The smallest tile that needs no more cuts than `most` would, so that the last one is no sliver."""
    z, y, x = (math.ceil(size / math.ceil(size / side)) for size, side in zip(shape, most, strict=True))
    return z, y, x


def boxes_of(shape: Triple, tile: Triple) -> list[Box]:
    count = math.prod(math.ceil(size / side) for size, side in zip(shape, tile, strict=True))
    if count > MOST_TILES:
        raise WealdError(
            f"That would be {count:,} tiles, and the limit is {MOST_TILES:,}. Raise {Opt('tile', ...)}."
        )
    cuts = (
        [slice(start, min(start + side, size)) for start in range(0, size, side)]
        for size, side in zip(shape, tile, strict=True)
    )
    return list(product(*cuts))


def padded(read: Callable[[Box], Any], box: Box, halo: Sequence[int], shape: Sequence[int]) -> Any:
    """(channels, z, y, x): the box and its halo. Beyond its edges, the volume is mirrored."""
    wanted = [
        _mirrored(np.arange(part.start - width, part.stop + width), size)
        for part, width, size in zip(box, halo, shape, strict=True)
    ]
    tile = read(tuple(slice(int(places.min()), int(places.max()) + 1) for places in wanted))
    for axis, places in enumerate(wanted, 1):
        if len(places) != tile.shape[axis]:
            tile = tile.take(places - places.min(), axis)
    return tile


def _mirrored(places: Any, size: int) -> Any:
    folded = places % (2 * size)
    return np.minimum(folded, 2 * size - 1 - folded)
