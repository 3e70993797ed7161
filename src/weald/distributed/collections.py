"""Dask arrays and frames, as runs of whole rows."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
from distributed import Future
from scipy import sparse

from weald.core.arrays import Array
from weald.core.errors import WealdError
from weald.core.memory import available_bytes
from weald.distributed.cluster import Cluster
from weald.distributed.payloads import Call

_BYTES_FOR_A_CELL = 32  # as it is, as codes, and in passing


def is_lazy(data: Any) -> bool:
    return bool(dask.is_dask_collection(data))


def gathered(cluster: Cluster, data: Any) -> Any:
    return cluster.client.compute(data).result() if is_lazy(data) else data


@dataclass(frozen=True, eq=False)
class RowBlocks:
    """The partitions of X, not yet computed."""

    cluster: Cluster
    X: Any
    blocks: list[Any]
    sizes: list[int]

    @classmethod
    def of(cls, cluster: Cluster, X: Any) -> Self:
        X, blocks = _in_whole_rows(X)
        rows = cls(cluster, X, blocks, _sizes(cluster, X, blocks))
        if not sum(rows.sizes):
            raise WealdError("X has no rows.")
        return rows

    @property
    def n_columns(self) -> int:
        return len(self.X.columns) if hasattr(self.X, "columns") else int(self.X.shape[1])

    def fits_on_one(self) -> bool:
        """A sparse table's size is not known beforehand, and it is never made dense."""
        needed = sum(self.sizes) * self.n_columns * _BYTES_FOR_A_CELL
        return needed < min(self.cluster.memory, available_bytes()) or sparse.issparse(
            da.utils.meta_from_array(self.X)
        )

    def gathered(self) -> Any:
        if hasattr(self.X, "columns"):
            return gathered(self.cluster, self.X)
        blocks = self.cluster.client.gather(self.cluster.client.compute(self.blocks))
        return sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)

    def beside(self, y: Any) -> list[Any]:
        """The partitions of `y`, cut as those of X are."""
        if not is_lazy(y):
            y = da.from_array(np.asarray(y), chunks=-1)
        elif not isinstance(y, da.Array):
            with warnings.catch_warnings(action="ignore"):  # that text becomes objects, as it should
                y = y.to_dask_array(lengths=_sizes(self.cluster, y, y.to_delayed()))
        elif np.isnan(y.shape[0]):
            with dask.config.set(scheduler=self.cluster.client):
                y = y.copy().compute_chunk_sizes()
        if y.shape != (sum(self.sizes),):
            raise WealdError(f"y has shape {y.shape}, but X has {sum(self.sizes)} rows.")
        return list(y.rechunk((tuple(self.sizes),)).to_delayed())

    def each(self, task: Callable[..., Any], shared: Any, y: list[Any]) -> Iterator[Future]:
        """`task(shared, X, y, number)` for each partition with rows. It is computed anew, and not kept."""
        [sent] = self.cluster.share(shared)
        calls = [
            dask.delayed(Call(task, number), name=f"weald-rows-{task.__name__.strip('_')}")(
                sent, block, y[number]
            )
            for number, block in enumerate(self.blocks)
            if self.sizes[number]
        ]
        futures = self.cluster.client.compute(calls)[::-1]
        while futures:
            yield futures.pop()


def map_rows(cluster: Cluster, task: Callable[[Any, Any], Array], shared: Any, X: Any, empty: Array) -> Any:
    """A Dask array of `task(shared, rows)`. `empty` stands for the result where there are no rows."""
    [sent], (X, blocks) = cluster.share(shared), _in_whole_rows(X)
    sizes = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(blocks)
    call = dask.delayed(Call(_unless_empty, task, empty), name="weald-predict")
    parts = [
        da.from_delayed(call(sent, block).content, (size, *empty.shape[1:]), meta=empty)
        for block, size in zip(blocks, sizes, strict=True)
    ]
    return da.concatenate(parts, allow_unknown_chunksizes=True)


def _unless_empty(shared: Any, rows: Any, task: Callable[[Any, Any], Array], empty: Array) -> Array:
    return task(shared, rows) if rows.shape[0] else empty


def _in_whole_rows(X: Any) -> tuple[Any, list[Any]]:
    if getattr(X, "ndim", None) != 2:
        raise WealdError("X must be a Dask array of two dimensions, or a Dask data frame.")
    if not isinstance(X, da.Array):
        return X, list(X.to_delayed())
    X = X.rechunk({1: -1})
    return X, list(X.to_delayed().ravel())


def _sizes(cluster: Cluster, data: Any, blocks: list[Any]) -> list[int]:
    if isinstance(data, da.Array) and not np.isnan(data.shape[0]):
        return list(data.chunks[0])
    return list(cluster.client.gather(cluster.client.compute([block.shape[0] for block in blocks])))
