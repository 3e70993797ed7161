"""Made the inputs and records in this folder, with release 9234fc9 installed.

They stand for what users of that release hold, so they are never made again. A later release gets a folder
beside this one. It was run as: python -m tests.release.9234fc9.make
"""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from tests.release.commands import SESSIONS
from tests.release.jobs import JOBS
from tests.release.recording import record_commands, record_interface, record_pickles

HERE = Path(__file__).parent


def customers(rows, seed):
    rng = np.random.default_rng(seed)
    plan, tenure = rng.choice(["monthly", "yearly", "family"], rows), rng.integers(1, 60, rows)
    usage = rng.gamma(4, 5, rows).round(2)
    risk = 1 / (1 + np.exp(tenure / 8 - 2 - 3 * (plan == "monthly")))
    spend = (2 * usage + 20 * (plan == "family") + tenure / 2 + rng.normal(0, 5, rows)).round(2)
    topics = rng.choice(["bill", "router", "price"], rows)
    columns = {
        "customer_id": [f"C{seed}-{row:04}" for row in range(rows)],
        "plan": plan,
        "tenure": tenure,
        "months": tenure + rng.integers(0, 3, rows),
        "usage": pl.Series(np.where(rng.random(rows) < 0.08, np.nan, usage), nan_to_null=True),
        "noise": rng.normal(size=rows).round(3),
        "calls": rng.poisson(2, rows),
        "age": rng.integers(18, 80, rows),
        "size": rng.choice(["S", "M", "L"], rows),
        "joined": [date(2020, 1, 1) + timedelta(int(day)) for day in rng.integers(0, 400, rows)],
        "remark": [f"call {row} was about the {topic} and word{row % 7}" for row, topic in enumerate(topics)],
        "branch": rng.integers(0, 40, rows),
        "weight": rng.uniform(0.5, 2, rows).round(2),
        "churn": np.where(rng.random(rows) < risk, "Yes", "No"),
        "tier": np.array(["low", "middle", "high"])[np.digitize(spend, [50, 70])],
        "spend": spend,
    }
    return pl.DataFrame(columns)


def inputs():
    folder, row = HERE / "inputs", pl.int_range(pl.len())
    folder.mkdir()
    customers(150, 0).write_csv(folder / "train.csv")
    customers(24, 1).with_columns(
        tenure=pl.when(row % 4 > 0).then("tenure"),
        plan=pl.when(row == 2).then(pl.lit("student")).otherwise("plan"),
    ).write_csv(folder / "new.csv")
    rng, (y, x) = np.random.default_rng(2), np.indices((48, 48))
    truth = 1 + (np.sin(x / 4) * np.cos(y / 5) > 0)
    np.save(folder / "image.npy", (70 * truth + rng.normal(0, 40, truth.shape)).clip(0, 255).astype(np.uint8))
    np.save(folder / "labels.npy", np.where(rng.random(truth.shape) < 0.3, truth, 0).astype(np.uint8))


if __name__ == "__main__":
    inputs()
    record_pickles(HERE, JOBS)
    record_commands(HERE, SESSIONS)
    record_interface(HERE)
