import polars as pl
import pytest

from weald.cli import main


@pytest.fixture
def command(tmp_path):
    log = tmp_path / "orders.txt"
    log.write_text(" 001 19970101 2.5\n 002 19970105 4\n 001 19970210 1\n 002 19970401 9\n")
    return [
        "events",
        str(log),
        "--names",
        "who,day,spend",
        "--id",
        "who",
        "--time",
        "day",
        "--cutoff",
        "1997-01-31",
    ]


def test_features_and_label_are_written(command, tmp_path):
    assert main([*command, "--horizon", "30", "--window", "28", "-o", str(tmp_path / "f.parquet")]) == 0
    frame = pl.read_parquet(tmp_path / "f.parquet")
    assert frame.select("who", "spend_sum_28d", "label").rows() == [("001", 0, 1), ("002", 4, 0)]


def test_a_horizon_past_the_log_writes_nothing(command, tmp_path, capsys):
    assert main([*command, "--horizon", "90", "-o", str(tmp_path / "f.csv")]) == 2
    assert "ends on 1997-04-01" in capsys.readouterr().err
    assert not (tmp_path / "f.csv").exists()
