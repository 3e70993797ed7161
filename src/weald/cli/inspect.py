"""`weald inspect`."""

from collections import Counter
from typing import Annotated, Any

import typer

from weald.cli import console
from weald.cli.arguments import AsJson, DataFile
from weald.core.notes import NoteKind
from weald.core.text import counted, shortened
from weald.io import ReadOptions

_MOST_COLUMNS = 100
_LEVELS_WIDTH = 44


def inspect_command(
    file: DataFile,
    reading: ReadOptions,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also look for columns that give this one away.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show how a file is understood: each column's kind and why, and every repair.

    Example: weald inspect customers.csv --target Churn
    """
    from weald.io import read_table
    from weald.report.layout import sections
    from weald.tables.profile import profile

    with console.progress_bar("Reading", measured=False):
        found = profile(read_table(file, reading, target))
    if as_json:
        console.print_json(found)
    else:
        console.result(sections(_heading(found), _columns(found), *_notes(found)))


def _heading(found: dict[str, Any]) -> list[str]:
    kinds = Counter(column["kind"] for column in found["columns"])
    repeats = found["duplicates"]
    return [
        f"{found['source']}: {counted(found['rows'], 'row')}, {counted(len(found['columns']), 'column')}",
        "Kinds: " + ", ".join(f"{kind} {count:,}" for kind, count in kinds.most_common()),
        f"Duplicate rows, identifiers aside: {repeats['rows']:,}"
        + (f" (first at line {repeats['first_line']})" if repeats["rows"] else ""),
    ]


def _columns(found: dict[str, Any]) -> list[str]:
    """Of a very wide table, the first few columns of each kind."""
    from weald.report.layout import grid

    columns, seen = found["columns"], Counter[str]()
    shown = []
    for column in columns:
        seen[column["kind"]] += 1
        if len(columns) <= _MOST_COLUMNS or seen[column["kind"]] <= 10 or column["name"] == found["target"]:
            shown.append(column)
    rows = [
        [
            shortened(column["name"], 30) + (" (target)" if column["name"] == found["target"] else ""),
            column["kind"],
            f"{column['gaps']:,}" if column["gaps"] else "",
            _values(column),
            column["reason"],
        ]
        for column in shown
    ]
    lines = grid([["Column", "Kind", "Gaps", "Values", "Why"], *rows], "<<><<", indent=0)
    if len(shown) < len(columns):
        lines.append(f"And {counted(len(columns) - len(shown), 'more column')}: --json has them all.")
    return lines


def _values(column: dict[str, Any]) -> str:
    if "low" in column:
        ends = (end if isinstance(end, str) else f"{end:.10g}" for end in (column["low"], column["high"]))
        unit = {"%": "(percents, as shares)", "h:mm": "hours"}.get(column["unit"], column["unit"])
        return f"{' to '.join(dict.fromkeys(ends))} {unit}".strip()
    if "levels" in column:
        joint = " < " if column["kind"] == "ordinal" else ", "
        return shortened(f"{column['distinct']:,}: {joint.join(column['levels'])}", _LEVELS_WIDTH)
    if column["distinct"] <= 1:
        return shortened(column["example"] or "", _LEVELS_WIDTH)
    return shortened(f"{column['distinct']:,}, such as {column['example']}", _LEVELS_WIDTH)


def _notes(found: dict[str, Any]) -> list[list[str]]:
    from weald.report.layout import wrapped
    from weald.tables import Note

    notes = [Note(**note) for note in found["notes"]]
    blocks = []
    for heading, warning in (("Notes", False), ("Warnings", True)):
        lines = [line for note in notes if note.warning == warning for line in wrapped(str(note), "- ", "  ")]
        blocks.append([heading, *lines] if lines else [])
    if found["target"] is not None and not {NoteKind.LEAK, NoteKind.TELLING_GAPS} & {
        note.kind for note in notes
    }:
        blocks.append(
            [f"No column gives {shortened(found['target'])} away, and no column's gaps predict it."]
        )
    return blocks
