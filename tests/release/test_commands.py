"""A command gives the status, the JSON and the files that it gave in each release."""

from tests.release.commands import run_session
from tests.release.inputs import Inputs
from tests.release.records import SELECT_SCORES, assert_kept, each_recorded, recorded, tolerance_for


@each_recorded("commands")
def test_a_session_gives_what_it_gave(release, name):
    seen, corrected = run_session(name, Inputs(release)), SELECT_SCORES if name == "select" else None
    assert_kept(recorded(release, "commands")[name], seen, tolerance_for(name), corrected)
