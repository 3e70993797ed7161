"""Drawing each tree's rows."""

import math
from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.core.errors import WealdError
from weald.core.kernels import helper, int64, kernel
from weald.core.spans import after, flat
from weald.forest.growth.node import OVERRUN
from weald.forest.growth.streams import random_below, random_bits, random_share
from weald.forest.settings import Bagging
from weald.forest.target import Target

# Where a tree, or a branch of one, starts: its stretch of a Sample, and the whole tree's weight.
ROOT = np.dtype([("start", "i8"), ("end", "i8"), ("depth", "i8"), ("seed", "i8"), ("tree_weight", "f8")])


class Sample(NamedTuple):
    """The distinct rows of one or more trees. Within a tree, the rows of a class are side by side.

    Each array has two halves: a split moves a node's rows from one to the same stretch of the other.
    """

    rows: Array
    weights: Array  # times drawn, times the row's own weight
    targets: Array

    @classmethod
    def empty(cls, capacity: int) -> Self:
        size = 2 * (capacity + OVERRUN)
        return cls(np.zeros(size, np.int32), np.zeros(size), np.zeros(size))


@helper
def sample_from(sample: Sample, start: int) -> Sample:
    return Sample(after(sample.rows, start), after(sample.weights, start), after(sample.targets, start))


class Population(NamedTuple):
    """What trees draw from. Rows are listed in order of class, which every later step preserves."""

    rows: Array
    weights: Array
    targets: Array
    units: Array  # for each row, the unit that must be drawn for it to be in the sample
    strata: Array  # units from strata[k] to strata[k + 1] are drawn from separately
    draws: int  # from each stratum; 0 takes every unit once
    cumulative: Array  # if rows are drawn by weight, its running share; otherwise empty
    guide: Array  # for each of as many equal slices of that, the first row that reaches it
    reweigh_classes: bool
    target_scale: float  # targets are divided by this, so that their squares neither overflow nor vanish

    @classmethod
    def of(cls, target: Target, bagging: Bagging) -> Self:
        """The rows of `target` that have any weight."""
        rows = np.flatnonzero(target.row_weights())
        if target.n_classes:
            labels = target.values[rows].astype(
                np.min_scalar_type(target.n_classes)
            )  # short keys sort by radix
            rows = rows[np.argsort(labels, kind="stable")]
        n_rows = len(rows)
        targets, weights = target.values[rows].astype(np.float64), target.row_weights()[rows]
        units = np.arange(n_rows)
        if target.groups is not None:
            units = np.unique(target.groups[rows], return_inverse=True)[1]
        strata = np.array([0, units.max() + 1])
        if bagging.equal_classes:
            if target.groups is not None:
                raise WealdError(
                    "A class-balanced bootstrap cannot keep groups whole. "
                    "Use class_weight='balanced_subsample' with groups."
                )
            strata = np.array([0, *np.flatnonzero(np.diff(targets)) + 1, n_rows])
        draws = _draws(bagging, int(np.diff(strata).min()))
        scale = 1.0 if target.n_classes else _moderating_scale(targets)
        weights, cumulative = weights / _moderating_scale(weights), np.empty(0)
        if draws and target.groups is None and not bagging.equal_classes and weights.min() < weights.max():
            # Weights then set the chance of being drawn. As factors they would hardly move a pure leaf.
            weights, cumulative = np.ones(n_rows), np.cumsum(weights)
            cumulative /= cumulative[-1]
        guide = cumulative.searchsorted(np.arange(len(cumulative)) / n_rows)
        drawing = units.astype(np.int32), strata, draws, cumulative, guide
        return cls(rows.astype(np.int32), weights, targets / scale, *drawing, bagging.reweigh_classes, scale)

    def empty_counts(self) -> Ints:
        return np.empty(self.strata[-1], np.int32)

    def weights_by_row(self, n_rows: int) -> Floats:
        """What one draw of each row weighs, by row number."""
        weights = np.zeros(n_rows)
        weights[self.rows] = self.weights
        return weights

    def times_drawn(self, seed: int, tree: int, n_rows: int) -> Ints:
        """How often tree number `tree` drew each row, by row number."""
        counts, by_row = self.empty_counts(), np.zeros(n_rows, np.int32)
        _times_drawn(self, seed, tree, counts, by_row)
        return by_row


def _draws(bagging: Bagging, n_units: int) -> int:
    if not bagging.bootstrap:
        return 0
    if isinstance(bagging.draws, float):
        return max(round(bagging.draws * n_units), 1)
    return bagging.draws or n_units


def _moderating_scale(values: Floats) -> float:
    """1, or for extreme magnitudes a power of two, which changes no digit."""
    exponent = math.frexp(float(np.abs(values).max()))[1]
    return math.ldexp(1.0, exponent - 1) if abs(exponent) > 60 else 1.0


@kernel
def draw_samples(
    population: Population, seed: int, first_tree: int, counts: Array, sample: Sample, roots: Array
) -> None:
    """Fill `sample` with the rows of one tree after another, and `roots` with where each lies."""
    source, drawn, out = flat(population), flat(counts), flat(sample)
    end = 0
    for k in range(len(roots)):
        start, weight = end, 0.0
        _count_draws(source, seed, first_tree + k, drawn)
        for i in range(len(source.rows)):
            times = drawn[source.units[i]]
            out.rows[end], out.targets[end] = source.rows[i], source.targets[i]
            out.weights[end] = times * source.weights[i]
            weight += times * source.weights[i]
            end += times > 0
        if source.reweigh_classes:
            weight = _reweigh_classes(source, drawn, out, start, end)
        root = roots[k]
        root.start, root.end, root.depth, root.tree_weight = start, end, 0, weight
        root.seed = random_bits(random_bits(seed, first_tree + k), 1)


@kernel
def _times_drawn(population: Population, seed: int, tree: int, counts: Array, by_row: Array) -> None:
    source, drawn, out = flat(population), flat(counts), flat(by_row)
    _count_draws(source, seed, tree, drawn)
    for i in range(len(source.rows)):
        out[source.rows[i]] = drawn[source.units[i]]


@helper
def _count_draws(population: Population, seed: int, tree: int, counts: Array) -> None:
    stream = random_bits(random_bits(seed, tree), 2)
    for unit in range(len(counts)):
        counts[unit] = population.draws == 0
    for k in range(len(population.strata) - 1):
        first, size = population.strata[k], population.strata[k + 1] - population.strata[k]
        for position in range(k * population.draws, (k + 1) * population.draws):
            if len(population.cumulative):
                counts[_row_by_weight(population, random_share(stream, position))] += 1
            else:
                counts[first + random_below(stream, position, size)] += 1


@helper
def _row_by_weight(population: Population, share: float) -> int:
    row: int = population.guide[int64(share * len(population.guide))]
    while population.cumulative[row] <= share:
        row += 1
    return row


@helper
def _reweigh_classes(population: Population, counts: Array, sample: Sample, start: int, end: int) -> float:
    """Divide each class's weights by its number of draws; return the sample's new weight."""
    weight, i = 0.0, 0
    while start < end:
        label, n_drawn = sample.targets[start], 0
        while i < len(population.rows) and population.targets[i] <= label:
            n_drawn += counts[population.units[i]]
            i += 1
        while start < end and sample.targets[start] == label:
            sample.weights[start] /= n_drawn
            weight += sample.weights[start]
            start += 1
    return weight
