"""A scikit-learn learner that records the rows it sees, for tests of what was held out."""

from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, RegressorMixin


class Fit(NamedTuple):
    learned: set
    scored: set


def numbered_table(rows):
    """`x` gives each row's number away. Its half keeps it from being taken for an identifier."""
    return pl.DataFrame({"x": np.arange(rows) + 0.5, "y": np.random.default_rng(0).normal(10, 1, rows)})


def recorder():
    """A learner for `numbered_table`, and the list of its fits. It predicts 0 for an unseen row."""
    fits = []

    class Recorder(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.known_ = dict(zip(_numbers(X), y, strict=True))
            self.record_ = Fit(set(self.known_), set())
            fits.append(self.record_)
            return self

        def predict(self, X):
            self.record_.scored.update(_numbers(X))
            return np.array([self.known_.get(row, 0.0) for row in _numbers(X)])

        def __sklearn_tags__(self):
            tags = super().__sklearn_tags__()
            tags.input_tags.positive_only = True  # so that x arrives unscaled
            return tags

    return Recorder(), fits


def _numbers(X):
    return np.asarray(X)[:, 0].astype(int).tolist()
