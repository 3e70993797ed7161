"""Generated tables whose rows are dependent in a known way, each with fresh rows to find the true figure."""

from collections.abc import Callable
from datetime import date, timedelta

import numpy as np
import polars as pl

FRESH = 3000
Tables = tuple[pl.DataFrame, pl.DataFrame]


class Problem:
    """A signal of random shape and strength, and a target of two classes, three, or a number."""

    def __init__(self, rng: np.random.Generator, narrowest: int = 4) -> None:
        self.rng = rng
        self.rows = int(np.exp(rng.uniform(np.log(150), np.log(900))))
        self.width = int(rng.integers(narrowest, 4 * narrowest + 1))
        self.slopes = self.direction()
        self.strength, self.bend = rng.choice([0, 0.5, 1, 2]), rng.choice([0, 0, 1])
        self.cuts = [None, None, [0.5], [0.5], [0.8], [0.33, 0.67]][rng.integers(6)]
        mixing = np.eye(self.width) + rng.choice([0, 0.3]) * rng.normal(size=(self.width, self.width))
        self.mixing, self.skewed = mixing, rng.random(self.width) < 0.2

    def direction(self) -> np.ndarray:
        slopes = self.rng.normal(size=self.width) * (np.arange(self.width) < 4)
        return slopes / np.linalg.norm(slopes)

    def signal(self, x: np.ndarray) -> np.ndarray:
        return self.strength * (x @ self.slopes + self.bend * x[:, 0] * x[:, 1])

    def tables(self, x: np.ndarray, y: np.ndarray, n_rows: int, **columns: object) -> Tables:
        """The first `n_rows`, and the rest."""
        x = x @ self.mixing
        x = np.where(self.skewed, np.exp(x / 2), x).round(3)
        if self.cuts:
            y = np.array(list("abc"))[np.searchsorted(np.quantile(y[:n_rows], self.cuts), y)]
        frame = pl.DataFrame(x, schema=[f"x{k}" for k in range(self.width)])
        frame = frame.with_columns(*(pl.Series(name, values) for name, values in columns.items()), y=y)
        return frame[:n_rows], frame[n_rows:]

    def shuffled(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame[self.rng.permutation(len(frame))]


def units(rng: np.random.Generator, named: bool) -> Tables:
    """Each unit has its own inputs, which its rows repeat with noise, and its own effect on the target."""
    problem = Problem(rng)
    size = min(rng.choice([2, 3, 5, 8, 15, 30]), problem.rows // 20)
    count = problem.rows // size
    sizes = np.full(count, size) if rng.random() < 0.5 else 1 + rng.poisson(size - 1, count)
    unit = np.r_[np.repeat(np.arange(count), sizes), count + np.arange(FRESH)]
    centres, jitter = rng.normal(size=(count + FRESH, problem.width)), rng.uniform(0.05, 1 if named else 0.5)
    x = centres[unit] + jitter * rng.normal(size=(len(unit), problem.width))
    noise = rng.choice([0, 0.3, 0.6, 1])
    y = problem.signal(x if noise else centres[unit]) + rng.normal(size=count + FRESH)[unit]
    columns = {}
    if named:
        numbers = (rng.permutation(count + FRESH) if rng.random() < 0.5 else np.arange(count + FRESH))[unit]
        name = rng.choice(["subject", "patient_id", "source", "k"])
        columns[str(name)] = numbers if rng.random() < 0.5 else [f"u{number}" for number in numbers]
    table, fresh = problem.tables(x, y + noise * rng.normal(size=len(y)), sizes.sum(), **columns)
    return (problem.shuffled(table) if rng.random() < 0.5 else table), fresh


def drift(rng: np.random.Generator) -> Tables:
    """The level, the slopes or the noise changes in time. The fresh rows span a further fifth."""
    problem = Problem(rng)
    n_rows, amount = problem.rows, rng.uniform(0.5, 2)
    times = np.r_[np.arange(n_rows) / n_rows, np.sort(rng.uniform(1, 1.2, FRESH))]
    x, noise = rng.normal(size=(len(times), problem.width)), rng.normal(size=len(times))
    walks = rng.normal(size=(121, 4)).cumsum(axis=0)[(100 * times).astype(int)] / 5
    change = rng.choice(["trend", "step", "walk", "slopes", "noise", "series"])
    if change == "series":  # inputs and target wander apart
        x[:, :3] = 0.3 * x[:, :3] + walks[:, 1:]
    y = problem.signal(x) + rng.choice([0.5, 1]) * noise
    y += amount * {
        "trend": 2 * times,
        "step": 1.5 * (times > rng.uniform(0.5, 0.9)),
        "slopes": 2 * times * (x @ problem.direction()) - x @ problem.slopes,
        "noise": 2 * times**2 * noise,
    }.get(change, walks[:, 0])
    if rng.random() < 0.5:
        return problem.tables(x, y, n_rows)
    days = [date(2020, 1, 1) + timedelta(int(1000 * time)) for time in times]
    table, fresh = problem.tables(x, y, n_rows, seen=days)
    return (problem.shuffled(table) if rng.random() < 0.5 else table), fresh


def independent(rng: np.random.Generator) -> Tables:
    """With what might pass for dependence: categories and counts that matter, clusters, dates, sorting."""
    problem = Problem(rng, rng.choice([2, 4]))
    size = problem.rows + FRESH
    x = rng.normal(size=(size, problem.width))
    if rng.random() < 0.25:
        x += 2 * rng.normal(size=(5, problem.width))[rng.integers(5, size=size)]
    y, columns = problem.signal(x) + rng.choice([0.1, 0.5, 1]) * rng.normal(size=size), {}
    if rng.random() < 0.5:
        levels = rng.integers(rng.choice([3, 8, 12, 20]), size=size)
        columns["region"], y = [f"r{level}" for level in levels], y + rng.normal(size=20)[levels]
    if rng.random() < 0.5:
        columns["age"] = rng.integers(18, 80, size)
        y += (columns["age"] - 50) / 18
    if rng.random() < 0.25:
        columns["shop"] = [f"s{shop}" for shop in rng.integers(100, size=size)]
    if rng.random() < 0.25:
        columns["seen"] = [date(2020, 1, 1) + timedelta(int(day)) for day in rng.integers(1000, size=size)]
    table, fresh = problem.tables(x, y, problem.rows, **columns)
    return (table.sort("y", maintain_order=True) if rng.random() < 0.4 else table), fresh


def recordings(rng: np.random.Generator) -> pl.DataFrame:
    """42 numbered patients with about 140 noisy voice recordings each, and a slowly rising score."""
    patient = np.repeat(np.arange(42), rng.integers(110, 170, 42))
    day = rng.uniform(0, 180, len(patient))
    voice = 0.6 * rng.normal(size=(42, 16))[patient] + rng.normal(size=(len(patient), 16))
    score = rng.normal(29, 10, 42)[patient] + rng.normal(0.015, 0.02, 42)[patient] * day
    own = {"age": rng.integers(45, 85, 42)[patient], "sex": rng.integers(2, size=42)[patient]}
    return pl.DataFrame({"subject#": patient + 1, **own, "test_time": day, "y": score}).hstack(
        pl.DataFrame(voice)
    )


KINDS: dict[str, Callable[[np.random.Generator], Tables]] = {
    "units with a column": lambda rng: units(rng, True),
    "units with no column": lambda rng: units(rng, False),
    "drift": drift,
    "independent": independent,
}
