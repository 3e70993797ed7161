"""One table that fits: the cluster changes nothing in the result."""

import numpy as np
import polars as pl
import psutil
import pytest

import weald
from weald.cli import main


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    x, z, town = *random.standard_normal((2, 240)), random.choice(["Ayr", "Bath", "Cork"], 240)
    amount = x + (town == "Ayr") + random.standard_normal(240) / 2
    return pl.DataFrame(
        {"x": x, "z": z, "town": town, "amount": amount, "y": np.where(amount > 0, "up", "down")}
    )


def saved(model, path):
    model.save(path)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("options", "task"),
    [
        ({"target": "y", "ignore": "amount", "costs": {"up": {"down": 3}}, "min_handled": 0.8}, "test-fold"),
        ({"target": "amount", "ignore": "y"}, "grow-and-sum"),
        ({"target": "y", "ignore": "amount", "tune": True}, "held-out"),
        ({"target": "y", "ignore": "amount", "select": "forward", "leaf_size": 5}, "try"),
    ],
)
def test_the_model_is_the_same_to_the_bit(cluster, client, frame, tmp_path, options, task):
    def count():
        prefixes = cluster.scheduler.task_prefixes.items()
        return sum(prefix.state_counts["memory"] for name, prefix in prefixes if name == f"weald-{task}")

    before = count()
    alone, spread = (weald.fit(frame, trees=20, folds=2, dask=dask, **options) for dask in (None, client))
    assert saved(alone, tmp_path / "alone") == saved(spread, tmp_path / "spread")
    assert count() > before


def test_a_local_cluster_is_started_and_stopped(frame, tmp_path, capsys):
    frame.drop("amount").write_csv(tmp_path / "rows.csv")
    command = [
        "fit",
        str(tmp_path / "rows.csv"),
        "--target",
        "y",
        "--trees",
        "10",
        "--threads",
        "1",
        "--json",
    ]
    assert main(command) == 0
    alone, before = capsys.readouterr(), set(psutil.Process().children())
    assert main([*command, "--dask", "local"]) == 0
    assert capsys.readouterr() == alone
    assert [
        child for child in set(psutil.Process().children()) - before if "spawn_main" in str(child.cmdline())
    ] == []
