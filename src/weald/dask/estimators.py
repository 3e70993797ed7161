"""`weald.dask.fit` and `weald.dask.predict`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from weald.core.arrays import Array
from weald.core.errors import WealdError
from weald.core.options import Whole, keywords_named
from weald.core.tasks import Threads, lending, spans
from weald.distributed.connection import connect
from weald.estimators.parameters import check_parameters, threads_for

Estimator = TypeVar("Estimator")

_METHODS = ("predict", "predict_proba")
_ROWS_IN_TASK = 100_000


@keywords_named(trees="n_estimators", leaf_size="min_samples_leaf")
def fit(
    client: Any, estimator: Estimator, X: Any, y: Any, *, shards: int | None = None, **fit_params: Any
) -> Estimator:
    """Fit `estimator` with the cluster's help, and return it. It then works without Dask.

    Forests are grown on the workers, and a `StepwiseSelector`'s candidates are tried there. The result is
    that of `estimator.fit(X, y)`, to the bit.

    A Dask array or frame is gathered if 32 bytes a cell fit on every worker and here. Otherwise only a forest
    can be fitted: the rows stay on the cluster, dealt into shards, and each tree sees one shard. A warning is
    logged. On shards there are no weights, groups, `oob_score`, `warm_start`, `permutation_importances` or
    `predict_quantiles`, and a parameter that is a share of the rows is a share of one shard.

    Parameters
    ----------
    client : distributed.Client or str
        A client, or a scheduler's address.
    estimator : estimator
        One of weald's, or a pipeline that holds one.
    X, y : array-like
        Whatever `estimator` takes, or Dask arrays or frames.
    shards : int, optional
        Use this many shards, whatever the size of the table.
    **fit_params
        For `estimator.fit`.

    Returns
    -------
    estimator
        The same object, fitted.

    Examples
    --------
    >>> import weald
    >>> from distributed import Client
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> with Client(processes=False, n_workers=1, dashboard_address=None) as client:
    ...     forest = weald.dask.fit(client, weald.ForestClassifier(10, random_state=0), X, y)
    >>> forest.predict(X[[0, 100]]).tolist()
    [0, 2]
    """
    n_threads = _check_estimator(estimator)
    if shards is not None:
        Whole(1)("shards", shards)
    # With no current client, Dask shuffles frames by way of the disk, and X and y would each get a row order.
    with connect(client, n_threads) as cluster, cluster.client.as_current():
        from weald.dask.sharded import fit_on_shards
        from weald.distributed.collections import RowBlocks, gathered, is_lazy

        if is_lazy(X):
            rows = RowBlocks.of(cluster, X)
            if shards is not None or not rows.fits_on_one():
                fit_on_shards(estimator, rows, y, shards, fit_params)
                return estimator
            X = rows.gathered()
        elif shards is not None:
            raise WealdError("shards is for a Dask array or frame. X is in memory already, so drop it.")
        arguments = {name: gathered(cluster, value) for name, value in fit_params.items()}
        with lending(Threads(n_threads, cluster)):
            estimator.fit(X, gathered(cluster, y), **arguments)  # type: ignore[attr-defined]
    return estimator


def predict(client: Any, estimator: Any, X: Any, *, method: str = "predict") -> Any:
    """`estimator.predict(X)`, or its "predict_proba", with the estimator sent once to each worker.

    Parameters
    ----------
    client : distributed.Client or str
        A client, or a scheduler's address. A Dask array or frame needs a client.
    estimator : estimator
        A fitted estimator of weald's, or a pipeline that holds one.
    X : array-like
        Whatever `estimator` takes, or a Dask array or frame.
    method : {"predict", "predict_proba"}, default "predict"
        The estimator's method to call.

    Returns
    -------
    array
        For a Dask array or frame, a Dask array, to be computed on `client`. Otherwise NumPy's.

    Examples
    --------
    >>> import weald
    >>> from distributed import Client
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = weald.ForestClassifier(10, random_state=0).fit(X, y)
    >>> with Client(processes=False, n_workers=1, dashboard_address=None) as client:
    ...     weald.dask.predict(client, forest, X[[0, 100]]).tolist()
    [0, 2]
    """
    n_threads = _check_estimator(estimator)
    check_is_fitted(estimator)
    if method not in _METHODS:
        raise WealdError(f"method must be 'predict', or for a classifier 'predict_proba', not {method!r}.")
    if not hasattr(estimator, method):
        raise WealdError(f"A {type(estimator).__name__} has no {method}.")
    task = partial(_answers, method)
    with connect(client, n_threads) as cluster, cluster.client.as_current():
        from weald.distributed.collections import is_lazy, map_rows

        if not is_lazy(X):
            return np.concatenate(list(cluster.map(task, estimator, _blocks(X, cluster.workers))))
        if isinstance(client, str):
            raise WealdError(
                "The result for a Dask collection is computed later, so give a Client, not an address."
            )
        return map_rows(cluster, task, estimator, X, _no_answers(method, estimator))


def _check_estimator(estimator: Any) -> int:
    """The number of threads that it would use here."""
    parameters = (
        estimator.get_params() if hasattr(estimator, "fit") and not isinstance(estimator, type) else {}
    )
    parts = (estimator, *parameters.values())
    if not any(kind.__module__.startswith("weald.") for part in parts for kind in type(part).__mro__):
        raise WealdError(
            f"weald.dask is for weald's estimators, and this {type(estimator).__name__} holds none."
        )
    check_parameters({"n_jobs": parameters.get("n_jobs")}, is_classifier(estimator))
    return threads_for(parameters.get("n_jobs")).workers


def _blocks(X: Any, workers: int) -> Iterator[Any]:
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    X = X.tocsr() if hasattr(X, "tocsr") else X
    if not n_rows:
        yield X  # for the estimator to refuse
    for part in spans(n_rows, max(workers, n_rows // _ROWS_IN_TASK)):
        yield getattr(X, "iloc", X)[part.start : part.stop]


def _answers(method: str, estimator: Any, X: Any) -> Array:
    return np.asarray(getattr(estimator, method)(X))


def _no_answers(method: str, estimator: Any) -> Array:
    if method == "predict_proba":
        return np.empty((0, len(estimator.classes_)))
    return np.empty(0, estimator.classes_.dtype if is_classifier(estimator) else np.float64)
