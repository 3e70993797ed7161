"""Finding the training columns in new data."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from weald.core.errors import WealdError
from weald.core.text import counted, listed, nearest, quoted
from weald.tables.grid import Grid
from weald.tables.hints import Hints, as_texts, find_column
from weald.tables.levels import match_levels, match_names
from weald.tables.notes import Note
from weald.tables.schema import Kind, Schema

_MODEL = "The model's table"


def match_columns(
    grid: Grid, schema: Schema, needed: Sequence[str], hints: Hints
) -> tuple[Grid, pl.DataFrame, list[Note]]:
    """The `needed` columns of `grid`, in that order and under those names, and its identifier columns."""
    matches = match_names(grid.names, schema.names)
    places: dict[str, int] = {}
    rivals: dict[str, str] = {}
    for at, found in enumerate(grid.names):
        if (name := matches.get(found)) is not None:
            if name in places and name not in (found, grid.names[places[name]]):
                rivals[name] = found
            if name not in places or name == found:
                places[name] = at
    _check_present(grid, needed, places)
    for name in needed if rivals or grid.repeated else ():
        if name in rivals or (grid.names[places[name]] in grid.repeated and f"{name}_2" not in schema):
            raise WealdError(
                f"{grid.source} has more than one column named {quoted(name)}. Remove or rename one."
            )
    carried = {
        one.name: places[one.name] for one in schema if one.kind is Kind.IDENTIFIER and one.name in places
    }
    for asked in as_texts(hints.id):
        found = find_column(asked, grid.names, grid.source, " (named by --id)")
        carried[matches.get(found, found)] = grid.names.index(found)
    identifiers = pl.DataFrame({name: grid.column(at).replace("", None) for name, at in carried.items()})
    chosen = grid.select([places[name] for name in needed])
    return replace(chosen, names=needed), identifiers, _renaming_notes(chosen.names, needed)


def _check_present(grid: Grid, needed: Sequence[str], places: Mapping[str, int]) -> None:
    if not (absent := [name for name in needed if name not in places]):
        return
    spare = np.setdiff1d(np.arange(len(grid.names)), list(places.values())).tolist()
    if not grid.has_header:
        advice = " It seems to have no header: add one, or name its columns with --names."
    elif meant := nearest(absent[0], [grid.names[at] for at in spare[:1000]]):
        advice = f" If {quoted(meant)} is {quoted(absent[0])}, rename it."
    else:
        advice = f" Its columns are {listed(grid.names, 8)}."
    what = "the column" if len(absent) == 1 else counted(len(absent), "column") + ","
    raise WealdError(f"{grid.source} lacks {what} {listed(absent)}, which the model needs.{advice}")


def _renaming_notes(found: Sequence[str], needed: Sequence[str]) -> list[Note]:
    pairs = [
        f"{quoted(one)} as {quoted(name)}" for one, name in zip(found, needed, strict=True) if one != name
    ]
    if not pairs:
        return []
    message = f"{counted(len(pairs), 'column name')} matched in another spelling, such as {pairs[0]}."
    return [Note("header-spelling", message, count=len(pairs))]


def with_more_missing(schema: Schema, hints: Hints) -> Schema:
    """`schema`, with the values that are declared missing in the new data as well."""
    more = {
        find_column(str(name), schema.names, _MODEL, " (named by --missing)"): as_texts(values)
        for name, values in (hints.missing or {}).items()
    }
    columns = (
        replace(one, missing=one.missing + more[one.name]) if one.name in more else one for one in schema
    )
    return replace(schema, columns=tuple(columns))


def checked_level_map(
    level_map: Mapping[str, Mapping[str, str]], schema: Schema
) -> dict[str, dict[str, str]]:
    """For each column, the training level that each new spelling stands for."""
    checked = {}
    for asked, renames in level_map.items():
        column = schema[find_column(str(asked), schema.names, _MODEL, " (named by --map)")]
        if not column.kind.has_levels:
            raise WealdError(f"--map renames levels, but {quoted(column.name)} was read as a {column.kind}.")
        if not isinstance(renames, Mapping):
            raise WealdError(
                "Give the map for each column, as in {'column': {'new level': 'training level'}}."
            )
        levels = match_levels(map(str, renames.values()), column.levels)
        if unknown := [str(level) for level in renames.values() if str(level) not in levels]:
            raise WealdError(
                f"--map: {quoted(column.name)} had no level {quoted(unknown[0])} in training. "
                f"Its levels were {listed(column.levels, 10)}."
            )
        checked[column.name] = {str(new): levels[str(level)] for new, level in renames.items()}
    return checked
