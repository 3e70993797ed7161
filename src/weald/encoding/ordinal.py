"""The encodings of an ordered column, on arrays. `steps` are positions in the order, with NaN if missing."""

import numpy as np

from weald.core.arrays import Floats


def shares_at_or_below(steps: Floats, n_levels: int) -> Floats:
    """For each level, the share of the rows with a value that are at or below it."""
    counts = np.bincount(steps[~np.isnan(steps)].astype(np.intp), minlength=n_levels)
    return np.asarray(np.cumsum(counts) / max(counts.sum(), 1))


def steps_among(levels: Floats, values: Floats) -> Floats:
    """The position of the highest of the sorted `levels` that each value reaches, or -1 if none."""
    return np.where(np.isnan(values), np.nan, np.searchsorted(levels, values, side="right") - 1)


def percentile(steps: Floats, shares: Floats) -> Floats:
    padded = np.concatenate([[0.0], shares])
    return np.where(np.isnan(steps), np.nan, padded[np.nan_to_num(steps, nan=-1).astype(np.intp) + 1])


def thermometer(steps: Floats, n_levels: int) -> Floats:
    """(rows, n_levels - 1), with the first k set for step k."""
    return np.where(np.isnan(steps)[:, None], np.nan, steps[:, None] >= np.arange(1, n_levels))
