"""How a long call tells its caller what it finds and how far it is."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from weald.core.notes import Note
from weald.core.progress import Progress, silent
from weald.core.triage import by_kind, triaged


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
    logger, (shown, rest) = logging.getLogger("weald"), triaged(notes)
    for note in shown:
        logger.warning("Warning: %s", note)
    if len(by_kind(note for note in notes if note.warning)) > len(shown):
        logger.warning("More warnings are in the result's notes, and are logged at the level INFO.")
    for note in rest:
        logger.info("Warning: %s", note)


QUIET, LOGGED = Feedback(), Feedback(_log_warnings)
