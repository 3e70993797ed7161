"""How often the 95% intervals hold the truth, by simulation: python -m benchmarks.evaluation

The truth is each metric's value on 300,000 rows. Beside each result is that of counting rows as independent.
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.measure import print_table
from weald.decision.policy import Policy
from weald.evaluation.predictions import Forecast, Origin, Predictions
from weald.pipeline.scoring import score

ROWS = 600
POLICY = Policy(("no", "yes"), (), ((0, 1), (5, 0)), "yes")
# The rows in a group, whether they have weights, and how many times each is tested.
DESIGNS = {
    "independent": (1, False, 1),
    "weights": (1, True, 1),
    "repeats": (1, False, 5),
    "groups-of-5": (5, False, 1),
    "groups-of-30": (30, False, 1),
}


def draw(rng: np.random.Generator, n_rows: int, size: int, weighted: bool, repeats: int) -> Predictions:
    """A group shares its class and most of its score. Each repeat adds a little noise of its own."""
    groups = np.arange(n_rows) // size
    truth = (rng.random(n_rows) < 0.3).astype(int)[groups]
    margin = 2 * truth - 1.85 + rng.normal(size=n_rows)[groups] + rng.normal(size=n_rows) / 2
    rows = np.tile(np.arange(n_rows), repeats)
    chance = 1 / (1 + np.exp(rng.normal(-margin[rows], 0.2)))
    weights = rng.lognormal(0, 1, n_rows)[rows] if weighted else None
    forecast = Forecast(np.column_stack([1 - chance, chance]))
    return Predictions(
        forecast, truth[rows], POLICY.classes, Origin.NEW_ROWS, None, weights, groups[rows], rows
    )


def coverage(name: str, draws: int) -> list[str]:
    rng = np.random.default_rng(0)
    true = score(draw(rng, 300_000, 1, False, 1), POLICY, None).metrics
    held = []
    for _ in range(draws):
        own = draw(rng, ROWS, *DESIGNS[name])
        naive = replace(own, weights=None, groups=None, rows=None)
        found = (score(one, POLICY, None).metrics for one in (own, naive))
        held.append(
            [
                [key in one and one[key].low <= true[key].value <= one[key].high for key in true]
                for one in found
            ]
        )
    own, naive = np.mean(held, axis=0)
    worst = f"{own.min():.1%} ({list(true)[own.argmin()]})"
    return [name, f"{own.mean():.1%}", worst, "" if name == "weights" else f"{naive.mean():.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.evaluation", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--draws", type=int, default=400)
    arguments = parser.parse_args()
    print_table(
        f"Intervals that hold the truth, in {arguments.draws} draws of {ROWS} rows",
        ["Rows", "Mean over the metrics", "Worst metric", "Counting rows as independent"],
        (coverage(name, arguments.draws) for name in arguments.only),
    )


if __name__ == "__main__":
    main()
