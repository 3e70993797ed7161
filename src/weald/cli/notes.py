"""Showing notes without burying the result."""

from collections.abc import Sequence

from weald.cli import console
from weald.core.text import counted
from weald.tables import Note

_MOST_NOTES = 8
_MOST_WARNINGS = 12


def show_notes(notes: Sequence[Note]) -> None:
    """Warnings come last, nearest to the result."""
    _show("Note", [note for note in notes if not note.warning], _MOST_NOTES)
    _show("Warning", [note for note in notes if note.warning], _MOST_WARNINGS)


def _show(heading: str, notes: Sequence[Note], most: int) -> None:
    shown = notes if len(notes) <= most + 1 else notes[:most]
    for note in shown:
        console.note(f"{heading}: {note}")
    if len(shown) < len(notes):
        console.note(
            f"And {counted(len(notes) - len(shown), 'more ' + heading.lower())}: --json has them all."
        )
