"""How often a fit warns of dependent rows and of order, and what that costs: python -m benchmarks.dependence

A figure is inflated if accuracy or R2 on fresh units, or on later rows, is below its printed interval.
"""

import argparse
import logging
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

import weald
from benchmarks.dependent_tables import KINDS, recordings
from benchmarks.measure import print_table
from benchmarks.workloads import DATA

QUICK = {"trees": 20, "threads": 1}
REAL = {
    "Telco": ("telco/Telco-Customer-Churn.csv", "Churn"),
    "German": ("german/credit-g.arff", "class"),
    "Adult": ("adult/adult.data.gz", "c15"),
    "letter": ("letter/letter-recognition.data", "c1"),
    "Pima": ("medical/pima-indians-diabetes.csv", "c9"),
    "Wisconsin": ("medical/breast-cancer-wisconsin.data", "c11"),
    "Cleveland": ("medical/processed.cleveland.data", "c14"),
    "Bank": ("bank/bank-full.csv.gz", "y"),
    "spambase": ("spambase/spambase.data", "c58"),
    "optdigits": ("digits/optdigits.tra", "c65"),
    "pendigits": ("digits/pendigits.tra", "c17"),
    "California": ("housing/california_housing.csv", "median_house_value"),
    "Ames": ("housing/AmesHousing.tsv", "SalePrice"),
    "colon": ("microarray/alon.csv", "class"),
}


def generated(kind: str, seeds: range) -> list[str]:
    outcomes = []
    for seed in seeds:
        table, fresh = KINDS[kind](np.random.default_rng([seed, list(KINDS).index(kind)]))
        model = weald.fit(table, "y", **QUICK)
        truth, answers = fresh["y"].to_numpy(), model.predict(fresh, threads=1)
        if "decision" in answers.columns:
            metric, true = "accuracy", (answers["decision"].to_numpy() == truth).mean()
        else:
            metric, true = "r2", 1 - ((answers["prediction"].to_numpy() - truth) ** 2).mean() / truth.var()
        outcomes.append((true < model.evaluation.metrics[metric].low, bool(model.safer_splits)))
    inflated, warned = np.array(outcomes).T
    return [kind, str(len(seeds)), _share(warned), str(inflated.sum()), _share(warned[inflated])]


def real_samples(draws: int) -> Iterator[list[str]]:
    """Up to 1,500 rows at random, in that order and sorted by the target."""
    for name, (path, target) in REAL.items():
        table, warned = weald.read(DATA / path, target=target), []
        for seed in range(draws):
            rows = np.random.default_rng(seed).permutation(table.n_rows)[:1500]
            ordered = rows[np.argsort(table.numbers(target)[rows], kind="stable")]
            warned.append(
                [bool(weald.fit(table.take(one), target, **QUICK).safer_splits) for one in (rows, ordered)]
            )
        yield [name, *map(_share, np.array(warned).T)]


def known_cases() -> Iterator[list[str]]:
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(70), 6)
    visits = pl.DataFrame(rng.normal(size=(70, 8))[subject] + 0.2 * rng.normal(size=(420, 8)))
    visits = visits.with_columns(subject=subject, y=rng.integers(2, size=70)[subject])
    visits = visits[rng.permutation(420)]
    cases: dict[str, tuple[Any, str, dict[str, Any]]] = {
        "Coin flips, with subject": (visits, "y", {}),
        "Coin flips, without": (visits.drop("subject"), "y", {}),
        "Voice recordings, generated": (recordings(rng), "y", {}),
        "Bank, without duration": (
            DATA / REAL["Bank"][0],
            "y",
            {"ignore": "duration", "costs": {"yes": {"no": 5}}},
        ),
    }
    for name, (data, target, options) in cases.items():
        for one in weald.fit(data, target, **QUICK, **options).safer_splits:
            yield [
                name,
                one.kind,
                one.column or "",
                one.metric,
                f"{one.usual.value:.3f}",
                f"{one.safer.value:.3f}",
            ]


def added_time(name: str, rounds: int) -> list[str]:
    """Whole files and default settings. The least CPU time of each."""
    path, target = REAL[name]
    weald.fit(weald.read(DATA / path, target=target).take(slice(500)), target, **QUICK)  # loads the kernels
    times, warnings = {True: [], False: []}, 0
    for independent in [True, False] * rounds:
        began = time.process_time()
        warnings += len(weald.fit(DATA / path, target, threads=1, independent=independent).safer_splits)
        times[independent].append(time.process_time() - began)
    without, with_checks = min(times[True]), min(times[False])
    return [name, str(warnings), f"{without:.2f}", f"{with_checks:.2f}", f"{with_checks / without - 1:.1%}"]


def _share(hits: np.ndarray) -> str:
    return f"{hits.sum()} ({hits.mean():.1%})" if len(hits) else ""


def main() -> None:
    parts = ["generated", "real", "known", "time"]
    parser = argparse.ArgumentParser("python -m benchmarks.dependence", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--tables", type=int, default=200, help="of each generated kind")
    parser.add_argument(
        "--first-seed", type=int, default=10_000, help="the thresholds were set on lower ones"
    )
    parser.add_argument("--rounds", type=int, default=2, help="samples of each real table, and timings")
    arguments = parser.parse_args()
    logging.getLogger("weald").setLevel(logging.ERROR)
    if "generated" in arguments.only:
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.tables)
        header = ["Kind", "Tables", "Warned", "Inflated", "Of those, warned"]
        print_table("Generated tables", header, (generated(kind, seeds) for kind in KINDS))
    if "real" in arguments.only:
        header = ["Table", "Shuffled", "Sorted by target"]
        print_table(f"Warnings in {arguments.rounds} samples", header, real_samples(arguments.rounds))
    if "known" in arguments.only:
        print_table("Known cases", ["Table", "Kind", "Column", "Metric", "Usual", "Safer"], known_cases())
    if "time" in arguments.only:
        timed = (added_time(name, arguments.rounds) for name in ("Telco", "Adult", "letter", "German"))
        print_table("CPU seconds", ["Table", "Warnings", "independent=True", "Default", "Added"], timed)


if __name__ == "__main__":
    main()
