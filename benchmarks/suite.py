"""The forest suite: fit time, predict time, peak memory and score, beside the peers."""

import importlib.util
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from sklearn.metrics import accuracy_score, r2_score

from benchmarks.engines import ENGINES
from benchmarks.measure import in_turn, own_process, print_table, seconds, with_peak_memory
from benchmarks.workloads import SUITE, Workload

PACKAGES = {"oneDAL": "sklearnex", "YDF": "ydf"}
TOO_SLOW = {("YDF", "wide")}  # it handles each of the 60,000 columns in Python


class Trial(NamedTuple):
    fit: float
    predict: float
    memory: float
    score: float


Results = dict[str, dict[str, list[Trial]]]  # by workload, then by engine


def run(workloads: Sequence[str], engines: Sequence[str], n_seeds: int) -> None:
    for engine in (
        absent := [e for e in engines if e in PACKAGES and not importlib.util.find_spec(PACKAGES[e])]
    ):
        print(f"Skipping {engine}: {PACKAGES[engine]} is not installed.", file=sys.stderr)
    engines, results = [engine for engine in engines if engine not in absent], {}
    for name in workloads:
        try:
            workload = SUITE[name]()
        except FileNotFoundError as error:
            print(f"Skipping {name}: no {error.filename}. Set WEALD_DATA.", file=sys.stderr)
            continue
        print(f"Running {name}", file=sys.stderr, flush=True)
        results[name] = _trials(workload, [e for e in engines if (e, name) not in TOO_SLOW], n_seeds)

    header, ratios = ["Workload", *engines], "times weald's time"
    print_table(f"Fit: weald in seconds, the peers as {ratios}", header, _ratios(results, engines, "fit", 1))
    print_table(
        f"Predict: weald in ms, the peers as {ratios}", header, _ratios(results, engines, "predict", 1e3)
    )
    print_table(
        "Peak memory of the first fit, MB",
        header,
        _cells(results, engines, lambda t: f"{t[0].memory / 1e6:.0f}"),
    )
    print_table(
        f"Accuracy or R2: mean of {n_seeds} seeds, with its standard error",
        header,
        _cells(results, engines, _score),
    )


def _trials(workload: Workload, engines: Sequence[str], n_seeds: int) -> dict[str, list[Trial]]:
    with ExitStack() as stack:
        processes = {engine: stack.enter_context(own_process()) for engine in engines}
        for engine, process in processes.items():
            process.submit(_warm_up, engine, workload).result()
        rounds = [
            [p.submit(_trial, engine, seed).result() for engine, p in processes.items()]
            for seed in range(n_seeds)
        ]
    return {engine: list(trials) for engine, trials in zip(engines, zip(*rounds, strict=True), strict=True)}


_workload: Workload  # of this worker process


def _warm_up(engine: str, workload: Workload) -> None:
    """Imports and compiling are not timed."""
    global _workload
    _workload, X = workload, np.ascontiguousarray(workload.X[:2000, :50])
    ENGINES[engine](workload.is_regression, 4, 0).fit(X, workload.y[:2000]).predict(X)


def _trial(engine: str, seed: int) -> Trial:
    work = _workload
    model = ENGINES[engine](work.is_regression, work.trees, seed)
    fit, memory = with_peak_memory(lambda: seconds(lambda: model.fit(work.X, work.y)))
    if fit < 1:  # too short for one reading on a shared machine
        fit = min(fit, *in_turn([lambda: model.fit(work.X, work.y)], rounds=2))
    try:
        predictions = model.predict(work.X_test)
    except (RuntimeError, ValueError) as error:
        print(f"{engine} cannot predict: {str(error)[:200]}", file=sys.stderr)
        return Trial(fit, np.nan, memory, np.nan)
    [predict] = in_turn([lambda: model.predict(work.X_test)], rounds=3)
    return Trial(
        fit, predict, memory, (r2_score if work.is_regression else accuracy_score)(work.y_test, predictions)
    )


def _ratios(results: Results, engines: Sequence[str], field: str, unit: float) -> Iterator[list[str]]:
    def median(trials: list[Trial] | None) -> float:
        return statistics.median(getattr(trial, field) for trial in trials) if trials else np.nan

    times = np.array(
        [[median(by_engine.get(engine)) for engine in engines] for by_engine in results.values()]
    )
    ratios = times[:, 1:] / times[:, :1]
    for name, own, row in zip(results, times[:, 0], ratios, strict=True):
        yield [name, f"{own * unit:.3g}", *("-" if np.isnan(ratio) else f"{ratio:.1f}" for ratio in row)]
    yield ["geometric mean", "", *(f"{mean:.1f}" for mean in np.exp(np.nanmean(np.log(ratios), axis=0)))]


def _cells(
    results: Results, engines: Sequence[str], cell: Callable[[list[Trial]], str]
) -> Iterator[list[str]]:
    for name, by_engine in results.items():
        yield [name, *(cell(by_engine[engine]) if engine in by_engine else "-" for engine in engines)]


def _score(trials: list[Trial]) -> str:
    scores = np.array([trial.score for trial in trials])
    if np.isnan(scores).any():
        return "-"
    return f"{scores.mean():.4f}" + (
        f" ± {scores.std(ddof=1) / len(scores) ** 0.5:.4f}" if len(scores) > 1 else ""
    )
