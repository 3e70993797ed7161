"""Where tiles are labelled. Each backend gives the same results, in order, and holds few tiles at a time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

from weald.core.arrays import Array
from weald.imaging.device import GpuBackend
from weald.imaging.filter_bank import Triple
from weald.imaging.labeller import LabelledTile, TileLabeller
from weald.imaging.tiling import Box, usual_tile
from weald.pipeline.options import DeviceOptions
from weald.trees.gpu.devices import checked_device, uses_cuda

Reader = Callable[[Box], Array]  # gives the padded tile, on any thread


class Backend(Protocol):
    def tile(self, dims: int) -> Triple:
        """The shape that suits it, without the halo."""

    def label(self, labeller: TileLabeller, read: Reader, boxes: Sequence[Box]) -> Iterator[LabelledTile]: ...


@dataclass(frozen=True)
class ThreadBackend:
    workers: int

    def tile(self, dims: int) -> Triple:
        return usual_tile(dims)

    def label(self, labeller: TileLabeller, read: Reader, boxes: Sequence[Box]) -> Iterator[LabelledTile]:
        """Not `Threads.map`, whose results would pile up behind a slow disk."""
        pool = ThreadPoolExecutor(self.workers, thread_name_prefix="weald")
        futures = (pool.submit(lambda box: labeller(read(box)), box) for box in boxes)
        try:
            waiting = deque(islice(futures, 2 * self.workers))
            while waiting:
                if wait([waiting[0]], timeout=0.1).done:  # in slices, so that Ctrl-C is heard
                    waiting.extend(islice(futures, 1))
                    yield waiting.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


@dataclass(frozen=True)
class DaskBackend:
    """Tiles are read and written here, so the workers need no access to the files."""

    cluster: Any

    def tile(self, dims: int) -> Triple:
        return (128, 128, 128) if dims == 3 else (1, 1024, 1024)

    def label(self, labeller: TileLabeller, read: Reader, boxes: Sequence[Box]) -> Iterator[LabelledTile]:
        yield from self.cluster.map(_label, labeller, map(read, boxes))


def _label(labeller: TileLabeller, tile: Array) -> LabelledTile:
    return labeller(tile)


@contextmanager
def backend_for(options: DeviceOptions) -> Iterator[Backend]:
    workers, dask = options.thread_pool().workers, options.dask
    if uses_cuda(checked_device(options.device, dask)):
        yield GpuBackend(workers)
        return
    if dask is None:
        yield ThreadBackend(workers)
        return
    from weald.distributed.connection import connect

    with connect(dask, workers) as cluster:
        yield DaskBackend(cluster)
