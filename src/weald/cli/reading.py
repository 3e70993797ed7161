"""The reading flags, which every command that reads a table shares."""

import csv
from typing import Any

from weald.cli.flags import Command, Repeated, flag, with_flags
from weald.core.errors import WealdError
from weald.core.text import quoted
from weald.io import ReadOptions

_FILE, _COLUMNS = "Reading the file", "Reading the columns"

_FLAGS = {
    "sheet": flag(str | None, _FILE, "--sheet", "NAME", "A workbook's sheet, by name or number."),
    "separator": flag(str | None, _FILE, "--separator", "SIGN", "One sign, or tab, or space."),
    "encoding": flag(str | None, _FILE, "--encoding", "NAME", "Such as utf-8, cp1252 or shift_jis."),
    "header": flag(bool | None, _FILE, "--header/--no-header", None, "Whether a row names the columns."),
    "skip": flag(int | None, _FILE, "--skip", "LINES", "How many lines lie above the table."),
    "names": flag(str | None, _FILE, "--names", "A,B,C", "The names of all the columns."),
    "transpose": flag(bool | None, _FILE, "--transpose", None, "Each column is a sample."),
    "labels": flag(str | None, _FILE, "--labels", "FILE", "Labels to join by id, or one for each row."),
    "decimal": flag(str | None, _FILE, "--decimal", "MARK", "The decimal mark: '.' or ','."),
    "dates": flag(str | None, _FILE, "--dates", "dmy|mdy", "Whether the day or the month is first."),
    "kind": flag(Repeated, _COLUMNS, "--kind", "COLUMN KIND", "number, category, date, text or identifier."),
    "order": flag(Repeated, _COLUMNS, "--order", "COLUMN A,B,C", "An ordinal's levels, lowest first."),
    "missing": flag(Repeated, _COLUMNS, "--missing", "COLUMN VALUE", "A value that means no value."),
    "keep": flag(Repeated, _COLUMNS, "--keep", "COLUMN VALUE", "A value that is a level, just as written."),
    "ignore": flag(list[str] | None, _COLUMNS, "--ignore", "COLUMN", "A column to leave out."),
    "id": flag(list[str] | None, _COLUMNS, "--id", "COLUMN", "A column that names rows, and is no input."),
}


def with_reading_options(command: Command) -> Command:
    """Replace the `reading` parameter of `command` with a flag for each option that it lacks."""
    return with_flags(command, "reading", _FLAGS, _options)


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
