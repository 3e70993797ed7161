"""Nearest neighbours for every candidate at once: a column adds its term to the squared distances of the set.

Of training rows at the same distance, the earliest is the nearer.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from weald.core.arrays import Array, Bools, Floats, Ints
from weald.core.kernels import helper, kernel, subroutine
from weald.core.simd import WIDTH, bits_of, count_true, load, splat, store, where
from weald.core.spans import after, flat
from weald.core.target import Target
from weald.core.tasks import Executor, spans
from weald.evaluation.folds import Fold
from weald.selection.stepwise.scorers.protocol import Subset
from weald.selection.stepwise.scorers.shortcut import DenseColumns, PaddedFolds

_CANDIDATES_IN_CACHE = 32
_TERMS_IN_TASK = 1 << 26
_TERMS_WORTH_THREADS = 1 << 22
_MOST_CANCELLED = 1e4  # a column with this many times the variance of the rest cannot be subtracted exactly


class _Block(NamedTuple):
    """The features of the set, then those of each candidate."""

    train: Array  # (features, rows), padded to whole lanes
    test: Array  # (rows, features)
    starts: Array  # of each candidate's features; the set's end at the first
    truth: Array  # (training rows, outputs)
    n_train: int
    sign: float  # -1 drops the candidates
    by_distance: bool


class _Scratch(NamedTuple):
    base: Array  # squared distances on the set's features ...
    total: Array  # ... and with one candidate
    minima: Array  # of `total`, each over its own share of the rows
    close: Array  # the rows that may be among the nearest
    distances: Array  # the nearest so far, in order
    rows: Array

    @classmethod
    def empty(cls, length: int, count: int) -> Self:
        minima = np.empty(WIDTH * math.ceil(1.5 * count / WIDTH))
        close, rows = np.empty(length, np.int64), np.zeros(count, np.int64)
        return cls(np.empty(length), np.empty(length), minima, close, np.empty(count), rows)


class Neighbours:
    """With `scaled`, each fold divides a feature by its standard deviation in the training rows."""

    def __init__(
        self,
        columns: DenseColumns,
        target: Target,
        folds: Sequence[Fold],
        executor: Executor,
        *,
        count: int,
        by_distance: bool = False,
        scaled: bool = False,
    ) -> None:
        self.n_rows, self.n_outputs, self.tests = len(target.values), target.n_outputs, PaddedFolds.of(folds)
        self._columns, self._folds, self._executor = columns, folds, executor
        self._count, self._by_distance = count, by_distance
        truth = (
            target.values[:, None] == np.arange(target.n_classes)
            if target.n_classes
            else target.values[:, None]
        )
        self._truth = truth.astype(np.float64)
        self._scales = np.ones((len(folds), len(columns.values)))
        if scaled:
            for scales, fold in zip(self._scales, folds, strict=True):
                trained = columns.values[:, fold.train]
                np.copyto(scales, trained.std(axis=1), where=np.ptp(trained, axis=1) > 0)
        self._variances = columns.values.var(axis=1) / self._scales[0] ** 2

    def outputs(self, base: Subset, changes: Ints) -> tuple[Floats, Bools]:
        widths, n_base = self._columns.widths(changes), len(self._columns.features_of(base))
        size, jobs = max(_CANDIDATES_IN_CACHE, 4 * n_base), []
        for chunk in spans(len(changes), math.ceil(widths.sum() / size)):
            for number, fold in enumerate(self._folds):
                terms = (n_base + widths[chunk].sum()) * len(fold.train) * len(fold.test)
                jobs += [(chunk, number, rows) for rows in spans(len(fold.test), 1 + terms // _TERMS_IN_TASK)]
        outputs = np.zeros((self.n_outputs, len(changes), *self.tests.rows.shape))
        is_tiny = (n_base + widths.sum()) * self.n_rows * self.tests.rows.size < _TERMS_WORTH_THREADS
        results = (map if is_tiny else self._executor.map)(partial(self._predict, base, changes), jobs)
        for (chunk, number, rows), result in zip(jobs, results, strict=True):
            outputs[:, chunk.start : chunk.stop, number, rows.start : rows.stop] = result.T
        return outputs, self._trusted(base, changes)

    def _trusted(self, base: Subset, changes: Ints) -> Bools:
        if changes[0] not in base:
            return np.ones(len(changes), np.bool_)
        own = np.array([self._variances[self._columns.features_of((column,))].sum() for column in changes])
        return np.asarray(
            own < _MOST_CANCELLED * (self._variances[self._columns.features_of(base)].sum() - own)
        )

    def _predict(self, base: Subset, changes: Ints, job: tuple[range, int, range]) -> Floats:
        """(test rows, candidates, outputs)."""
        chunk, number, rows = job
        fold, candidates, first = self._folds[number], changes[chunk], self._columns.features_of(base)
        features = np.concatenate([first, self._columns.features_of(candidates)])
        values = self._columns.values[features] / self._scales[number, features, None]
        n_train = len(fold.train)
        train = np.zeros((len(features), WIDTH * math.ceil(n_train / WIDTH)))
        train[:, :n_train] = values[:, fold.train]
        starts = np.cumsum([len(first), *self._columns.widths(candidates)])
        test, sign = np.ascontiguousarray(values[:, fold.test[rows]].T), -1.0 if changes[0] in base else 1.0
        block = _Block(train, test, starts, self._truth[fold.train], n_train, sign, self._by_distance)
        result = np.zeros((len(rows), len(candidates), self.n_outputs))
        _predict_block(block, _Scratch.empty(train.shape[1], self._count), result)
        return result


@kernel
def _predict_block(whole: _Block, buffers: _Scratch, outputs: Array) -> None:
    (n_tests, n_candidates, n_outputs), (n_features, length) = outputs.shape, whole.train.shape
    block, scratch, out = flat(whole), flat(buffers), flat(outputs)
    for row in range(n_tests):
        own = after(block.test, row * n_features)
        for i in range(length):
            scratch.base[i] = 0.0 if i < block.n_train else np.inf
        for feature in range(block.starts[0]):
            column = after(block.train, feature * length)
            _add_term(scratch.base, column, own[feature], 1.0, scratch.base, scratch.minima)
        for candidate in range(n_candidates):
            source = scratch.base
            for feature in range(block.starts[candidate], block.starts[candidate + 1]):
                column = after(block.train, feature * length)
                _add_term(source, column, own[feature], block.sign, scratch.total, scratch.minima)
                source = scratch.total
            _find_nearest(scratch)
            _vote(block, scratch, after(out, (row * n_candidates + candidate) * n_outputs), n_outputs)


@subroutine
def _add_term(source: Array, column: Array, own: float, sign: float, total: Array, minima: Array) -> None:
    for first in range(0, len(minima), WIDTH):
        least = splat(np.inf)
        for i in range(first, len(total), len(minima)):
            difference = load(column, i) - own
            distances = load(source, i) + difference * difference * sign
            store(total, i, distances)
            least = where(distances < least, distances, least)
        store(minima, first, least)


@helper
def _find_nearest(scratch: _Scratch) -> None:
    """The k-th least of the minima is no nearer than the k-th neighbour, so few rows need a closer look."""
    last = len(scratch.rows) - 1
    for place in range(last + 1):
        scratch.distances[place] = np.inf
    for i in range(_list_within(scratch.total, _kth_least(scratch.minima, last), scratch.close)):
        distance, place = scratch.total[scratch.close[i]], last
        if distance < scratch.distances[last]:
            while place and distance < scratch.distances[place - 1]:
                scratch.distances[place] = scratch.distances[place - 1]
                scratch.rows[place] = scratch.rows[place - 1]
                place -= 1
            scratch.distances[place], scratch.rows[place] = distance, scratch.close[i]


@helper
def _list_within(distances: Array, bound: float, rows: Array) -> int:
    count = 0
    for first in range(0, len(distances), WIDTH):
        if bits_of(load(distances, first) <= bound):
            for lane in range(WIDTH):  # with no branch, as it would be guessed wrongly
                rows[count] = first + lane
                count += distances[first + lane] <= bound
    return count


@helper
def _kth_least(values: Array, k: int) -> float:
    """Counting from 0. It is the largest value that has no more than k below it."""
    found = -np.inf
    for i in range(len(values)):
        n_below = 0
        for first in range(0, len(values), WIDTH):
            n_below += count_true(load(values, first) < values[i])
        found = max(found, values[i] if n_below <= k else -np.inf)
    return found


@helper
def _vote(block: _Block, scratch: _Scratch, out: Array, n_outputs: int) -> None:
    """By distance, rows that coincide with the test row take all the weight."""
    total, coincides = 0.0, _is_zero(scratch, 0)
    for place in range(len(scratch.rows)):
        weight = 1.0
        if block.by_distance:
            weight = 1.0 * _is_zero(scratch, place) if coincides else 1 / math.sqrt(scratch.distances[place])
        total += weight
        for output in range(n_outputs):
            out[output] += weight * block.truth[scratch.rows[place] * n_outputs + output]
    for output in range(n_outputs):
        out[output] /= total


@helper
def _is_zero(scratch: _Scratch, place: int) -> bool:
    """But for what subtracting a column may leave over."""
    is_zero: bool = scratch.distances[place] <= 1e-14 * scratch.base[scratch.rows[place]]
    return is_zero
