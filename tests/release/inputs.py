"""A release's stored inputs, in the forms that public calls take."""

import numpy as np
import polars as pl
from scipy import sparse

PLAIN = ["customer_id", "plan", "tenure", "usage", "noise"]
NUMBERS = ["tenure", "calls", "noise", "age"]


class Inputs:
    """`train` has the rows to learn from. `new` has fresh ones, with blanks and an unseen level."""

    def __init__(self, release):
        self.folder = release / "inputs"
        self.train, self.new = (
            pl.read_csv(self.folder / f"{name}.csv", try_parse_dates=True) for name in ("train", "new")
        )
        self.image, self.labels = (np.load(self.folder / f"{name}.npy") for name in ("image", "labels"))

    def table(self, *columns):
        return self.train.select(*PLAIN, *columns)

    def rows(self, form, *, new=False):
        """X, for an estimator."""
        table = self.new if new else self.train
        frame = table.select("plan", "tenure", "usage", "noise")
        dense = table.select(NUMBERS).fill_null(0).to_numpy().astype(float)
        forms = {
            "dense": lambda: dense,
            "gaps": lambda: table.select(*NUMBERS, "usage").to_numpy().astype(float),
            "sparse": lambda: sparse.csr_array(np.where(dense > [30, 2, 0, 50], dense, 0)),
            "frame": lambda: frame,
            "pandas": lambda: frame.to_pandas().astype({"plan": "category"}),
            "kinds": lambda: table.select(*PLAIN, "size", "joined", "remark"),
            "ordinal": lambda: table.select("calls").to_numpy().clip(0, 3),
            "image": lambda: self.image[:12, 20:32] if new else self.image,
        }
        return forms[form]()

    def target(self, name):
        return self.labels if name == "labels" else self.train[name].to_numpy()
