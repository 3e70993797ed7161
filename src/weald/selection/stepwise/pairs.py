"""Finding two columns that predict only together, which a search of one column at a time would miss.

With B the side of its median that each value lies on, B' diag(residual) B scores every pair at once. The
entries of B and the residuals are small whole numbers, so float32 sums are exact in any order.
"""

import math
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from weald.core.arrays import Array, Floats, Ints
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.core.tasks import INLINE, Executor
from weald.selection.problem import SelectionProblem

MAX_FEATURES = 5_000
MAX_ROWS = 4_000
_MAX_WORK = 2e10  # pairs x rows x contrasts
_MAX_CONTRASTS = 4
_MAX_LEVELS = 8  # the commonest of a category
_SIDE, _RESIDUAL = 8, 4  # the whole numbers that stand for one standard deviation
_SHUFFLES = 3
_BLOCK = 512


class _Sides(NamedTuple):
    values: Array  # (splits, rows)
    owners: Ints  # ascending


def find_pairs(
    problem: SelectionProblem,
    seed: int,
    executor: Executor = INLINE,
    *,
    predictions: Floats | None = None,
    most: int = 10,
) -> list[tuple[int, int]]:
    """Up to `most` pairs of columns, best first. On noise the list is empty about 19 times in 20.

    Given held-out `predictions` (NaN where there is none), it looks for what they leave unexplained.
    """
    random = np.random.default_rng(seed)
    rows, residuals = _residuals(problem.target, predictions, random)
    if problem.n_columns < 2 or not residuals.any():
        return []
    matrix = problem.matrix if len(rows) == problem.matrix.n_rows else problem.matrix.take(rows)
    width = min(MAX_FEATURES, math.isqrt(int(2 * _MAX_WORK / residuals.size)))
    features = _screened(matrix, residuals, width)
    sides = _sides(matrix.with_features(features), problem.owners[features], width)
    if len(np.unique(sides.owners)) < 2:
        return []
    strengths, pairs = _scan(sides, residuals, executor)
    threshold = 0.0
    for _ in range(_SHUFFLES):
        by_chance = max(_scan(sides, residuals[:, random.permutation(len(rows))], executor)[0].max(), 1.0)
        # The largest of many standard scores, z, varies by about 1 / z. Twice that spares more shuffles.
        threshold = max(threshold, by_chance + 2 / by_chance)
        if strengths.max() <= threshold:
            return []
    passed = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths > threshold)]
    return list(dict.fromkeys((first, second) for first, second in pairs[passed].tolist()))[:most]


def pairs_left(
    problem: SelectionProblem, seed: int, executor: Executor, predictions: Floats
) -> list[tuple[int, int]]:
    """In the shape that a `Search` asks for, once the first three are bound."""
    return find_pairs(problem, seed, executor, predictions=predictions)


def _residuals(target: Target, predictions: Floats | None, random: np.random.Generator) -> tuple[Ints, Array]:
    """The rows to scan, and (contrasts, rows) of what is left to explain."""
    is_class = target.values[:, None] == np.arange(target.n_classes)
    left = is_class.astype(np.float64) if target.n_classes else target.standardised[:, None]
    if predictions is not None:
        left = left - target.standardise(predictions)
    rows = np.flatnonzero(~np.isnan(left[:, 0]) & (target.row_weights() > 0))
    if len(rows) > MAX_ROWS:
        rows = np.sort(random.choice(rows, MAX_ROWS, replace=False))
    if len(rows) < 2:
        return rows, np.zeros((1, len(rows)))
    left, weights = left[rows, : 1 if target.n_classes == 2 else None], target.relative_weights[rows]
    if left.shape[1] > _MAX_CONTRASTS:  # random halves of the classes against the rest
        halves = np.tile(np.arange(left.shape[1]) % 2, (_MAX_CONTRASTS, 1))
        left = np.column_stack([left[:, half > 0].sum(axis=1) for half in random.permuted(halves, axis=1)])
    left = (left - np.average(left, axis=0, weights=weights)) * weights[:, None]
    left = np.clip(left / (left.std(axis=0).max() or 1.0), -4, 4)
    return rows, np.rint((left - left.mean(axis=0)).T * _RESIDUAL).astype(np.float32)


def _screened(matrix: FeatureMatrix, residuals: Array, width: int) -> Ints:
    """All the features if there is room. Else the most filled (sparse), or the strongest alone (dense)."""
    if matrix.n_features <= width:
        return np.arange(matrix.n_features)
    if matrix.is_sparse:
        merit = np.bincount(matrix.values.indices, minlength=matrix.n_features).astype(np.float64)
    else:
        blocks = (matrix.values[:, start : start + _BLOCK] for start in range(0, matrix.n_features, _BLOCK))
        merit = np.concatenate([_strength_alone(block, residuals) for block in blocks])
        merit[matrix.levels > 0] = np.inf  # level numbers have no order to measure
    return np.sort(np.argsort(-merit, kind="stable")[:width])


def _strength_alone(values: Array, residuals: Array) -> Floats:
    present = np.nan_to_num(values) if np.isnan(values).any() else values
    above = (values > present.mean(axis=0)).astype(np.float32)
    return np.asarray(np.abs(residuals @ above).max(axis=0), np.float64)


def _sides(matrix: FeatureMatrix, owners: Ints, width: int) -> _Sides:
    """One centred split for a number, and one for each common level. A missing value lies on neither side."""
    parts, sources = [], []
    for start in range(0, matrix.n_features, _BLOCK):
        features = np.arange(start, min(start + _BLOCK, matrix.n_features))
        block = matrix.values[:, start : start + _BLOCK]
        columns = np.ascontiguousarray((block.toarray() if matrix.is_sparse else block).T)
        is_number = matrix.levels[features] == 0
        parts.append(_centred(_above_median(columns[is_number]), ~np.isnan(columns[is_number])))
        sources.append(features[is_number])
        for feature, column in zip(features[~is_number], columns[~is_number], strict=True):
            known = (column >= 0) & (column < matrix.levels[feature])
            counts = np.bincount(column[known].astype(np.intp))
            levels = np.argsort(-counts, kind="stable")[: 1 if len(counts) == 2 else _MAX_LEVELS]
            parts.append(_centred(column == levels[:, None], known[None]))
            sources.append(np.full(len(levels), feature))
    values, split_owners = np.concatenate(parts), owners[np.concatenate(sources)]
    spread = np.abs(values).sum(axis=1)
    # With fewer than about sqrt(rows) on one side, a split could not stand out from the shuffles.
    n_useful = np.count_nonzero(spread >= 3 * _SIDE * math.sqrt(matrix.n_rows))
    kept = np.argsort(-spread, kind="stable")[: min(width, n_useful)]
    kept = kept[np.argsort(split_owners[kept], kind="stable")]
    return _Sides(values[kept], split_owners[kept])


def _above_median(columns: Array) -> Array:
    """Values equal to the median join whichever side is the smaller."""
    present = np.count_nonzero(~np.isnan(columns), axis=1)
    medians = np.take_along_axis(np.sort(columns), present[:, None] // 2, axis=1)
    above, below = columns > medians, columns < medians
    return np.where((above.sum(axis=1) > below.sum(axis=1))[:, None], above, ~below)


def _centred(is_high: Array, present: Array) -> Array:
    shares = (is_high & present).sum(axis=1) / np.maximum(present.sum(axis=1), 1)
    low = np.rint(-2 * _SIDE * shares).astype(np.float32)[:, None]
    return np.asarray((low + is_high * np.float32(2 * _SIDE)) * present)


def _scan(sides: _Sides, residuals: Array, executor: Executor) -> tuple[Floats, Ints]:
    """Each split's best partner in each block: their standard score, and their two columns."""
    blocks = list(combinations_with_replacement(range(0, len(sides.owners), _BLOCK), 2))
    strengths, pairs = zip(*executor.map(partial(_scan_block, sides, residuals), blocks), strict=True)
    by_chance = _SIDE**2 * math.sqrt((residuals.astype(np.float64) ** 2).sum(axis=1).max())
    return np.concatenate(strengths) / by_chance, np.concatenate(pairs)


def _scan_block(sides: _Sides, residuals: Array, starts: tuple[int, int]) -> tuple[Floats, Ints]:
    left, right = (_Sides(*(array[start : start + _BLOCK] for array in sides)) for start in starts)
    squares = None
    for contrast in residuals:
        products = (left.values * contrast) @ right.values.T
        products *= products
        squares = products if squares is None else np.add(squares, products, out=squares)
    assert squares is not None
    if left.owners[-1] >= right.owners[0]:
        squares *= left.owners[:, None] < right.owners
    partners = squares.argmax(axis=1)
    strengths = np.sqrt(squares[np.arange(len(partners)), partners], dtype=np.float64)
    return strengths, np.column_stack([left.owners, right.owners[partners]])
