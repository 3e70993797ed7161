"""Predicting with half of the test cells removed at random: python -m benchmarks.missing [--only PART]

Training rows are complete. The peer is scikit-learn's KNNImputer followed by its forest of 100 trees.
"""

import argparse
import logging
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import KNNImputer
from sklearn.pipeline import make_pipeline

import weald
from benchmarks import workloads
from benchmarks.measure import print_table
from benchmarks.workloads import DATA, Workload
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.core.tasks import usable_cores
from weald.decision.calibration import Calibration
from weald.imputation import METHODS, Imputer, fit_imputer
from weald.imputation.averaging import OverCompletions
from weald.learners.fitted_forest import FittedForest
from weald.learners.forest import ForestLearner

LEAST_ACCURACY, LEAST_SPEED_UP = {"optdigits": 0.92, "letter": 0.78}, 5
_MOST_TEST_ROWS = 2000  # in comparing the methods


def optdigits() -> Workload:
    train, test = (np.loadtxt(DATA / f"digits/optdigits.{end}", delimiter=",") for end in ("tra", "tes"))
    return Workload(train[:, :-1], train[:, -1].astype(int), test[:, :-1], test[:, -1].astype(int), 100)


def letter() -> Workload:
    """The usual split: the first 16,000 rows and the last 4,000."""
    table = pl.read_csv(DATA / "letter/letter-recognition.data", has_header=False)
    X, y = table[:, 1:].to_numpy().astype(float), np.unique(table[:, 0], return_inverse=True)[1]
    return Workload(X[:16_000], y[:16_000], X[16_000:], y[16_000:], 100)


def madelon() -> Workload:
    """480 of its 500 columns are noise."""
    names = "train.data.gz", "train.labels", "valid.data", "valid.labels"
    X, y, X_test, y_test = (np.loadtxt(DATA / f"madelon/madelon_{name}") for name in names)
    return Workload(X, (y > 0).astype(int), X_test, (y_test > 0).astype(int), 100)


def with_gaps(X: np.ndarray, share: float = 0.5, seed: int = 0) -> np.ndarray:
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def timed(clock: Callable[[], float], work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    began = clock()
    return work(*arguments), clock() - began


def against_the_peer(
    name: str, data: Workload, threads: int, clock: Callable[[], float]
) -> Iterator[list[str]]:
    X, y, X_test = data.X, data.y, with_gaps(data.X_test)
    peer = make_pipeline(KNNImputer(), RandomForestClassifier(n_jobs=threads, random_state=0))
    peer_fit = timed(clock, peer.fit, X, y)[1]
    answers, peer_predict = timed(clock, peer.predict, X_test)
    yield [name, "scikit-learn", f"{(answers == data.y_test).mean():.3f}", f"{peer_predict:.2f}", "", "", ""]

    def row(who: str, predict: Callable[[], np.ndarray], fit: float | None) -> list[str]:
        predict()
        answers, took = timed(clock, predict)
        accuracy, ratio = (answers == data.y_test).mean(), peer_predict / took
        whole = "" if fit is None else f"{(peer_fit + peer_predict) / (fit + took):.1f}"
        met = accuracy >= LEAST_ACCURACY[name] and ratio >= LEAST_SPEED_UP
        return [name, who, f"{accuracy:.3f}", f"{took:.2f}", f"{ratio:.1f}", whole, "yes" if met else "no"]

    own = weald.MarginalizingClassifier(n_jobs=threads, random_state=0).fit(X, y)  # compiles, if need be
    yield row("`MarginalizingClassifier`", lambda: own.predict(X_test), timed(clock, own.fit, X, y)[1])
    model, table = _model(data, threads=threads), pl.DataFrame(X_test, orient="row")
    yield row(
        "`weald.fit`", lambda: model.predict(table, threads=threads)["decision"].cast(int).to_numpy(), None
    )


def _model(data: Workload, **options: Any) -> weald.Model:
    table = pl.DataFrame(data.X, orient="row").with_columns(y=data.y)
    return weald.fit(table, target="y", task="classify", **options)


def _imputers(data: Workload) -> tuple[FittedForest, Target, dict[str, Imputer]]:
    matrix = FeatureMatrix.numeric(data.X.astype(float))
    target = Target(data.y, 0 if data.is_regression else int(data.y.max()) + 1)
    forest, owners = ForestLearner().fit(matrix, target, 0), np.arange(matrix.n_features)
    return (
        forest,
        target,
        {name: fit_imputer(name, matrix, owners, target, forest, 0) for name in METHODS[1:]},
    )


def scores_by_method(data: Workload) -> dict[str, str]:
    forest, target, imputers = _imputers(data)
    calibrate = Calibration.fit(forest.out_of_bag, target).apply
    X, truth = data.X_test[:_MOST_TEST_ROWS].astype(float), data.y_test[:_MOST_TEST_ROWS]
    rows = FeatureMatrix.numeric(with_gaps(X))
    donors = imputers["donors"].averager.filler
    alike = replace(donors, relevance=np.full(len(donors.relevance), 1 / len(donors.relevance)))
    imputers["donors, if all columns counted alike"] = replace(
        imputers["donors"], averager=OverCompletions(alike)
    )
    answers = {name: imputer.predict(rows, forest, calibrate) for name, imputer in imputers.items()}
    answers["branches, if not calibrated"] = imputers["branches"].predict(rows, forest, np.asarray)
    answers["nothing missing"] = calibrate(forest.predict(FeatureMatrix.numeric(X)))
    return {
        name: f"{(p.argmax(axis=1) == truth).mean():.3f} / {-np.log(p[np.arange(len(p)), truth]).mean():.2f}"
        for name, p in answers.items()
    }


def interval_rows() -> Iterator[list[str]]:
    data = workloads.california()
    forest, _, imputers = _imputers(data)
    X, truth = data.X_test[:_MOST_TEST_ROWS].astype(float), data.y_test[:_MOST_TEST_ROWS]

    def cell(imputer: Imputer, share: float) -> str:
        rows = FeatureMatrix.numeric(with_gaps(X, share))
        lower, upper = imputer.bounds(
            rows, lambda some, _: np.column_stack(forest.intervals(some, 0.9)), forest, coverage=0.9
        ).T
        return f"{((lower <= truth) & (truth <= upper)).mean():.1%} / {(upper - lower).mean() / 1000:.0f}"

    for name, imputer in imputers.items():
        yield [name, *(cell(imputer, share) for share in (0, 0.1, 0.5, 0.8))]


def size_row(name: str, data: Workload) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        _model(data, folds=2).save(path := Path(folder) / "model.weald")
        with zipfile.ZipFile(path) as archive:
            parts = [
                sum(entry.compress_size for entry in archive.infolist() if word in entry.filename)
                for word in ("", "imputer/", "leaf_counts")
            ]
    return [name, *(f"{size / 1000:,.0f}" for size in parts)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["peer", "methods", "intervals", "sizes"])
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument(
        "--cpu", action="store_true", help="time the processor, not the wall: for a busy machine"
    )
    arguments = parser.parse_args()
    if not DATA.is_dir():
        print("Skipped: the public data sets are absent. Set WEALD_DATA to their folder.")
        return 0
    logging.getLogger("weald").setLevel(logging.ERROR)
    tables = {make.__name__: make() for make in (optdigits, letter, workloads.spambase, madelon)}
    rows, clock = [], time.process_time if arguments.cpu else time.perf_counter
    if arguments.only in (None, "peer"):
        rows = [
            row
            for name in LEAST_ACCURACY
            for row in against_the_peer(name, tables[name], arguments.threads, clock)
        ]
        header = ["Table", "By", "Accuracy", "Predict, s", "Times faster", "With the fit", "Goals met"]
        print_table("Against KNNImputer and a forest", header, rows)
    if arguments.only in (None, "methods"):
        scores = [scores_by_method(data) for data in tables.values()]
        lines = ([name, *(own[name] for own in scores)] for name in scores[0])
        print_table("Accuracy / log loss", ["Method", *tables], lines)
    if arguments.only in (None, "intervals"):
        header = ["Method", "Nothing missing", "10%", "50%", "80%"]
        print_table("California: coverage of 90% intervals / width in $1,000", header, interval_rows())
    if arguments.only in (None, "sizes"):
        header = ["Table", "Whole file", "Donors", "Leaf counts"]
        print_table("The model file, in kB", header, (size_row(*item) for item in tables.items()))
    return int(any(row[-1] == "no" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
