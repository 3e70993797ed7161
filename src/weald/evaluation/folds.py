"""Dividing rows for cross-validation. Every split keeps groups whole, and never learns from the future."""

from dataclasses import dataclass

import numpy as np

from weald.core.arrays import Bools, Floats, Ints
from weald.core.target import Target

_PLACED_ONE_BY_ONE = 300  # the largest groups; the others are small enough to be dealt in turn
_STRADDLERS_TESTED = 1 / 3
_FEWEST_TO_LEARN_FROM = 2


@dataclass(frozen=True)
class Fold:
    """The rows to learn from and the rows to be judged on, each in the table's order."""

    train: Ints
    test: Ints


def folds_for(target: Target, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds that suit `target`, and none if its rows cannot be split.

    With times, the earliest rows are never tested.
    """
    if target.times is not None:
        return _forward_folds(target.times, target.groups, count, seed)
    strata = target.values if target.n_classes else np.zeros(len(target.values), np.int32)
    groups = _group_numbers(target)
    count = min(count, int(groups.max(initial=-1)) + 1)
    if count < 2:
        return []
    if target.groups is None:
        return stratified_folds(strata, count, seed)
    return _folds_of(_deal_groups(groups, strata, count, seed)[groups], count)


def stratified_folds(strata: Ints, count: int, seed: int) -> list[Fold]:
    """Every row is tested once, and folds differ by at most one row in all and in each stratum.

    A stratum may have fewer rows than there are folds.
    """
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    fold_of_row = np.empty(len(strata), np.int32)
    fold_of_row[by_stratum] = np.arange(len(strata)) % count
    return _folds_of(fold_of_row, count)


def hold_out(target: Target, share: float, seed: int) -> Fold:
    """Set aside about `share` of the rows: the latest, or else those of a random share of the groups.

    Labels play no part, so the rows set aside are a plain random sample, as an exact bound needs.
    """
    rng = np.random.default_rng(seed)
    if target.times is not None:
        later = target.times >= min(cut_points(target.times, np.array([1 - share])), default=np.inf)
        return _apart(~later, later, target.groups, rng)
    groups = _group_numbers(target)
    n_groups = int(groups.max()) + 1
    held = rng.permutation(n_groups)[groups] < min(max(1, round(share * n_groups)), n_groups - 1)
    return Fold(np.flatnonzero(~held), np.flatnonzero(held))


def one_of_each_group(target: Target, seed: int) -> Ints:
    """A random row of each group, in the table's order: rows that are independent of one another."""
    if target.groups is None:
        return np.arange(len(target.values))
    shuffled = np.random.default_rng(seed).permutation(len(target.groups))
    return np.sort(shuffled[np.unique(target.groups[shuffled], return_index=True)[1]])


def _group_numbers(target: Target) -> Ints:
    """From 0, with none skipped. Without groups, each row is its own."""
    if target.groups is None:
        return np.arange(len(target.values))
    return np.asarray(np.cumsum(np.bincount(target.groups) > 0)[target.groups] - 1)


def _folds_of(fold_of_row: Ints, count: int) -> list[Fold]:
    return [Fold(np.flatnonzero(fold_of_row != k), np.flatnonzero(fold_of_row == k)) for k in range(count)]


def _deal_groups(groups: Ints, strata: Ints, count: int, seed: int) -> Ints:
    """A fold for each group, so that the folds are alike in size and in each stratum."""
    sizes, totals = np.bincount(groups), np.bincount(strata)
    # Sizes are blurred, or groups of different sizes would be placed the same way for every seed.
    order = np.argsort(-sizes * np.random.default_rng(seed).uniform(1, 2, len(sizes)))
    large, small = np.split(order, [max(count, _PLACED_ONE_BY_ONE)])
    fold_of_group = np.empty(len(sizes), np.int32)

    rank = np.argsort(order)[groups]
    shares, inside = np.zeros((len(large), len(totals))), rank < len(large)
    np.add.at(shares, (rank[inside], strata[inside]), 1 / totals[strata[inside]])
    load, filled = np.zeros((count, len(totals))), np.zeros(count)
    for group, own in zip(large, shares, strict=True):
        fold = fold_of_group[group] = np.lexsort((filled, (load * own).sum(axis=1)))[0]
        load[fold] += own
        filled[fold] += sizes[group]

    rarest = np.full(len(sizes), len(totals))
    np.minimum.at(rarest, groups, np.argsort(np.argsort(totals, kind="stable"))[strata])
    fold_of_group[small[np.argsort(rarest[small], kind="stable")]] = np.arange(len(small)) % count
    return fold_of_group


def _forward_folds(times: Floats, groups: Ints | None, count: int, seed: int) -> list[Fold]:
    """Cut time into `count` + 1 periods, and test each but the first on all that came before it."""
    rng, distinct = np.random.default_rng(seed), np.unique(times)
    few = len(distinct) <= count + 1
    starts = distinct[1:] if few else cut_points(times, np.arange(1, count + 1) / (count + 1))
    period = np.searchsorted(starts, times, "right")
    folds = [_apart(period <= k, period == k + 1, groups, rng) for k in range(len(starts))]
    return [fold for fold in folds if len(fold.train) >= _FEWEST_TO_LEARN_FROM and len(fold.test)]


def cut_points(times: Floats, shares: Floats) -> Floats:
    """The different times that have most nearly these `shares` of the rows before them."""
    distinct, counts = np.unique(times, return_counts=True)
    if len(distinct) < 2:
        return np.empty(0)
    before = np.cumsum(counts)[:-1] / len(times)
    nearest = np.rint(np.interp(shares, before, np.arange(1, len(distinct)))).astype(np.intp)
    return np.asarray(distinct[np.unique(nearest)])


def _apart(earlier: Bools, later: Bools, groups: Ints | None, rng: np.random.Generator) -> Fold:
    """A group that has rows on both sides keeps those of one side.

    Some go to each side, since in a panel every group spans all the times.
    """
    if groups is not None:
        straddlers = rng.permutation(np.intersect1d(groups[earlier], groups[later]))
        tested, learned = np.split(straddlers, [int(np.ceil(_STRADDLERS_TESTED * len(straddlers)))])
        earlier, later = earlier & ~np.isin(groups, tested), later & ~np.isin(groups, learned)
    return Fold(np.flatnonzero(earlier), np.flatnonzero(later))
