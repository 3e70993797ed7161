"""Typed tables: what each column is, how cells become values, and the validator for new data.

Importing this package imports neither NumPy nor Polars, which the command's help must not wait for.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from weald.core.notes import Note
from weald.tables.levels import match_levels
from weald.tables.schema import Column, Kind, Schema

if TYPE_CHECKING:
    from weald.tables.leaks import target_warnings
    from weald.tables.table import Table

__all__ = ["Column", "Kind", "Note", "Schema", "Table", "match_levels", "target_warnings"]

_HOMES = {"Table": "table", "target_warnings": "leaks"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
