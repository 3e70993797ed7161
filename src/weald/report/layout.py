"""Plain text for a terminal of ordinary width."""

import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from weald.core.spelling import Opt, spelled
from weald.core.text import printable

WIDTH = 80
MARGIN = 8
IN_FULL = Opt("json", python="to_dict()")  # where to find what a summary leaves out


def paragraph(heading: str, text: str) -> list[str]:
    """Text that hangs beside a heading in the margin."""
    return wrapped(text, heading.ljust(MARGIN), " " * MARGIN)


def indented(text: str) -> list[str]:
    return wrapped(text, "  ", "  ")


def wrapped(text: str, first: str = "", rest: str = "") -> list[str]:
    return textwrap.wrap(
        printable(spelled(text)),
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_long_words=False,
        break_on_hyphens=False,
    )


def grid(rows: Iterable[Sequence[str]], align: str, indent: int = 2) -> list[str]:
    """Cells in columns. `align` has '<' or '>' for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(_padded, row, widths, align)) for row in cells)
    return [(" " * indent + line).rstrip() for line in lines]


def fits(lines: Iterable[str]) -> bool:
    return all(cell_len(line) <= WIDTH for line in lines)


def sections(*blocks: Sequence[str]) -> str:
    """The blocks that have any lines, a blank line apart."""
    return "\n\n".join("\n".join(map(spelled, block)) for block in blocks if block)


def _padded(cell: str, width: int, align: str) -> str:
    space = " " * (width - cell_len(cell))
    return cell + space if align == "<" else space + cell
