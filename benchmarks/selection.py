"""Choosing columns, honestly and quickly: python -m benchmarks.selection [--only NAME ...]"""

import argparse
import logging
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import mutual_info_classif

import weald
from benchmarks import workloads
from benchmarks.measure import own_process, print_table, with_peak_memory
from benchmarks.workloads import DATA

THREADS = 2
MADELON_RELEVANT = {
    28,
    48,
    64,
    105,
    128,
    153,
    241,
    281,
    318,
    336,
    338,
    378,
    433,
    442,
    451,
    453,
    455,
    472,
    475,
    493,
}
# With the --max-columns of each.
ON_NOISE = {"mutual-info": 20, "tree": None, "importance": None, "shadow": None, "forward": 3, "auto": None}


class Line(NamedTuple):
    what: str
    found: str
    goal: str = ""
    met: bool = True


class Timed(NamedTuple):
    result: Any
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.3g} s ({self.cpu:.3g} CPU s)"


def timed(work: Callable[[], Any]) -> Timed:
    wall, cpu = time.perf_counter(), time.process_time()
    return Timed(work(), time.perf_counter() - wall, time.process_time() - cpu)


def frame(X: np.ndarray, y: np.ndarray) -> pl.DataFrame:
    return pl.from_numpy(X, schema=[f"x{k}" for k in range(X.shape[1])], orient="row").with_columns(y=y)


def accuracy(evaluation: weald.Evaluation) -> float:
    return evaluation.metrics["accuracy"].value


def noise() -> Iterator[Line]:
    """Any error far from 50% would mean that labels had leaked into the selection."""
    for method, most in ON_NOISE.items():
        errors = []
        for seed in range(10):
            table = frame(np.random.default_rng(seed).standard_normal((100, 5000)), np.arange(100) % 2)
            model = weald.fit(
                table, "y", select=method, max_columns=most, trees=100, seed=seed, threads=THREADS
            )
            errors.append(1 - accuracy(model.evaluation))
        mean = statistics.mean(errors)
        found = f"{mean:.1%} ({min(errors):.0%} to {max(errors):.0%})"
        yield Line(f"Noise, 100 x 5,000: error reported with `{method}`", found, "at least 43%", mean >= 0.43)


def madelon_part(part: str) -> tuple[np.ndarray, np.ndarray]:
    [values], labels = (
        (DATA / "madelon").glob(f"madelon_{part}.data*"),
        DATA / f"madelon/madelon_{part}.labels",
    )
    return np.loadtxt(values), np.loadtxt(labels).astype(int)


def shadow() -> Iterator[Line]:
    from boruta import BorutaPy

    def tally(support: np.ndarray) -> tuple[int, int]:
        chosen = set(np.flatnonzero(support).tolist())
        return len(chosen & MADELON_RELEVANT), len(chosen - MADELON_RELEVANT)

    X, y = madelon_part("train")
    weald.ShadowSelector(max_iter=12).fit(X[:1100, :30], y[:1100])  # compiles
    ours = timed(lambda: weald.ShadowSelector(random_state=0, n_jobs=THREADS).fit(X, y).support_)
    forest = RandomForestClassifier(max_depth=7, n_jobs=THREADS)
    peer = timed(
        lambda: BorutaPy(forest, n_estimators="auto", max_iter=30, random_state=0).fit(X, y).support_
    )
    (true, false), ratio = tally(ours.result), peer.wall / ours.wall
    found = f"{true} and {false}; BorutaPy {' and '.join(map(str, tally(peer.result)))}"
    yield Line(
        "Madelon, `shadow`: relevant and false columns",
        found,
        "19 of 20; at most 2",
        true >= 19 and false <= 2,
    )
    yield Line(
        "Madelon, `shadow`: times faster than BorutaPy",
        f"{ratio:.0f}: {ours} against {peer}",
        "10",
        ratio >= 10,
    )


def madelon() -> Iterator[Line]:
    train, valid = (frame(*madelon_part(part)) for part in ("train", "valid"))
    models = [
        weald.fit(train, "y", select="auto", test=valid, seed=seed, threads=THREADS) for seed in range(3)
    ]
    scores = [accuracy(model.evaluation) for model in models]
    each = ", ".join(
        f"{score:.3f} with {len(model.columns)}" for score, model in zip(scores, models, strict=True)
    )
    mean = statistics.mean(scores)
    yield Line("Madelon, `auto`: validation accuracy", f"{mean:.3f} ({each} columns)", "0.89", mean >= 0.89)


def pair() -> Iterator[Line]:
    X = np.random.default_rng(0).standard_normal((500, 2000))
    selected = weald.select(frame(X, (X[:, 7] > 0) ^ (X[:, 1500] > 0)), "y", threads=THREADS)
    found = f"{', '.join(selected.columns)}; accuracy {accuracy(selected.evaluation):.3f}"
    yield Line(
        "Exclusive-or, 500 x 2,000: `auto` chooses",
        found,
        "x7, x1500",
        set(selected.columns) == {"x7", "x1500"},
    )


def information() -> Iterator[Line]:
    data, part = workloads.wide(), 1000
    selector = weald.FilterSelector("mutual-info", 100, n_jobs=1).fit(data.X[:, :part], data.y)  # compiles
    ours = timed(lambda: selector.fit(data.X, data.y).scores_)
    peer = timed(lambda: mutual_info_classif(data.X[:, :part], data.y, random_state=0))
    whole = peer.wall * data.X.shape[1] / part
    found = f"{whole / ours.wall:.0f}: {ours} against {whole:.0f} s, extrapolated from {part:,} columns"
    yield Line(
        "`wide`, mutual information on one thread: times faster than scikit-learn",
        found,
        "100",
        whole >= 100 * ours.wall,
    )
    hits = [int((np.argsort(-scores[:part])[:100] < 100).sum()) for scores in (ours.result, peer.result)]
    yield Line("Relevant among the best 100 of those 1,000 columns", f"{hits[0]}; scikit-learn {hits[1]}")


def _fit_file(path: Path) -> tuple[Timed, float]:
    logging.getLogger("weald").setLevel(logging.ERROR)

    def work() -> None:
        weald.fit(path, "y", select="auto", threads=THREADS).save(path.with_suffix(".weald"))

    return with_peak_memory(lambda: timed(work))


def wide() -> Iterator[Line]:
    data = workloads.wide()
    peer = timed(lambda: RandomForestClassifier(500, n_jobs=THREADS, random_state=0).fit(data.X, data.y))
    with tempfile.TemporaryDirectory() as folder, own_process() as process:
        path = Path(folder) / "wide.csv"
        frame(data.X, data.y).write_csv(path, float_precision=4)
        weald.fit(frame(data.X[:60, :300], data.y[:60]), "y", select="auto", folds=2)  # compiles
        ours, memory = process.submit(_fit_file, path).result()
        size, loading = (
            path.with_suffix(".weald").stat().st_size,
            timed(lambda: weald.load(path.with_suffix(".weald"))),
        )
    model, ratio = loading.result, ours.wall / peer.wall
    test = pl.DataFrame({name: data.X_test[:, int(name[1:])] for name in model.columns} | {"y": data.y_test})
    own, theirs = accuracy(model.evaluate(test)), peer.result.score(data.X_test, data.y_test)
    what = "`wide`, `fit --select auto` from CSV, in scikit-learn fits of 500 trees"
    yield Line(what, f"{ratio:.1f}: {ours} against {peer}", "at most 5", ratio <= 5)
    yield Line("Its memory", f"{memory / 1e9:.2f} GB", "under 2 GB", not memory >= 2e9)
    found = f"{own:.3f} with {len(model.columns)} columns; scikit-learn {theirs:.3f}"
    yield Line("Its test accuracy", found, "higher", own > theirs)
    yield Line("Its model file", f"{size / 1000:.0f} kB, loaded in {1000 * loading.wall:.0f} ms")


def golub() -> Iterator[Line]:
    table = pl.read_csv(DATA / "microarray/golub.csv.gz", infer_schema_length=None)
    results = []
    for seed in range(5):
        model = weald.fit(
            table[34:], "class", select="auto", max_columns=50, test=table[:34], seed=seed, threads=THREADS
        )
        results.append((round(34 * (1 - accuracy(model.evaluation))), len(model.columns)))
    found = ", ".join(f"{errors} with {genes}" for errors, genes in results)
    what = "Golub's split, `auto --max-columns 50`: errors in 34, and genes"
    yield Line(what, found, "at most 4 on average", statistics.mean(errors for errors, _ in results) <= 4)


CHECKS = {check.__name__: check for check in (noise, shadow, madelon, pair, information, wide, golub)}
NEED_DATA = {"shadow", "madelon", "golub"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS))
    names = parser.parse_args().only
    if not DATA.is_dir() and (absent := NEED_DATA.intersection(names)):
        print(f"Skipped {', '.join(sorted(absent))}: set WEALD_DATA to the folder of public data sets.")
        names = [name for name in names if name not in absent]
    logging.getLogger("weald").setLevel(logging.ERROR)
    met = []

    def rows() -> Iterator[list[str]]:
        for name in names:
            for line in CHECKS[name]():
                met.append(line.met)
                yield [line.what, line.found, line.goal, line.goal and ("yes" if line.met else "no")]

    print_table(f"Selection, on {THREADS} threads", ["Check", "Found", "Goal", "Met"], rows())
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
