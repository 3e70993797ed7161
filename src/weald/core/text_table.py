"""Cells in aligned columns, for a terminal."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from weald.core.text import printable


def grid(rows: Iterable[Sequence[str]], align: str, indent: int = 2) -> list[str]:
    """Cells in columns. `align` has '<' or '>' for each column."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(_padded, row, widths, align)) for row in cells)
    return [(" " * indent + line).rstrip() for line in lines]


def _padded(cell: str, width: int, align: str) -> str:
    space = " " * (width - cell_len(cell))
    return cell + space if align == "<" else space + cell
