"""The comparison with a record allows additions and new wording, and nothing else."""

import pytest

from tests.release.records import SELECT_SCORES, assert_kept

THEN = {"metrics": {"loss": 0.25}, "rows": [1, 2], "kind": "out of fold", "message": "a b", "passed": True}


def test_additions_and_new_wording_pass():
    assert_kept(THEN, THEN | {"more": 1, "message": "c d"})


@pytest.mark.parametrize(
    "change",
    [{"metrics": {}}, {"metrics": {"loss": 0.250001}}, {"rows": [1]}, {"kind": "in bag"}, {"passed": 1}],
    ids=str,
)
def test_any_other_change_fails(change):
    with pytest.raises(AssertionError, match="1 differences"):
        assert_kept(THEN, THEN | change)


def test_a_corrected_figure_may_change_but_not_go():
    assert_kept(THEN, THEN | {"metrics": {"loss": 0.5}}, corrected=SELECT_SCORES)
    with pytest.raises(AssertionError, match="is gone"):
        assert_kept(THEN, THEN | {"metrics": {}}, corrected=SELECT_SCORES)
