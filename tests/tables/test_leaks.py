import numpy as np
import polars as pl

from weald import read
from weald.tables import target_warnings
from weald.tables.profile import repeated_rows


def warned(columns):
    table = read(pl.DataFrame(columns), target="y")
    inputs = [column.name for column in table.schema if column.kind.is_input]
    return {note.column: note.kind for note in target_warnings(table, "y", inputs)}


def test_copies_of_the_target_are_leaks_but_a_good_predictor_is_not():
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(2, size=600))
    columns = {
        "y": np.array(["stay", "leave"])[y],
        "copy": y,
        "score": y + rng.random(600) * 0.9,
        "reason": [f"r{rng.integers(9)}" if left else None for left in y],
        "strong": y + rng.normal(0, 0.35, 600),
        "coin": rng.integers(2, size=600),
        "town": [f"t{n}" for n in rng.integers(400, size=600)],
        "test": np.where(rng.random(600) < 0.1 + 0.4 * y, np.nan, rng.random(600)),
        "holes": np.where(rng.random(600) < 0.3, np.nan, rng.random(600)),
    }
    assert warned(columns) == {"copy": "leak", "score": "leak", "reason": "leak", "test": "telling-gaps"}


def test_a_numeric_target_in_other_units_is_a_leak():
    rng = np.random.default_rng(0)
    y = rng.normal(size=300)
    assert warned({"y": y, "cents": np.exp(y), "related": y + rng.normal(0, 0.4, 300)}) == {"cents": "leak"}


def test_luck_among_thousands_of_columns_is_no_leak():
    noise = np.random.default_rng(0).normal(size=(3000, 12))
    assert warned({"y": [0, 1] * 6} | {f"g{at}": column for at, column in enumerate(noise)}) == {}


def test_repeated_rows():
    table = read(pl.DataFrame({"a": [1, 2, 1, None, None, 1], "b": [2, 1, 2, 0, 0, 3]}))
    assert repeated_rows(table, ["a", "b"]).tolist() == [2, 4]
