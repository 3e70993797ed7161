"""How a long call tells its caller what it finds and how far it is."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from weald.core.notes import Note
from weald.core.progress import Progress, silent


class Feedback(NamedTuple):
    """`notes` is told each note as soon as it is known, so that stopping is still cheap.

    `stage` is entered for each stage of the work, with its name and whether its progress is measured.
    """

    notes: Callable[[Sequence[Note]], None] = lambda notes: None
    stage: Callable[[str, bool], AbstractContextManager[Progress]] = lambda name, measured: nullcontext(
        silent
    )


def _log_warnings(notes: Sequence[Note]) -> None:
    """So that a program which never looks at the notes still shows its user what looks wrong."""
    for note in notes:
        if note.warning:
            logging.getLogger("weald").warning("Warning: %s", note)


QUIET, LOGGED = Feedback(), Feedback(_log_warnings)
