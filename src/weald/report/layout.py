"""Plain text for a terminal of ordinary width."""

import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from weald.core.spelling import Opt, spelled
from weald.core.text import printable
from weald.core.text_table import grid as grid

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


def fits(lines: Iterable[str]) -> bool:
    return all(cell_len(line) <= WIDTH for line in lines)


def sections(*blocks: Sequence[str]) -> str:
    """The blocks that have any lines, a blank line apart."""
    return "\n\n".join("\n".join(map(spelled, block)) for block in blocks if block)
