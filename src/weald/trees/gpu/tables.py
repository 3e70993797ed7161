"""Tables through a forest on the GPU, a batch of rows at a time.

`values` is a NumPy array, a SciPy CSR array or a CuPy array of (rows, features). A CuPy array gets a
CuPy array back.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from weald.core.errors import WealdError
from weald.core.matrix import InfiniteValueError
from weald.core.tasks import spans
from weald.trees.ensemble import TreeEnsemble
from weald.trees.forest import Forest
from weald.trees.gpu.devices import is_on_device, to_host, working_cupy
from weald.trees.gpu.forest import DeviceForest

_CELLS_IN_BATCH = 1 << 25


def predict(ensemble: TreeEnsemble, values: Any) -> Any:
    """As `trees.prediction.predict`: to the bit, but for the rounding of a link."""
    forest, answer = ensemble.forest, partial(DeviceForest.predict, rule=ensemble.rule)
    return _in_batches(answer, forest, values, forest.n_outputs, np.float64)


def apply(forest: Forest, values: Any) -> Any:
    """As `trees.prediction.apply`."""
    return _in_batches(DeviceForest.apply, forest, values, forest.n_trees, np.int64)


def _in_batches(
    answer: Callable[[DeviceForest, Any], Any], forest: Forest, values: Any, width: int, dtype: type
) -> Any:
    cupy, (n_rows, n_features), stays = working_cupy(), values.shape, is_on_device(values)
    if n_features != forest.n_features:
        raise WealdError(f"X has {n_features} columns, but the forest has {forest.n_features}.")
    is_dense = stays or isinstance(values, np.ndarray)
    trees, result = DeviceForest.of(forest), (cupy if stays else np).empty((n_rows, width), dtype)
    row_cells = width + (n_features if is_dense else len(trees.features))
    for rows in spans(n_rows, 1 + n_rows * row_cells // _CELLS_IN_BATCH):
        batch = values[rows.start : rows.stop]
        part = answer(trees, (_dense_cells if is_dense else _sparse_cells)(cupy, batch, trees))
        result[rows.start : rows.stop] = part if stays else part.get()
    cupy.cuda.get_current_stream().synchronize()  # the forest may be freed once we return
    return result


def _dense_cells(cupy: Any, batch: Any, trees: DeviceForest) -> Any:
    """All the columns travel, since the GPU checks, picks and turns them far faster than the host."""
    cells = cupy.asarray(batch)
    if cells.dtype != np.float32:
        cells = cells.astype(np.float64, copy=False)
    if cupy.isinf(cells).any():
        raise InfiniteValueError(int(np.nonzero(np.isinf(to_host(cells)))[1][0]))
    return cupy.ascontiguousarray(cells.T.take(cupy.asarray(trees.features), axis=0))


def _sparse_cells(cupy: Any, batch: Any, trees: DeviceForest) -> Any:
    if len(infinite := batch.indices[np.isinf(batch.data)]):
        raise InfiniteValueError(int(infinite[0]))
    return cupy.asarray(batch[:, trees.features].T.toarray(order="C"))
