"""Units that no column names: clumps of rows whose labels are more alike than those just outside."""

from collections.abc import Iterator

import numpy as np
from scipy.special import digamma

from weald.core.arrays import Array, Floats, Ints
from weald.learners.numerics import single_threaded
from weald.pipeline.dependence.screened_rows import ScreenedRows

_MOST_ROWS = 50_000
_PROBES, _NEIGHBOURS = 300, 512
_BLOCK_CELLS = 2_000_000
_MOST_LINKED = 3_000
_FEWEST_UNITS = 15
_WIDE_GAP, _FEW_CLASSES, _SPARE = 1.8, 5, 1.5


def near_copies(rows: ScreenedRows) -> Ints | None:
    """Each row's clump, or -1 for rows of a long table that were passed over. None if there are none."""
    if not rows.coordinates.size:
        return None
    sample = np.random.default_rng(rows.seed).permutation(rows.table.n_rows)[:_MOST_ROWS]
    points, labels = rows.coordinates[sample], rows.labels[sample]
    groups = None if rows.target.groups is None else rows.target.groups[sample]
    with single_threaded():
        size = _clump_size(points, labels, groups, rows.target.n_classes)
        if size is None:
            return None
        clumps = np.full(rows.table.n_rows, -1)
        clumps[sample] = _clumps(points, max(_FEWEST_UNITS, int(len(points) / size)))
    return clumps


def _clump_size(points: Array, labels: Floats, groups: Ints | None, n_classes: int) -> float | None:
    """A generous size for the clumps, if at some rank both a gap opens and the labels stop agreeing.

    Among independent rows the logarithm of the distance grows steadily with that of the rank, whatever the
    dimension. Agreement alone could be a fine signal, and a gap alone a category.
    """
    neighbours, logs = _neighbours(points, groups)
    agreement = np.einsum("pk,pjk->pj", labels[: len(neighbours)], labels[neighbours])
    ranks = 2 ** np.arange(int(np.log2(logs.shape[1])) + 1)
    slopes = np.diff(logs[:, ranks - 1]) / np.diff(digamma(ranks))
    means, sizes = slopes.mean(axis=0), []
    for k, rank in enumerate(ranks[:-2]):
        near, far = agreement[:, :rank].mean(axis=1), agreement[:, 3 * rank : 8 * rank].mean(axis=1)
        gap = slopes[:, max(range(max(k - 1, 0), k + 1), key=means.__getitem__)]
        beyond = slopes[:, k + 1 + means[k + 1 : k + 3].argmin()]
        drop = (near - far).mean()
        is_wide = gap.mean() >= _WIDE_GAP * beyond.mean() and drop >= max(0.1, 0.3 * near.mean())
        # Each of many classes is itself a clump.
        is_sharp = drop >= max(0.3, 0.6 * near.mean()) and n_classes <= _FEW_CLASSES
        is_small = rank * _FEWEST_UNITS * (1 if is_wide else 2) <= len(points)
        is_peak = _is_positive(gap - beyond, 1) and (k < 2 or _is_positive(gap - slopes[:, 0], 2))
        if (is_wide or is_sharp) and is_small and is_peak and _is_positive(near - far, 3.5):
            alike = (agreement[:, : 3 * rank].mean(axis=0) - far.mean()).sum() / drop
            sizes.append((drop, _SPARE * (1 + max(alike, rank))))
    return max(sizes)[1] if sizes else None


def _is_positive(values: Floats, errors: float) -> bool:
    """Whether their mean is, by so many standard errors."""
    return bool(values.mean() > errors * values.std() / np.sqrt(len(values)))


def _neighbours(points: Array, groups: Ints | None) -> tuple[Ints, Floats]:
    """The nearest rows to each of the first few, and the logarithms of their distances.

    Exact copies and rows of the same group come last, as the folds have dealt with them.
    """
    count, found, distances = min(_NEIGHBOURS, len(points) // 2), [], []
    for block, squares in _squared_distances(points, min(_PROBES, len(points))):
        squares[squares < 1e-5 * points.shape[1]] = np.inf
        if groups is not None:
            squares[groups[block, None] == groups] = np.inf
        nearest = np.argpartition(squares, count)[:, :count]
        least = np.take_along_axis(squares, nearest, 1)
        order = np.argsort(least)
        found.append(np.take_along_axis(nearest, order, 1))
        distances.append(np.take_along_axis(least, order, 1))
    return np.concatenate(found), np.log(np.concatenate(distances).clip(max=1e6)) / 2


def _squared_distances(points: Array, n_rows: int) -> Iterator[tuple[slice, Array]]:
    """From the first `n_rows` to all, a block at a time."""
    norms, step = (points**2).sum(axis=1), max(1, _BLOCK_CELLS // len(points))
    for start in range(0, n_rows, step):
        block = slice(start, min(start + step, n_rows))
        squares = (-2 * points[block]) @ points.T
        squares += norms
        squares += norms[block, None]
        yield block, squares


def _clumps(points: Array, count: int) -> Ints:
    """Ward's clusters. While the points are too many for that, each is first joined to its nearest."""
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.sparse import coo_array, csgraph

    if len(points) <= count:
        return np.arange(len(points))
    if len(points) <= _MOST_LINKED:
        return np.asarray(fcluster(ward(points), count, "maxclust") - 1)
    own, nearest = np.arange(len(points)), np.empty(len(points), np.intp)
    for block, squares in _squared_distances(points, len(points)):
        np.fill_diagonal(squares[:, block], np.inf)
        nearest[block] = squares.argmin(axis=1)
    links = coo_array((np.ones(len(own), bool), (own, nearest)), shape=(len(own), len(own)))
    joined = csgraph.connected_components(links, directed=False)[1]
    sums = np.column_stack([np.bincount(joined, column) for column in points.T])
    return np.asarray(_clumps((sums / np.bincount(joined)[:, None]).astype(np.float32), count)[joined])
