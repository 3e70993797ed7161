"""Typed tables: what each column is, how cells become values, and the gate for new data.

Importing this package does not import Polars; its modules that work on raw cells do.
"""

from weald.core.notes import Note
from weald.tables.leaks import target_warnings
from weald.tables.levels import match_levels
from weald.tables.schema import Column, Kind, Schema
from weald.tables.table import Table

__all__ = ["Column", "Kind", "Note", "Schema", "Table", "match_levels", "target_warnings"]
