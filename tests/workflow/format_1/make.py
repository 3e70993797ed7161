"""Made the model files in this folder, and what they predict. Run: python -m tests.workflow.format_1.make

They stand for the files that users have saved, so they are never made again once a release has read them.
A new format gets a new folder. Between them they hold every kind of learner, imputer and coding.
"""

from datetime import date, timedelta
from pathlib import Path

import polars as pl

import weald
from tests.workflow.samples import customers

HERE = Path(__file__).parent
CALL = {"costs": {"Yes": {"No": 5, "call": 0.6}, "No": {"call": 0.6}}, "action": "call"}
SMALL = {"trees": 5, "leaf_size": 5}
MODELS = {
    "forest": ("churn", SMALL | CALL | {"shuffle_check": True}),
    "numeric": ("spend", SMALL | {"impute": "branches"}),
    "tree": ("churn", {"learner": "tree", "leaf_size": 10, "impute": "route", "reject_cost": 0.3}),
    "certified": ("churn", SMALL | {"max_error": 0.4, "select": "f-test", "prices": {"tenure": 2}}),
    "linear": ("spend", {"learner": "linear", "tune": True, "impute": "gaussian"}),
    "neighbours": ("plan", {"learner": "knn", "pca": 3, "min_handled": 0.8}),
    "networks": ("churn", {"learner": "network", "bag": 2, "impute": "mean"}),
    "constant": ("noise", SMALL | {"select": "pearson"}),
    "every_coding": ("churn", SMALL | {"order": {"size": ["S", "M", "L"]}}),
    "sparse_neighbours": ("churn", {"learner": "knn", "order": {"size": ["S", "M", "L"]}}),
}


def with_every_kind(table):
    rows = range(table.height)
    return table.with_columns(
        size=pl.Series(["SML"[row % 3] for row in rows]),
        joined=pl.Series([date(2020, 1, 1) + timedelta(days=11 * row % 400) for row in rows]),
        remark=pl.Series(
            [f"call {row} was about the {('bill', 'router')[row % 2]} and word{row % 7}" for row in rows]
        ),
    )


def main():
    new = with_every_kind(customers(12, seed=1))
    new.with_columns(tenure=pl.when(pl.int_range(12) % 4 > 0).then("tenure")).write_csv(HERE / "rows.csv")
    for name, (target, options) in MODELS.items():
        table = with_every_kind(customers(120)) if "order" in options else customers(120)
        model = weald.fit(table, target=target, **options)
        model.save(HERE / f"{name}.weald")
        model.predict(HERE / "rows.csv").drop("flags").write_csv(HERE / f"{name}.csv")


if __name__ == "__main__":
    main()
