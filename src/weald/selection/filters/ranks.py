"""Each value's rank within its column, as a share of the rows. Equal values share their mean rank."""

from typing import Any

import numpy as np

from weald.core.arrays import Bools, Floats, Ints


def dense_ranks(values: Floats) -> Floats:
    columns = np.ascontiguousarray(values.T)
    order = columns.argsort()
    ordered = np.take_along_axis(columns, order, axis=1)
    is_new = np.ones(columns.shape, np.bool_)
    is_new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    middles = _middles(is_new.ravel()).reshape(columns.shape) % len(values)
    ranks = np.empty_like(columns)
    np.put_along_axis(ranks, order, middles, axis=1)
    return np.where(np.isnan(values), np.nan, ranks.T / len(values))


def sparse_ranks(columns: Any, owners: Ints) -> Floats:
    """For the stored entries of a CSC array. Ranks are counted from that of zero, so zeros stay zeros."""
    data, (n_rows, n_columns) = columns.data, columns.shape
    order = np.lexsort((data, owners))
    is_new = np.ones(len(data), np.bool_)
    is_new[1:] = (data[order][1:] != data[order][:-1]) | (owners[1:] != owners[:-1])
    ranks = np.empty(len(data))
    ranks[order] = _middles(is_new) - columns.indptr[owners]
    unstored = (n_rows - np.diff(columns.indptr))[owners]
    negatives, zeros = (np.bincount(owners, found, n_columns)[owners] for found in (data < 0, data == 0))
    ranks += np.where(data > 0, unstored, 0) - negatives - (zeros + unstored - 1) / 2
    return np.where(np.isnan(data), np.nan, np.where(data == 0, 0, ranks / n_rows))


def _middles(is_new: Bools) -> Floats:
    """For each place, the middle of its run."""
    starts = np.flatnonzero(is_new)
    lengths = np.diff(starts, append=len(is_new))
    return np.repeat(starts + (lengths - 1) / 2, lengths)
