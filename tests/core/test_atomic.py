import pytest

from weald import WealdError
from weald.core.atomic import check_writable, replacing


def write_then_fail(path):
    with replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_then_fail(tmp_path / "out")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_a_link_and_the_permissions_survive(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    with replacing(link) as temporary:
        temporary.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


@pytest.mark.parametrize(("name", "cause"), [(".", "it is a folder"), ("nowhere/out", "does not exist")])
def test_an_impossible_path_is_refused_early(tmp_path, name, cause):
    with pytest.raises(WealdError, match=cause):
        check_writable(tmp_path / name)
