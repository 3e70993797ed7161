"""Each library's random forest at equal settings: full depth, leaves of one row, the usual candidates."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

THREADS = 2

Maker = Callable[[bool, int, int], Any]  # (regression, trees, seed) -> an estimator


def weald(regression: bool, trees: int, seed: int) -> Any:
    from weald import ForestClassifier, ForestRegressor

    return (ForestRegressor if regression else ForestClassifier)(trees, n_jobs=THREADS, random_state=seed)


def scikit_learn(regression: bool, trees: int, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestRegressor if regression else RandomForestClassifier
    return kind(trees, n_jobs=THREADS, random_state=seed)


def onedal(regression: bool, trees: int, seed: int) -> Any:
    from sklearnex.ensemble import RandomForestClassifier, RandomForestRegressor

    kind = RandomForestRegressor if regression else RandomForestClassifier
    return kind(trees, n_jobs=THREADS, random_state=seed)


class Yggdrasil:
    def __init__(self, regression: bool, trees: int, seed: int) -> None:
        self.regression, self.trees, self.seed = regression, trees, seed

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        import ydf

        ydf.verbose(0)
        self.model = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.REGRESSION if self.regression else ydf.Task.CLASSIFICATION,
            num_trees=self.trees,
            max_depth=-1,
            min_examples=1,
            num_candidate_attributes=-1 if self.regression else math.isqrt(X.shape[1]),
            compute_oob_performances=False,
            num_threads=THREADS,
            random_seed=self.seed,
        ).train({"x": X, "y": y})
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        if self.regression:
            return self.model.predict({"x": X}, num_threads=THREADS)
        return self.model.predict_class({"x": X}, num_threads=THREADS).astype(int)


ENGINES: dict[str, Maker] = {"weald": weald, "scikit-learn": scikit_learn, "oneDAL": onedal, "YDF": Yggdrasil}
