"""Labelling tiles on the GPU. A tile goes there as it was read, and only its results come back."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from weald.core.arrays import Array
from weald.core.tasks import spans
from weald.decision.calibration import BAND_EDGES, TIE_BREAK, Calibration
from weald.decision.policy import Policy
from weald.imaging.device_filters import PIXEL_TYPES, DeviceFilters
from weald.imaging.filter_bank import Triple
from weald.imaging.labeller import NO_VALUE, LabelledTile, TileLabeller
from weald.imaging.tiling import Box
from weald.trees.gpu.devices import is_on_device, working_cupy
from weald.trees.gpu.forest import DeviceForest
from weald.trees.gpu.launching import Program, struct

LABELLING = Program("labelling.cu")
_BYTES_AT_ONCE = 1 << 29  # of features and votes
_STREAMS = 2  # one tile is copied while another is worked on
_MOST_READERS = 4


class DeviceTile(NamedTuple):
    """Padded pixels as the kernels take them, on the host or the device."""

    pixels: Any
    has_missing: bool

    @classmethod
    def of(cls, pixels: Any) -> "DeviceTile":
        if pixels.dtype.name not in PIXEL_TYPES:  # half and long floats
            pixels = pixels.astype(np.float32 if pixels.dtype.itemsize < 4 else np.float64)
        return cls(pixels, pixels.dtype.kind == "f" and not np.isfinite(pixels).all())


class DeviceLabeller:
    """A `TileLabeller` whose results are CuPy arrays. A call only queues work on the current stream."""

    def __init__(self, labeller: TileLabeller) -> None:
        self._cupy, self._labeller = working_cupy(), labeller
        self._uploaded: list[Any] = []  # the structs hold only addresses
        self._forest = DeviceForest.of(labeller.ensemble.forest)
        self._filters = DeviceFilters(labeller.bank, self._forest.features)
        self._rules = self._calibration(labeller.decision.calibration), self._policy(labeller.decision.policy)
        self._shares = self._upload(labeller.shares, np.float64)
        self._cupy.cuda.get_current_stream().synchronize()  # any stream may use them from now on

    def __call__(self, tile: DeviceTile) -> LabelledTile:
        cupy, n_classes = self._cupy, self._forest.n_outputs
        smoothed = self._filters.smoothed(cupy.ascontiguousarray(cupy.asarray(tile.pixels)), tile.has_missing)
        shape, n_pixels = smoothed.shape, math.prod(smoothed.shape)
        labelled = LabelledTile(
            cupy.empty(shape, np.uint8),
            cupy.empty(shape, bool),
            cupy.empty((n_classes, *shape), np.float32) if self._labeller.with_probabilities else None,
        )
        missing = struct(
            *(smoothed.missing.fields if smoothed.missing else [None] * 5), self._shares, NO_VALUE
        )
        n_bytes = n_pixels * (4 * len(self._forest.features) + 8 * n_classes)
        for pixels in spans(n_pixels, math.ceil(n_bytes / _BYTES_AT_ONCE)):
            votes = self._forest.predict(smoothed.features(pixels), self._labeller.ensemble.rule)
            arguments = pixels.start, votes, *self._rules, missing, struct(*labelled, n_pixels)
            LABELLING.launch("label", len(pixels), arguments)
        return labelled

    def _calibration(self, calibration: Calibration) -> Array:
        smoothing, slope, biases = calibration.sigmoid
        arrays = (self._upload(array, np.float64) for array in (biases, BAND_EDGES, calibration.floors))
        return struct(*arrays, len(biases), len(BAND_EDGES), float(smoothing), float(slope), TIE_BREAK)

    def _policy(self, policy: Policy) -> Array:
        limits = policy.min_probability, policy.min_p_correct, policy.reject_cost
        unset = -math.inf, -math.inf, math.inf
        return struct(
            self._upload(policy.tie_order, np.int64),
            self._upload(policy.is_plain, bool),
            self._upload(policy.losses().T, np.float64),
            self._upload(policy.right.T, bool),
            len(policy.classes),
            len(policy.decisions),
            *(never if limit is None else float(limit) for limit, never in zip(limits, unset, strict=True)),
        )

    def _upload(self, array: Array, dtype: type) -> Any:
        self._uploaded.append(self._cupy.asarray(np.ascontiguousarray(array, dtype)))
        return self._uploaded[-1]


class _Queued(NamedTuple):
    stream: Any
    tile: DeviceTile  # if it was cut from a CuPy array, the stream is still reading it
    labelled: LabelledTile

    def result(self) -> LabelledTile:
        self.stream.synchronize()
        return self.labelled


@dataclass(frozen=True)
class GpuBackend:
    """Threads read the next tiles, and the caller writes the last, while the GPU copies and works."""

    threads: int

    def tile(self, dims: int) -> Triple:
        return (64, 256, 256) if dims == 3 else (4, 1024, 1024)

    def label(
        self, labeller: TileLabeller, read: Callable[[Box], Array], boxes: Sequence[Box]
    ) -> Iterator[LabelledTile]:
        cupy, label = working_cupy(), DeviceLabeller(labeller)
        streams = _streams(cupy, cupy.cuda.Device().id)
        queued: deque[_Queued] = deque()
        try:
            for stream, tile in zip(cycle(streams), self._read_ahead(read, boxes)):
                done = queued.popleft().result() if len(queued) == len(streams) else None
                with stream:
                    queued.append(_Queued(stream, tile, _copied_to_host(label(tile))))
                if done is not None:
                    yield done
            while queued:
                yield queued.popleft().result()
        finally:
            for stream in streams:  # no buffer may be freed while the GPU still uses it
                stream.synchronize()

    def _read_ahead(self, read: Callable[[Box], Array], boxes: Sequence[Box]) -> Iterator[DeviceTile]:
        readers, gpu = min(self.threads, _MOST_READERS), working_cupy().cuda.Device()
        waiting: deque[Future[DeviceTile]] = deque()
        with ThreadPoolExecutor(readers, thread_name_prefix="weald") as pool:
            for box in boxes:
                waiting.append(pool.submit(_read, read, box, gpu))
                if len(waiting) > readers:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()


def _read(read: Callable[[Box], Array], box: Box, gpu: Any) -> DeviceTile:
    with gpu:  # each thread has a current GPU of its own
        tile = DeviceTile.of(read(box))
        if is_on_device(tile.pixels):
            working_cupy().cuda.get_current_stream().synchronize()
    return tile


@cache
def _streams(cupy: Any, gpu: int) -> list[Any]:
    """Made once for each GPU, since CuPy reuses memory only on the stream that first had it."""
    return [cupy.cuda.Stream() for _ in range(_STREAMS)]


def _copied_to_host(labelled: LabelledTile) -> LabelledTile:
    """Queue the copies to the host. They overlap with other work only if its memory is pinned."""
    import cupyx

    def sent(array: Any) -> Any:
        if array is None:
            return None
        return array.get(out=cupyx.empty_pinned(array.shape, array.dtype), blocking=False)

    return LabelledTile(*map(sent, labelled))
