"""All that the command says: results on standard output, notes and progress on standard error."""

import io
import json
import logging
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TextIO

from weald.core.feedback import Feedback
from weald.core.notes import Note
from weald.core.progress import Progress, silent
from weald.core.text import counted, printable
from weald.core.triage import by_kind, merged, triaged

if TYPE_CHECKING:
    from weald.report.html.blocks import Page

_MOST_NOTES = 8


def result(text: str) -> None:
    """Print a result. Control characters other than line ends are made visible."""
    print(_safe(text), flush=True)


def print_json(value: Any) -> None:
    """Print one object, in ASCII, so that it holds no control sequence and suits any encoding."""
    print(json.dumps(value, indent=2, allow_nan=False), flush=True)


def note(text: str) -> None:
    """Say something beside the result. The work goes on even if nobody is listening."""
    if sys.stderr is None:
        return
    lines = _safe(text).split("\n")
    if sys.stderr.isatty():
        lines = [_wrapped(line) for line in lines]
    try:
        print(*lines, sep="\n", file=sys.stderr, flush=True)
    except OSError:
        discard(sys.stderr)


def show(found: Any, as_json: bool) -> None:
    """A result that has a summary and a `to_dict`."""
    if as_json:
        print_json(found.to_dict())
    else:
        result(str(found))


def show_notes(notes: Sequence[Note]) -> None:
    """Only so many as do not bury the result. Warnings come last, nearest to it."""
    plain = by_kind(one for one in notes if not one.warning)
    most = len(plain) if len(plain) <= _MOST_NOTES + 1 else _MOST_NOTES
    brief = [merged(group) for group in plain[:most]], [one for group in plain[most:] for one in group]
    for heading, (shown, rest) in (("Note", brief), ("Warning", triaged(notes))):
        for one in shown:
            note(f"{heading}: {one}")
        if rest:
            note(f"And {counted(len(rest), 'more ' + heading.lower())}: --json has them all.")


def write_report(path: str, make: Callable[[Progress], "Page"]) -> None:
    from weald.report.html.render import write_page

    with progress_bar("Making the report") as progress:
        write_page(make(progress), path)
    note(f"Wrote the report to {path}.")


def discard(stream: TextIO) -> None:
    """Point a dead stream at nothing, or Python would complain of it again on exit."""
    with suppress(OSError), open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


@contextmanager
def session() -> Iterator[None]:
    """While a command runs, what the library logs becomes notes, and no character is unprintable."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("weald"), _NoteHandler()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def progress_bar(label: str, measured: bool = True) -> Iterator[Progress]:
    """A bar that is drawn only on a terminal and leaves no trace. If not `measured`, it just pulses."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield silent
        return
    from rich import progress as bars
    from rich.console import Console

    columns = bars.TextColumn(label), bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn()
    with bars.Progress(
        *columns, console=Console(file=sys.stderr), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(label, total=1.0 if measured else None)
        yield lambda done: bar.update(task, completed=done)


FEEDBACK = Feedback(show_notes, progress_bar)


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def _safe(text: str) -> str:
    return "\n".join(printable(line) for line in text.split("\n"))


def _wrapped(line: str) -> str:
    width = max(40, shutil.get_terminal_size().columns - 1)
    return textwrap.fill(line, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
