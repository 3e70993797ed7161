import numpy as np
import polars as pl
import pytest
from sklearn.compose import ColumnTransformer

import weald

RANDOM = np.random.default_rng(0)
SIGNAL = RANDOM.integers(0, 2, 400)
TABLE = pl.DataFrame(
    {
        "signal": SIGNAL,
        "levels": [f"k{level}" for level in RANDOM.integers(0, 60, 400)],
        "numbers": RANDOM.random(400),
        "y": RANDOM.random(400) < 0.25 + 0.5 * SIGNAL,
    }
)


@pytest.mark.parametrize(
    "options",
    [{"learner": "linear"}, {"learner": "knn"}, {"learner": "linear", "test": TABLE.head(20)}, {"trees": 50}],
)
def test_noise_gets_little_of_the_importance(options, tmp_path):
    model = weald.fit(TABLE, "y", threads=1, **options)
    assert model.explain().importances["signal"] > 0.8
    model.save(tmp_path / "m.weald")
    assert weald.load(tmp_path / "m.weald").explain().importances == model.explain().importances


def test_a_transformer_that_needs_every_column_is_not_refitted_without_one():
    data = TABLE.with_columns(levels=RANDOM.random(400))
    by_position = ColumnTransformer([("kept", "passthrough", [0, 2])])
    model = weald.fit(data, "y", learner="linear", transformer=by_position, threads=1)
    assert "dominant_column" not in model.checks
