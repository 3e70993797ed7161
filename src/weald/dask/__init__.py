"""The estimators on a Dask cluster. This needs the extra `dask`.

forest = weald.dask.fit(client, weald.ForestClassifier(500), X, y)
weald.dask.predict(client, forest, X_new)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from weald.dask.estimators import fit, predict

__all__ = ["fit", "predict"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'weald.dask' has no attribute '{name}'")
    return getattr(import_module("weald.dask.estimators"), name)


def __dir__() -> list[str]:
    return list(__all__)
