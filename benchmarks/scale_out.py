"""Dask: its cost beside threads, the accuracy of shards, and a table that is larger than the workers."""

import argparse
import logging
import os
import pickle
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from distributed import Client, LocalCluster

import weald
from benchmarks import workloads
from benchmarks.measure import in_turn, print_table
from weald.cli import main as command
from weald.distributed import payloads
from weald.distributed.connection import connect

WORKERS, MEMORY_LIMIT = 2, 1.5e9
COLUMNS, ROWS_IN_FILE = 60, 250_000


@contextmanager
def two_workers(memory_limit: float = 0) -> Iterator[Client]:
    """With Dask's own thresholds: a worker spills at 60% of its limit, and is killed at 95%."""
    os.environ["POLARS_MAX_THREADS"] = "1"  # for the workers; this process has made its pool
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=int(memory_limit),
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=folder,
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def speed(arguments: argparse.Namespace) -> None:
    tall, forests = (
        workloads.tall(),
        [weald.ForestClassifier(200, random_state=0, n_jobs=2) for _ in range(2)],
    )
    with connect("local", WORKERS) as cluster:
        client = cluster.client
        weald.ForestClassifier(2).fit(tall.X[:2000], tall.y[:2000])  # imports and compiles, here and there
        weald.dask.fit(client, weald.ForestClassifier(8), tall.X[:2000], tall.y[:2000])
        cpu: list[list[float]] = [[], []]

        def fit(way: int) -> None:
            before = _usage(client).cpu
            weald.dask.fit(client, forests[1], tall.X, tall.y) if way else forests[0].fit(tall.X, tall.y)
            cpu[way].append(_usage(client).cpu - before)

        times = in_turn([lambda: fit(0), lambda: fit(1)], arguments.rounds)
    answers = [forest.predict_proba(tall.X_test) for forest in forests]
    print_table(
        f"`tall`, 200 trees. The same probabilities to the bit: {np.array_equal(*answers)}.",
        ["", "Seconds", "Ratio", "CPU seconds", "Accuracy"],
        (
            [
                name,
                f"{wall:.1f}",
                f"{wall / times[0]:.2f}",
                f"{min(used):.1f}",
                f"{(own.argmax(1) == tall.y_test).mean():.4f}",
            ]
            for name, wall, used, own in zip(("Two threads", "Two workers"), times, cpu, answers, strict=True)
        ),
    )


def accuracy(arguments: argparse.Namespace) -> None:
    names = ["tall", *(["adult", "flights", "letter"] if workloads.DATA.is_dir() else [])]
    with two_workers() as client:
        header = ["Table", "Rows", "One machine", "Four shards", "Difference"]
        print_table(
            "Accuracy on test rows, with the training files sorted by class",
            header,
            (_compared(client, name) for name in names),
        )


def _compared(client: Client, name: str) -> list[str]:
    work = workloads.SUITE[name]()
    train, test = (
        pl.DataFrame(X).with_columns(y=y) for X, y in ((work.X, work.y), (work.X_test, work.y_test))
    )
    options = {"target": "y", "task": "classify"}
    alone = weald.fit(train, test=test, **options).evaluation.metrics["accuracy"].value
    with tempfile.TemporaryDirectory() as folder:
        for number, part in enumerate(train.sort("y").iter_slices(train.height // 8 + 1)):
            part.write_parquet(Path(folder, f"{number}.parquet"))
        sharded = weald.fit(folder, dask=client, shards=4, **options).evaluate(test).metrics["accuracy"].value
    return [name, f"{train.height:,}", f"{alone:.4f}", f"{sharded:.4f}", f"{sharded - alone:+.4f}"]


def large(arguments: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
        folder = Path(name)
        n_files = _write_sorted(folder / "in", arguments.rows)
        on_disk, n_rows = (
            sum(path.stat().st_size for path in (folder / "in").iterdir()),
            n_files * ROWS_IN_FILE,
        )
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        with two_workers(MEMORY_LIMIT) as client, _Stages(client) as stages:
            processes = client.run(os.getpid)
            model = weald.fit(
                folder / "in", "y", dask=client, trees=arguments.trees, leaf_size=arguments.leaf_size or None
            )
            stages.begin("save")
            model.save(folder / "model")
            stages.begin("predict")
            paths = [str(folder / "model"), str(folder / "in"), "-o", str(folder / "out")]
            status = command(["predict", *paths, "--dask", client.scheduler.address])
            stages.begin("")
            peaks, survived = client.run(_peak_bytes).values(), client.run(os.getpid) == processes
        decided = pl.scan_parquet(folder / "out").select(pl.len()).collect().item()
        print(f"\n{model}\n", *model.notes, sep="\n")
        print_table(
            f"{n_rows:,} rows of {COLUMNS} columns: {n_rows * COLUMNS * 8 / 1e9:.1f} GB in memory, "
            f"{on_disk / 1e9:.1f} GB in {n_files} files",
            [
                "Stage",
                "Seconds",
                "Workers' CPU seconds",
                "Client's CPU seconds",
                "MB from the client",
                "MB from workers",
            ],
            stages.rows,
        )
        print(
            f"\nPredicted {decided:,} rows, with exit status {status}. No worker was restarted: {survived}. "
            f"Peak memory in GB: workers {', '.join(f'{peak / 1e9:.2f}' for peak in peaks)}; "
            f"client and scheduler {_peak_bytes() / 1e9:.2f}. The forest takes "
            f"{model.fitted.learner.forest.nbytes / 1e6:.0f} MB."
        )


def _write_sorted(folder: Path, n_rows: int) -> int:
    """The rule of `tall`, with more columns of noise. The first half of the files hold one class."""
    folder.mkdir()
    n_files, rng = max(n_rows // ROWS_IN_FILE, 2), np.random.default_rng(0)
    for number in range(n_files):
        label, X = int(2 * number >= n_files), rng.standard_normal((14, int(2.4 * ROWS_IN_FILE)), np.float32)
        curved = X[0] * X[1] + np.sin(2 * X[2]) + np.abs(X[3]) - 0.5 * X[5] ** 2
        y = curved + 0.7 * X[4] + 0.2 * X[6:].sum(axis=0) - 0.3 + 0.5 * rng.logistic(size=X.shape[1]) > 0
        columns = [
            *X[:, y == label][:, :ROWS_IN_FILE],
            *rng.standard_normal((COLUMNS - 14, ROWS_IN_FILE), np.float32),
        ]
        frame = pl.DataFrame(
            {f"x{at}": column.astype(np.float64).round(2) for at, column in enumerate(columns)}
        )
        frame.with_columns(y=label).write_parquet(
            folder / f"{number}.parquet", compression="lz4", row_group_size=32_768
        )
    return n_files


class _Usage(NamedTuple):
    wall: float
    workers: float  # CPU seconds
    client: float  # with the scheduler
    bytes_from_workers: float  # to each other, and to the client

    @property
    def cpu(self) -> float:
        return self.workers + self.client


def _usage(client: Client) -> _Usage:
    found = client.run(lambda dask_worker: (time.process_time(), dask_worker.transfer_outgoing_bytes_total))
    cpu, moved = np.sum(list(found.values()), axis=0)
    return _Usage(time.perf_counter(), cpu, time.process_time(), moved)


def _peak_bytes() -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmHWM"))


class _Stages(logging.Handler):
    """Reads the meters whenever weald logs that a stage begins."""

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.client, self.rows, self._stage, self._before, self._sent = client, [], "", _usage(client), 0

    def __enter__(self) -> "_Stages":
        def counting(*task: object) -> None:
            self._make_call(*task)
            self._sent += len(pickle.dumps(task[0]))

        self._make_call, payloads.Call.__init__ = payloads.Call.__init__, counting
        logging.getLogger("weald.stages").setLevel(logging.DEBUG)
        logging.getLogger("weald.stages").addHandler(self)
        return self

    def __exit__(self, *_: object) -> None:
        payloads.Call.__init__ = self._make_call
        logging.getLogger("weald.stages").removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self.begin(record.getMessage())

    def begin(self, stage: str) -> None:
        now = _usage(self.client)
        wall, workers, client, moved = np.subtract(now, self._before)
        if self._stage:
            figures = wall, workers, client, self._sent / 1e6, moved / 1e6
            self.rows.append([self._stage, *(f"{figure:,.1f}" for figure in figures)])
            print(*self.rows[-1], flush=True)
        self._stage, self._before, self._sent = stage, now, 0


def main() -> None:
    parts = {part.__name__: part for part in (speed, accuracy, large)}
    parser = argparse.ArgumentParser("python -m benchmarks.scale_out", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=parts,
        default=["speed", "accuracy"],
        help="large runs only if it is named",
    )
    parser.add_argument("--rounds", type=int, default=3, help="of speed")
    parser.add_argument("--rows", type=int, default=20_000_000, help="of large")
    parser.add_argument("--trees", type=int, default=60, help="of large")
    parser.add_argument("--leaf-size", type=int, default=50, help="of large; 0 leaves it to weald")
    parser.add_argument("--folder", help="for the files of large, which take 4.4 GB and are then deleted")
    arguments = parser.parse_args()
    for part in arguments.only:
        parts[part](arguments)


if __name__ == "__main__":
    main()
