"""How often a segment is called clearly worse, by simulation: python -m benchmarks.segments

Forecasts are the true chances, but in a "worse" design the first segment's are half noise.
"""

import argparse

import numpy as np
from scipy.special import expit

from benchmarks.measure import print_table
from weald.decision.policy import Policy
from weald.evaluation.predictions import Forecast, Origin, Predictions
from weald.evaluation.segments import Segmentation
from weald.pipeline.breakdown import Breakdown

ROWS = 2_000
POLICY = Policy(("no", "yes"), (), ((0, 1), (1, 0)), "yes")
# The number of segments, the spread of their log odds, and whether the first is worse.
DESIGNS = {
    "5 alike": (5, 0, False),
    "30 alike": (30, 0, False),
    "5 base rates": (5, 1, False),
    "5, one worse": (5, 0, True),
}


def is_any_worse(rng: np.random.Generator, count: int, spread: float, worse: bool) -> bool:
    codes, (signal, noise) = rng.integers(count, size=ROWS), 1.5 * rng.normal(size=(2, ROWS))
    base = rng.normal(-1, spread, count)[codes]
    truth = (rng.random(ROWS) < expit(base + signal)).astype(int)
    chance = expit(base + np.where(worse & (codes == 0), (signal + noise) / 2, signal))
    rows = Predictions(
        Forecast(np.column_stack([1 - chance, chance])), truth, POLICY.classes, Origin.NEW_ROWS
    )
    by = Segmentation("segment", tuple(map(str, range(count))), codes)
    return any(
        one.shortfall and not one.shortfall.by_mix
        for one in Breakdown(rows, POLICY, None).segments([by], None)
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.segments", description=__doc__)
    parser.add_argument("--draws", type=int, default=200)
    draws, rng = parser.parse_args().draws, np.random.default_rng(0)
    print_table(
        f"Tables with a segment that is called clearly worse, in {draws} draws of {ROWS:,} rows",
        ["Segments", "Share"],
        (
            [name, f"{np.mean([is_any_worse(rng, *design) for _ in range(draws)]):.1%}"]
            for name, design in DESIGNS.items()
        ),
    )


if __name__ == "__main__":
    main()
