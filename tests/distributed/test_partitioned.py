"""Tables in many files. A silent misread is the worst fault, so the truth is one file read whole."""

import gzip
import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import weald
from weald.cli import main
from weald.distributed import shards
from weald.distributed.partitioned import summaries
from weald.io.partitions import find_partitions

QUICK = {"trees": 8, "leaf_size": 3}


def rows(n_rows=2_000, seed=0):
    random = np.random.default_rng(seed)
    x, z, town = *random.standard_normal((2, n_rows)), random.choice(["Ayr", "Bath", "Cork"], n_rows)
    amount = 2 * x + np.abs(z) + (town == "Ayr") - 1 + random.standard_normal(n_rows) / 2
    ids = [f"c{seed}-{row}" for row in range(n_rows)]
    return pl.DataFrame(
        {"id": ids, "x": x, "z": z, "town": town, "amount": amount, "y": np.where(amount > 0, "up", "down")}
    )


def labelled(n_rows=2_000, seed=0):
    return rows(n_rows, seed).drop("amount").sort("y")


def write(folder, parts, suffix="parquet"):
    folder.mkdir(exist_ok=True)
    for number, part in enumerate(parts):
        getattr(part, f"write_{suffix}")(folder / f"part-{number}.{suffix}")
    return folder


def quarters(frame):
    return list(frame.iter_slices(-(-frame.height // 4)))


def facts(schema):
    return {one.name: (one.kind, one.levels, one.gaps, one.low, one.high) for one in schema}


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_awkward_partitions_get_the_schema_of_the_whole(client, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(summaries, "_SAMPLE_ROWS", 150)  # so that chance would miss what is rare
    monkeypatch.setattr(summaries, "_LEAST_SAMPLE", 150)
    parts = quarters(
        labelled()
        .with_columns(flag=0, day=pl.date(2020, 1, 1) + pl.duration(days=pl.int_range(2_000).shuffle(0)))
        .with_row_index()
    )
    parts[0] = parts[0].with_columns(z=None, town=None)
    parts[3][499, "town"], parts[3][498, "y"], parts[3][497, "flag"], parts[3][496, "y"] = (
        "Zug",
        "odd",
        1,
        None,
    )
    whole = weald.read(pl.concat(parts, how="vertical_relaxed"), target="y")
    parts[2] = parts[2].select(reversed(parts[2].columns))
    folder = write(tmp_path / "in", [parts[1].clear(), *parts[:2], parts[1].clear(), *parts[2:]], suffix)
    for name in (f"part-9.{suffix}", "_SUCCESS"):
        (folder / name).touch()
    (folder / "part-10.csv.gz").write_bytes(gzip.compress(b""))
    model = weald.fit(folder, "y", dask=client, shards=3, **QUICK)
    assert facts(model.schema) == facts(whole.schema)
    assert (model.overview.rows, model.overview.rows_without_target) == (1_999, 1)
    assert model.overview.class_counts == dict(
        pl.concat(part["y"] for part in parts).drop_nulls().value_counts().rows()
    )
    assert model.to_dict()["learner"]["trees"] == 8
    assert (
        model.evaluate(labelled(seed=1).with_columns(flag=0, day=pl.date(2022, 3, 1)))
        .metrics["accuracy"]
        .value
        > 0.8
    )


def test_four_shards_of_sorted_files_are_as_accurate_as_one_machine(client, tmp_path):
    train, test = labelled(20_000), labelled(20_000, seed=1)
    options = {"trees": 24, "leaf_size": 10}
    sharded = weald.fit(write(tmp_path, quarters(train)), "y", dask=client, shards=4, **options)
    alone = weald.fit(train, "y", test=test, **options).evaluation.metrics["accuracy"].value
    fresh, claimed = sharded.evaluate(test).metrics["accuracy"].value, sharded.evaluation.metrics["accuracy"]
    assert fresh > alone - 0.01
    assert claimed.low - 0.01 < fresh < claimed.high + 0.01
    assert "Each tree saw one of 4 shards" in " ".join(str(sharded).split())
    assert "training-rows" in {note.kind for note in sharded.evaluate(train).notes}


def test_a_killed_worker_changes_nothing(client, killing, tmp_path):
    folder, paths = write(tmp_path / "in", quarters(labelled())), (tmp_path / "a", tmp_path / "b")
    weald.fit(folder, "y", dask=client, shards=3, **QUICK).save(paths[0])
    with killing(client, "weald-grow"):
        weald.fit(folder, "y", dask=client, shards=3, **QUICK).save(paths[1])
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_costs_and_a_promise_hold_on_fresh_rows(client, tmp_path):
    folder, fresh = write(tmp_path, quarters(labelled(8_000))), labelled(8_000, seed=1)
    model = weald.fit(folder, "y", dask=client, shards=2, max_error=0.04, trees=30, leaf_size=5)
    metrics = model.evaluate(fresh).metrics
    assert model.certificate.certified
    assert metrics["error"].value < 0.04
    assert 0.4 < metrics["handled"].value < 1
    wary = weald.fit(folder, "y", dask=client, shards=2, costs={"up": {"down": 20}}, **QUICK).predict(fresh)
    assert ((wary["decision"] == "up") == (wary["p_up"] > 1 / 21)).all()


def test_a_sensitivity_a_prevalence_and_costs_by_row_work_on_many_files(client, tmp_path):
    table, fresh = labelled(4_000), labelled(4_000, seed=1)
    folder = write(tmp_path, quarters(table))
    options = {"positive": "up", "min_sensitivity": 0.9, "prevalence": 0.05}
    model = weald.fit(folder, "y", dask=client, shards=2, **options, **QUICK)
    metrics = model.evaluate(fresh).metrics
    assert model.certificate.certified
    assert metrics["sensitivity"].value > 0.89
    assert metrics["mean_chance"].value == pytest.approx(0.05, abs=0.02)
    costs = {"up": {"down": "2 * z + 50"}}
    spread, alone = model.predict(folder, costs=costs, dask=client), model.predict(table, costs=costs)
    assert spread["expected_loss"].equals(alone["expected_loss"])
    with pytest.raises(weald.WealdError, match="ranks all the rows together"):
        model.predict(folder, budget=5, dask=client)


def test_a_number_gets_intervals_and_leaves_that_fit(client, tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "FOREST_BYTES", 40_000)
    folder, fresh = write(tmp_path, quarters(rows(5_000).drop("y").sort("amount"))), rows(seed=1)
    model = weald.fit(folder, "amount", dask=client, shards=2, trees=16)
    decided = model.predict(fresh)
    assert 0.85 < fresh["amount"].is_between(decided["lower"], decided["upper"]).mean() < 0.95
    assert model.fitted.learner.forest.nbytes < 40_000
    assert "capped-leaves" in {note.kind for note in model.notes}


@pytest.mark.parametrize("copies", [1, 7])
def test_copies_of_a_row_are_not_on_both_sides(client, tmp_path, copies):
    noise = labelled(600).drop("id").with_columns(pl.col("y").shuffle(seed=0))
    model = weald.fit(
        write(tmp_path, [pl.concat([noise] * copies)] * 4), "y", dask=client, trees=16, leaf_size=1
    )
    assert model.evaluation.metrics["auc"].value < 0.7


def test_folders_named_for_a_value_give_a_column(client, tmp_path):
    labelled().write_parquet(tmp_path / "in", partition_by="y")
    for file in (tmp_path / "in").rglob("*.parquet"):
        pl.read_parquet(file, hive_partitioning=False).drop("y", strict=False).write_parquet(file)
    (tmp_path / "in" / "more.xlsx").write_text("rows")
    model = weald.fit(tmp_path / "in", "y", dask=client, **QUICK)
    assert model.overview.class_counts == dict(labelled()["y"].value_counts().rows())
    assert "more.xlsx" in str(model.notes[0])


def test_folders_give_their_column_to_files_with_no_header(client, tmp_path):
    whole = labelled().select("y", "x", "z", "town")
    for (town,), part in whole.group_by("town"):
        for path, columns in (("in", ["y", "x", "z"]), ("new", ["x", "z"])):
            (folder := tmp_path / path / f"town={town}").mkdir(parents=True)
            part.select(columns).write_csv(folder / "a.csv", include_header=False)
    model = weald.fit(tmp_path / "in", "y", names=["y", "x", "z"], dask=client, **QUICK)
    expected = model.predict(whole.sort("town", maintain_order=True))
    assert model.columns == ["x", "z", "town"]
    assert model.predict(tmp_path / "new", dask=client).equals(expected)


@pytest.mark.parametrize("pattern", ["", "*", "**/*.parquet"])
def test_a_writers_own_folders_are_not_rows(tmp_path, pattern):
    for folder in ("", "_temporary", "_delta_log"):
        write(tmp_path / folder, [rows(5)])
    partitions, notes = find_partitions(tmp_path / pattern)
    assert [partition.path for partition in partitions] == [tmp_path / "part-0.parquet"]
    assert [note.kind for note in notes] == ["table-log"]
    assert len(find_partitions(tmp_path / "_temporary" / "*")[0]) == 1


def test_free_text_is_left_out_with_a_warning(client, tmp_path):
    remarks = labelled().with_columns(remark=pl.format("seen in {} as {}", "town", "id"))
    model = weald.fit(write(tmp_path, quarters(remarks)), "y", dask=client, **QUICK)
    assert model.columns == ["x", "z", "town"]
    assert [note.column for note in model.notes if note.warning] == ["remark"]


def test_a_stray_cell_is_placed_in_its_file(client, tmp_path):
    parts = [part.with_columns(pl.col("x").cast(pl.String)) for part in quarters(labelled())]
    parts[2][10, "x"] = "oops"
    model = weald.fit(write(tmp_path, parts, "csv") / "part-*.csv", "y", dask=client, **QUICK)
    [note] = [note for note in model.notes if note.warning]
    assert (note.column, note.line, note.count) == ("x", 12, 1)
    assert "part-2.csv" in note.message


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda part: part.drop("z"), "part-2.csv lacks 'z'"),
        (lambda part: part.rename({"z": "w"}), "lacks 'z' and has 'w' as well"),
        (
            lambda part: part.with_columns(z="town"),
            "'z' holds numbers in .*part-0.csv, but words in .*part-2.csv",
        ),
        (
            lambda part: part.with_columns(z="id"),
            "'z' is a number in the other files, but most of it is not in",
        ),
        (
            lambda part: part.with_columns(pl.col("x", "z").cast(str).str.replace(r"\.", ",")),
            "decimal comma in",
        ),
    ],
)
def test_partitions_that_disagree_are_an_error(client, tmp_path, spoil, message):
    parts = quarters(labelled())
    parts[2] = spoil(parts[2])
    with pytest.raises(weald.WealdError, match=message):
        weald.fit(write(tmp_path, parts, "csv"), "y", dask=client, **QUICK)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "auto"}, "select does not work"),
        ({"group": "town", "time": "x"}, "not by both"),
        ({"group": "y", "target": "town"}, "too few different groups"),
        ({"weight": "x"}, "A weight is a finite number"),
        ({"folds": 3}, "folds does not work"),
        ({"learner": "knn"}, "Only learner='forest'"),
        ({"shards": 9, "trees": 8}, "would leave rows unused"),
        ({"target": "why"}, "no column 'why'"),
        ({"costs": {"sideways": {"up": 2}}}, "sideways"),
        ({"dask": None}, "add dask='local'"),
        ({"dask": None, "shards": 2}, "shards is for a folder"),
    ],
)
def test_what_cannot_work_on_shards_is_refused(client, tmp_path, options, message):
    with pytest.raises(weald.WealdError, match=message):
        weald.fit(write(tmp_path, quarters(labelled(400))), **{"target": "y", "dask": client} | options)


def test_predictions_are_partitioned_and_equal_those_made_without_dask(cluster, client, tmp_path, capsys):
    model, fresh = tmp_path / "m.weald", labelled(1_100, seed=1).drop("y")
    fitted = weald.fit(write(tmp_path / "in", quarters(labelled())), "y", dask=client, shards=2, **QUICK)
    fitted.save(model)
    fresh[1_050, "town"] = "Zug"
    new = write(tmp_path / "new", [fresh.clear(), *fresh.iter_slices(100)], "csv")
    command = [
        "predict",
        str(model),
        str(new),
        "--dask",
        cluster.scheduler_address,
        "-o",
        str(tmp_path / "out"),
    ]
    assert main([*command, "--strict"]) == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "m.weald", "new"]
    assert main([*command, "--json"]) == 0
    summary, files = json.loads(capsys.readouterr().out), sorted((tmp_path / "out").iterdir())
    assert (summary["rows"], summary["flagged"], len(files)) == (1_100, 1, 11)
    assert pl.read_parquet(files).equals(fitted.predict(fresh))
    assert fitted.predict(new, dask=client).equals(fitted.predict(fresh))
    assert main(command) == 2
    assert "it exists" in capsys.readouterr().err

    script = "import sys; sys.modules['dask'] = sys.modules['distributed'] = None; import weald; "
    script += "print(weald.load(sys.argv[1]).predict(sys.argv[2]).height)"
    done = subprocess.run(
        [sys.executable, "-c", script, model, new / "part-1.csv"], capture_output=True, text=True
    )
    assert done.stdout == "100\n", done.stderr


def test_drift_is_judged_over_all_the_files(client, tmp_path, caplog):
    model, fresh = weald.fit(labelled(), "y", **QUICK), labelled(900, seed=1).drop("y")
    rescaled = quarters(fresh.with_columns(pl.col("x") / 12))
    rescaled[1] = rescaled[1].drop("z")
    with caplog.at_level("WARNING"):
        model.predict(write(tmp_path / "by_town", fresh.partition_by("town")), dask=client)
        assert "unlike" not in caplog.text
        model.predict(write(tmp_path / "rescaled", rescaled), dask=client, allow_absent=True)
    assert caplog.text.count("unlike the training rows: x has a spread") == 1
