"""The reading flags, which every command that reads a table shares."""

import csv
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from weald.core.errors import WealdError
from weald.core.text import quoted
from weald.files import ReadOptions

_FILE, _COLUMNS = "Reading the file", "Reading the columns"


def _option(kind: Any, panel: str, flag: str, metavar: str | None, text: str) -> Any:
    return Annotated[
        kind, typer.Option(flag, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)
    ]


_Repeated = list[Any] | None
_FLAGS = {
    "sheet": _option(str | None, _FILE, "--sheet", "NAME", "A workbook's sheet, by name or number."),
    "separator": _option(str | None, _FILE, "--separator", "SIGN", "One sign, or tab, or space."),
    "encoding": _option(str | None, _FILE, "--encoding", "NAME", "Such as utf-8, cp1252 or shift_jis."),
    "header": _option(bool | None, _FILE, "--header/--no-header", None, "Whether a row names the columns."),
    "skip": _option(int | None, _FILE, "--skip", "LINES", "How many lines lie above the table."),
    "names": _option(str | None, _FILE, "--names", "A,B,C", "The names of all the columns."),
    "transpose": _option(bool | None, _FILE, "--transpose", None, "Each column is a sample."),
    "labels": _option(str | None, _FILE, "--labels", "FILE", "Labels to join by id, or one for each row."),
    "decimal": _option(str | None, _FILE, "--decimal", "MARK", "The decimal mark: '.' or ','."),
    "dates": _option(str | None, _FILE, "--dates", "dmy|mdy", "Whether the day or the month is first."),
    "kind": _option(
        _Repeated, _COLUMNS, "--kind", "COLUMN KIND", "number, category, date, text or identifier."
    ),
    "order": _option(_Repeated, _COLUMNS, "--order", "COLUMN A,B,C", "An ordinal's levels, lowest first."),
    "missing": _option(_Repeated, _COLUMNS, "--missing", "COLUMN VALUE", "A value that means no value."),
    "keep": _option(
        _Repeated, _COLUMNS, "--keep", "COLUMN VALUE", "A value that is a level, just as written."
    ),
    "ignore": _option(list[str] | None, _COLUMNS, "--ignore", "COLUMN", "A column to leave out."),
    "id": _option(list[str] | None, _COLUMNS, "--id", "COLUMN", "A column that names rows, and is no input."),
}


def with_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the `reading` parameter of `command` with a flag for each option that it lacks."""
    own = [
        one for one in inspect.signature(command, eval_str=True).parameters.values() if one.name != "reading"
    ]
    flags = [name for name in _FLAGS if name not in {one.name for one in own}]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {name: value for name in flags if (value := arguments.pop(name, None)) is not None}
        command(**arguments, reading=_options(given))

    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_FLAGS[name])
        for name in flags
    ]
    wrapper.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {one.name: one.annotation for one in (*own, *added)}
    return wrapper


def _options(given: dict[str, Any]) -> ReadOptions:
    for name in given.keys() & {"missing", "keep"}:
        given[name] = gathered(given[name])
    for name in given.keys() & {"kind", "order"}:
        values = gathered(given[name])
        if twice := [column for column, said in values.items() if len(set(said)) > 1]:
            raise WealdError(f"--{name} is given twice for {quoted(twice[0])}. Keep one.")
        given[name] = {
            column: said[0] if name == "kind" else split_list(said[0]) for column, said in values.items()
        }
    if "names" in given:
        given["names"] = split_list(given["names"])
    return ReadOptions(**given)


def gathered(pairs: list[tuple[str, str]]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for column, value in pairs:
        values.setdefault(column, []).append(value)
    return values


def split_list(text: str) -> list[str]:
    """Items between commas. One that holds a comma is in double quotes, as in CSV."""
    return [
        item.strip()
        for item in next(csv.reader([text.replace("\n", " ").replace("\r", "")], skipinitialspace=True), [])
    ]
