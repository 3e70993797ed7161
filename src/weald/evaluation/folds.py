"""Dividing rows for cross-validation."""

from dataclasses import dataclass

import numpy as np

from weald.core.arrays import Ints
from weald.forest.target import Target


@dataclass(frozen=True)
class Fold:
    """The rows to learn from and the rows to be judged on, each in the table's order."""

    train: Ints
    test: Ints


def stratified_folds(strata: Ints, count: int, seed: int) -> list[Fold]:
    """Every row is tested once, and folds differ by at most one row in all and in each stratum.

    A stratum may have fewer rows than there are folds.
    """
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    fold_of_row = np.empty(len(strata), np.int32)
    fold_of_row[by_stratum] = np.arange(len(strata)) % count
    return [Fold(np.flatnonzero(fold_of_row != k), np.flatnonzero(fold_of_row == k)) for k in range(count)]


def folds_for(target: Target, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds that suit `target`."""
    strata = target.values if target.n_classes else np.zeros(len(target.values), np.int32)
    return stratified_folds(strata, min(count, len(strata)), seed)
