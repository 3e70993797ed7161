from weald.cli.console import show_notes
from weald.core.feedback import LOGGED
from weald.core.notes import Note, condensed
from weald.core.triage import triaged


def warning(kind, column=None, count=None):
    return Note(kind, f"{kind} in {count} rows.", column, count, warning=True)


GAPS = [warning("telling-gaps", f"g{at}", at) for at in range(30)]


def test_the_gravest_come_first_and_a_kind_is_said_once(capsys, caplog):
    notes = [*condensed(GAPS), warning("stray", "s"), warning("leak", "l"), warning("dependent_rows")]
    shown, rest = triaged(notes)
    assert [note.kind for note in shown] == ["dependent_rows", "leak", "stray", "telling-gaps"]
    assert str(shown[-1]) == "g19: telling-gaps in 19 rows. Likewise g18, g17, g16 and many more."
    assert len(shown) + len(rest) == len(notes)
    show_notes(notes)
    LOGGED.notes(notes)
    assert capsys.readouterr().err.splitlines() == [
        *caplog.messages,
        "And 20 more warnings: --json has them all.",
    ]


def test_only_lesser_warnings_are_held_back():
    grave = [warning(kind) for kind in ("row_order", "leak", "dominant_column", "training-rows", "absent")]
    lesser = [warning(f"kind {at}") for at in range(3)]
    assert triaged(lesser + grave) == (grave, lesser)
