"""How good the decisions are, from the raw files: python -m benchmarks.decisions [NAME ...]

Each figure is the mean over seeds of a whole `weald.fit` with default settings.
"""

import argparse
import logging
import os
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import weald

DATA = Path(os.environ.get("WEALD_DATA", Path(__file__).parents[2] / "shared" / "data"))


def telco(seed: int) -> weald.Evaluation:
    path = DATA / "telco" / "Telco-Customer-Churn.csv"
    return weald.fit(path, target="Churn", costs={"Yes": {"No": 5}}, seed=seed).evaluation


def german(seed: int) -> weald.Evaluation:
    return weald.fit(DATA / "german" / "german.data", target="c21", costs={2: {1: 5}}, seed=seed).evaluation


def adult(seed: int) -> weald.Evaluation:
    model = weald.fit(DATA / "adult" / "adult.data.gz", target="c15", seed=seed)
    return model.evaluate(DATA / "adult" / "adult.test.gz")


def california(seed: int) -> weald.Evaluation:
    path = DATA / "housing" / "california_housing.csv"
    return weald.fit(path, target="median_house_value", seed=seed).evaluation


def california_held_out(seed: int) -> weald.Evaluation:
    table = pl.read_csv(DATA / "housing" / "california_housing.csv")
    held_out = pl.Series(np.random.default_rng(seed).permutation(table.height) < table.height // 4)
    model = weald.fit(table.filter(~held_out), target="median_house_value", seed=seed)
    return model.evaluate(table.filter(held_out))


@dataclass(frozen=True)
class Workload:
    run: Callable[[int], weald.Evaluation]
    tested_on: str
    metric: str
    least: float = 0.0
    most: float = 1.0

    @property
    def goal(self) -> str:
        if self.least and self.most < 1:
            return f"{self.least} to {self.most}"
        return f"at least {self.least}" if self.least else f"at most {self.most}"


WORKLOADS = {
    "telco": Workload(telco, "5 folds", "loss", most=0.44),
    "german": Workload(german, "5 folds", "loss", most=0.55),
    "adult": Workload(adult, "the test file", "accuracy", least=0.862),
    "california": Workload(california, "5 folds", "r2", least=0.81),
    "intervals": Workload(california_held_out, "a quarter of California", "coverage", 0.87, 0.93),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"any of {', '.join(WORKLOADS)}; all by default"
    )
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(WORKLOADS):
        parser.error(f"no workload is named {', '.join(sorted(unknown))}")
    if not DATA.is_dir():
        print("Skipped: the public data sets are absent. Set WEALD_DATA to their folder.")
        return 0

    logging.getLogger("weald").setLevel(logging.ERROR)  # the same warnings for each seed would bury the table
    print("| Workload | Tested on | Metric | Mean | Over seeds | Goal | Met |\n|---|---|---|---|---|---|---|")
    missed = False
    for name in arguments.names or WORKLOADS:
        workload = WORKLOADS[name]
        values = [workload.run(seed).metrics[workload.metric].value for seed in range(arguments.seeds)]
        mean = statistics.mean(values)
        met = workload.least <= mean <= workload.most
        missed |= not met
        cells = [
            name,
            workload.tested_on,
            workload.metric,
            f"{mean:.4f}",
            f"{min(values):.4f} to {max(values):.4f}",
        ]
        print("|", " | ".join([*cells, workload.goal, "yes" if met else "no"]), "|", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
