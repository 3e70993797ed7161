"""Reading beside Polars and pandas, and scores from raw files: python -m benchmarks.reading [NAME ...]

Each time is the best of several turns, taken alternately with the peers' in one process.
"""

import argparse
import gzip
import logging
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import weald
from benchmarks import workloads
from benchmarks.workloads import DATA
from weald.encoding.table_encoder import TableEncoder
from weald.io import ReadOptions, read_new


def best_times(turns: int, **tasks: Callable[[], object]) -> dict[str, float]:
    times = dict.fromkeys(tasks, np.inf)
    for _ in range(turns):
        for name, task in tasks.items():
            start = time.perf_counter()
            task()
            times[name] = min(times[name], time.perf_counter() - start)
    return times


def beside_peers(times: dict[str, float]) -> str:
    ours = times.pop("weald")
    return f"{ours:.2f} s: " + ", ".join(
        f"{ours / theirs:.2f} x {peer} ({theirs:.2f} s)" for peer, theirs in times.items()
    )


def flights(folder: Path) -> str:
    """Decompressed first, so that time common to all does not flatter the ratio."""
    path = folder / "flights.csv"
    path.write_bytes(gzip.decompress((DATA / "large/flights.csv.gz").read_bytes()))
    times = best_times(
        7,
        weald=lambda: weald.read(path),
        Polars=lambda: pl.read_csv(path, null_values="NA"),
        pandas=lambda: pd.read_csv(path),
    )
    table, theirs = weald.read(path), pl.read_csv(path, null_values="NA")
    numeric = [name for name, dtype in theirs.schema.items() if dtype.is_numeric()]
    same = np.array_equal(table.matrix(numeric), theirs[numeric].to_numpy(), equal_nan=True)
    return f"{beside_peers(times)}; numbers equal to Polars': {same}"


def wide(folder: Path) -> str:
    path, work = folder / "wide.csv", workloads.wide()
    names = [f"g{at}" for at in range(work.X.shape[1])]
    header = ",".join([*names, "class"])
    np.savetxt(path, np.column_stack([work.X, work.y]), "%.6g", ",", header=header, comments="")
    times = best_times(2, weald=lambda: weald.read(path, target="class"), pandas=lambda: pd.read_csv(path))
    table = weald.read(path, target="class")
    encoder, fold = TableEncoder.fit(table, names), table.take(np.arange(160))
    steps = best_times(
        2,
        coding=lambda: TableEncoder.fit(fold, names).transform(fold),
        new_data=lambda: [
            encoder.transform(batch.table)
            for batch in read_new(path, table.schema, names, options=ReadOptions())
        ],
    )
    error = np.abs(table.matrix(names) - work.X).max()
    return (
        f"{beside_peers(times)}; largest error {error:.0e}; coding a fold {steps['coding']:.2f} s; "
        f"as new data {steps['new_data']:.2f} s"
    )


def sms(folder: Path) -> str:
    fits = (weald.fit(DATA / "text/SMSSpamCollection", target="c1", seed=seed) for seed in range(3))
    return f"accuracy {mean_score((model.evaluation for model in fits), 'accuracy')}"


def cdnow(folder: Path) -> str:
    train, test = (
        weald.events(
            DATA / "cdnow/CDNOW_master.txt", id="customer_id", time="date", cutoff=cutoff, horizon=182
        )
        for cutoff in ("1997-06-30", "1997-12-30")
    )
    fits = (weald.fit(train, target="label", seed=seed) for seed in range(3))
    return f"AUC {mean_score((model.evaluate(test) for model in fits), 'auc')}"


def mean_score(evaluations: Iterable[weald.Evaluation], metric: str) -> str:
    scores = [evaluation.to_dict()["metrics"][metric]["value"] for evaluation in evaluations]
    return (
        f"{statistics.mean(scores):.4f}, "
        f"the mean of {len(scores)} seeds ({min(scores):.4f} to {max(scores):.4f})"
    )


BENCHMARKS = {run.__name__: run for run in (flights, wide, sms, cdnow)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    logging.getLogger("weald").setLevel(logging.ERROR)  # the warnings about drift would bury the figures
    for name in names:
        if name != "wide" and not DATA.is_dir():
            print(f"{name:8} skipped: set WEALD_DATA to the folder of public data sets")
            continue
        with tempfile.TemporaryDirectory() as folder:
            print(f"{name:8} {BENCHMARKS[name](Path(folder))}", flush=True)


if __name__ == "__main__":
    main()
