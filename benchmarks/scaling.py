"""Beyond the suite: one row, threads, more rows, sparse text, other criteria, size and compiling."""

import os
import pickle
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks import engines, workloads
from benchmarks.measure import in_turn, own_process, print_table, with_peak_memory
from benchmarks.workloads import Workload
from weald import ForestClassifier, TreeClassifier

Rows = Iterator[tuple[str, str]]


def one_row() -> Rows:
    work = workloads.adult()
    models = [
        make(False, work.trees, 0).fit(work.X, work.y)
        for make in (engines.weald, engines.onedal, engines.scikit_learn)
    ]
    rows = work.X_test[:100, None]
    ours, onedal, scikit_learn = (
        taken / len(rows) for taken in in_turn([partial(_predict_each, m, rows) for m in models], rounds=5)
    )
    ratios = f"oneDAL {onedal / ours:.1f} times that, scikit-learn {scikit_learn / ours:.0f}"
    yield "Predict one row, adult", f"{ours * 1e6:.0f} µs; {ratios}"


def threads() -> Rows:
    tall, wide = workloads.tall(), workloads.wide()
    cases = {
        "forest, tall": (partial(ForestClassifier, tall.trees), tall, 9),
        "one tree, tall": (TreeClassifier, tall, 5),
        "one tree, wide": (TreeClassifier, wide, 5),
    }
    for name, (make, work, rounds) in cases.items():
        one, two = _fit_times([make(n_jobs=n_jobs, random_state=0) for n_jobs in (1, 2)], work, rounds)
        yield f"Two threads against one: {name}", f"{one / two:.2f} times as fast ({one:.2f} s, {two:.2f} s)"


def rows() -> Rows:
    for few in (20_000, 200_000):
        fits = [
            partial(engines.weald(False, 20, 0).fit, w.X, w.y) for w in map(workloads.tall, (few, 10 * few))
        ]
        small, large = in_turn(fits, rounds=5)
        yield (
            f"Ten times {few:,} rows of tall",
            f"{large / small:.1f} times the time ({small:.2f} s, {large:.2f} s)",
        )


def variants() -> Rows:
    adult, tall = workloads.adult(), workloads.tall(50_000)
    common = {"n_jobs": engines.THREADS, "random_state": 0}
    for name, ours, theirs in (
        ("entropy", {"criterion": "entropy"}, {"criterion": "entropy"}),
        ("exact splits", {"max_bins": None}, {}),
        ("categories as sets", {"categorical_features": [1, 3, 5, 6, 7, 8, 9, 13]}, {}),
    ):
        pair = ForestClassifier(**common, **ours), RandomForestClassifier(**common, **theirs)
        yield f"Forest with {name}, adult", _against_scikit_learn(*pair, adult, rounds=3)
    pair = TreeClassifier(**common), DecisionTreeClassifier(criterion="entropy", random_state=0)
    yield "One exact tree, 50,000 rows of tall", _against_scikit_learn(*pair, tall, rounds=3)


def sparse() -> Rows:
    work = workloads.text()
    pair = [make(False, work.trees, 0) for make in (engines.weald, engines.scikit_learn)]
    yield "Sparse text, 50,000 documents", _against_scikit_learn(*pair, work, rounds=3)
    with own_process() as process:
        yield "Sparse text, 800,000 documents", process.submit(_large_sparse_fit).result()


def size() -> Rows:
    for name in ("adult", "letter", "california"):
        work = workloads.SUITE[name]()
        models = (make(work.is_regression, work.trees, 0) for make in (engines.weald, engines.scikit_learn))
        ours, theirs = (len(pickle.dumps(model.fit(work.X, work.y))) for model in models)
        yield f"Pickled forest, {name}", f"{ours / 1e6:.1f} MB; scikit-learn {theirs / ours:.0f} times that"


def compiling() -> Rows:
    def cpu_seconds(cache: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", _FIRST_FIT], env=environment, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    with tempfile.TemporaryDirectory() as cache:
        first, later = cpu_seconds(cache), cpu_seconds(cache)
    yield (
        "Compiling for the first weald.fit",
        f"{first - later:.1f} CPU seconds ({first:.1f}, then {later:.1f})",
    )


_FIRST_FIT = """
import numpy as np, weald, polars as pl
rng = np.random.default_rng(0)
numbers, levels, y = rng.random(2000), rng.choice(list("abc"), 2000), rng.choice(list("pq"), 2000)
weald.fit(pl.DataFrame({"number": numbers, "level": levels, "y": y}), target="y")
"""
PARTS: dict[str, Callable[[], Rows]] = {
    part.__name__: part for part in (one_row, threads, rows, variants, sparse, size, compiling)
}


def run(parts: Sequence[str]) -> None:
    print_table("Beyond the suite", ["Measure", "Result"], (row for part in parts for row in _or_skip(part)))


def _or_skip(part: str) -> Rows:
    try:
        yield from PARTS[part]()
    except (FileNotFoundError, ModuleNotFoundError) as error:
        yield part, f"skipped: {error}"


def _predict_each(model: Any, rows: Any) -> None:
    for row in rows:
        model.predict(row)


def _fit_times(models: Sequence[Any], work: Workload, rounds: int) -> list[float]:
    for model in models:
        model.fit(work.X[:40], work.y[:40])  # compiling is not timed
    return in_turn([partial(model.fit, work.X, work.y) for model in models], rounds)


def _against_scikit_learn(ours: Any, theirs: Any, work: Workload, rounds: int) -> str:
    own, other = _fit_times([ours, theirs], work, rounds)
    scores = " against ".join(f"{model.score(work.X_test, work.y_test):.3f}" for model in (ours, theirs))
    return f"{own:.2f} s; scikit-learn {other / own:.1f} times that; accuracy {scores}"


def _large_sparse_fit() -> str:
    work = workloads.text(800_000)
    model = engines.weald(False, work.trees, 0).fit(work.X[:40], work.y[:40])
    [taken], peak = with_peak_memory(lambda: in_turn([partial(model.fit, work.X, work.y)], rounds=1))
    own = work.X.data.nbytes + work.X.indices.nbytes + work.X.indptr.nbytes
    return (
        f"{taken:.0f} s; the matrix takes {own / 1e6:.0f} MB, and the fit {peak / own:.2f} times that, "
        f"forest included; accuracy {model.score(work.X_test, work.y_test):.3f}"
    )
