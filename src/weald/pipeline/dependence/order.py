"""Order that matters: in the file, or in a column of dates."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from weald.core.arrays import Array, Floats, Ints
from weald.pipeline.dependence.screened_rows import ScreenedRows
from weald.tables import Kind

_LEVEL = 0.006  # of each test. A shuffled table fails some test about 3% of the time
_WAVES = 4
_MOST_INPUTS, _MOST_ROWS = 40, 50_000
_SORTED_PARTS = 3  # a few sorted files may have been joined
_NEARLY_CONSTANT = 0.95
_TIME_WORDS = "t|ts|time|timestamp|epoch|date|year|yr|quarter|month|week|day|hour|period|step|batch|wave"
_TIME_NAME = re.compile(rf"(?:^|[\W_]|(?<=[a-z])(?=[A-Z]))(?i:{_TIME_WORDS})(?:$|[\W_A-Z])")
_BIRTH_NAME = re.compile(r"(?i)birth|born|(?:^|[\W_])dob(?:$|[\W_])")


class Order(NamedTuple):
    """Each row's time, from a `column` or from the file. Luck would give such drift with this `chance`.

    In a sorted file the times run `within_ties`, and so are not the rows' numbers.
    """

    column: str | None
    times: Floats
    chance: float
    within_ties: bool = False


def telling_orders(rows: ScreenedRows) -> Iterator[Order]:
    """Each order in which the rows drift, the file's last."""
    keys = _sorted_by(rows)
    clocks = [name for name in rows.values if _tells_time(rows, name, name in keys)]
    for name in clocks:
        times = np.where(rows.values[name].codes < 0, np.nan, rows.values[name].codes)
        chance = min(_chance_of_drift(rows, times), _chance_within_groups(rows, times))
        if chance < _LEVEL:
            yield Order(name, times, chance)
    if set(keys).isdisjoint(clocks):
        places = _places_in_file(rows, keys)
        if (chance := _chance_of_drift(rows, places)) < _LEVEL:
            yield Order(None, places, chance, within_ties=bool((np.diff(places) < 0).any()))


def _tells_time(rows: ScreenedRows, name: str, is_key: bool) -> bool:
    """A date; or a number that the file is sorted by, if it is named for time or rises in equal steps."""
    if (kind := rows.table.schema[name].kind) is Kind.DATE:
        return not _BIRTH_NAME.search(name)
    if kind is not Kind.NUMBER or not is_key:
        return False
    steps = np.diff(rows.table.numbers(name))
    return bool(_TIME_NAME.search(name) or np.allclose(steps, steps[0], rtol=0.05, atol=0))


def _places_in_file(rows: ScreenedRows, keys: list[str]) -> Floats:
    """Between 0 and 1. Sorting by the target or by an input does no harm, so rows are placed among ties."""
    starts = _target_runs(rows)
    for name in keys:
        starts = np.union1d(starts, _runs(rows.values[name].codes))
    n_rows = rows.table.n_rows
    sizes, within = np.diff(starts, append=n_rows), np.random.default_rng(rows.seed).random(n_rows)
    return np.asarray((np.arange(n_rows) - np.repeat(starts, sizes) + within) / np.repeat(sizes, sizes))


def _target_runs(rows: ScreenedRows) -> Ints:
    """Where each value of the target starts, if the file is sorted by it. Otherwise the file is one run."""
    target, starts = rows.target, _runs(rows.target.values)
    if target.n_classes:
        is_sorted = len(starts) <= _SORTED_PARTS * target.n_classes
    else:
        is_sorted = _turns(target.standardised) < _SORTED_PARTS
    return starts if is_sorted else starts[:1]


def _sorted_by(rows: ScreenedRows) -> list[str]:
    """The inputs that the file is sorted by, perhaps within each class."""
    parts, keys = len(_target_runs(rows)) if rows.target.n_classes else 1, []
    for name in dict.fromkeys(rows.owners):
        codes, counts = rows.values[name]
        known = codes[codes >= 0]
        if len(counts) < 2 or counts.max() > _NEARLY_CONSTANT * len(known):
            continue
        is_category = rows.table.schema[name].kind is Kind.CATEGORY
        if len(_runs(known)) <= parts * len(counts) if is_category else _turns(known) < parts:
            keys.append(name)
    return keys


def _runs(values: Array) -> Ints:
    return np.flatnonzero(np.r_[True, values[1:] != values[:-1]])


def _turns(values: Array) -> int:
    """The steps against the main direction."""
    return int(min((values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()))


def _chance_of_drift(rows: ScreenedRows, times: Floats) -> float:
    """The least p-value for a change in labels, residuals, their size or their slopes on the inputs."""
    shuffled = np.random.default_rng(rows.seed).permutation(np.flatnonzero(~np.isnan(times)))[:_MOST_ROWS]
    if rows.target.groups is not None:  # the rows of a group are alike in any case
        shuffled = shuffled[np.sort(np.unique(rows.target.groups[shuffled], return_index=True)[1])]
    order = shuffled[np.argsort(times[shuffled], kind="stable")]
    if len(order) <= 4 * _WAVES:
        return 1.0
    residuals, inputs = rows.residuals[order], rows.coordinates[order, :_MOST_INPUTS]
    slopes = np.hstack([inputs * one[:, None] for one in residuals.T[:3]])
    labels, sizes = rows.labels[order], np.linalg.norm(residuals, axis=1, keepdims=True)
    chances = (
        *map(_chance_of_waves, (labels, residuals, sizes, slopes)),
        *map(_chance_of_runs, (labels, residuals)),
    )
    return min(chances)


def _chance_within_groups(rows: ScreenedRows, times: Floats) -> float:
    """In a panel, a few groups each span all the times, and their labels may drift together."""
    if rows.target.groups is None:
        return 1.0
    dated = np.random.default_rng(rows.seed).permutation(np.flatnonzero(~np.isnan(times)))[:_MOST_ROWS]
    order = dated[np.argsort(times[dated], kind="stable")]
    groups, labels = np.unique(rows.target.groups[order], return_inverse=True)[1], rows.labels[order]
    means = np.column_stack([np.bincount(groups, one) for one in labels.T]) / np.bincount(groups)[:, None]
    return _chance_of_waves(labels - means[groups]) if len(order) > 4 * _WAVES else 1.0


def _chance_of_waves(series: Array) -> float:
    """Bonferroni's p-value, over the columns, for a trend, a late step or the slowest few cosines."""
    series = _varying(series)
    if not series.size:
        return 1.0
    places = (np.arange(len(series)) + 0.5) / len(series)
    waves = np.cos(np.pi * np.arange(1, _WAVES + 1)[:, None] * places)
    shapes = _varying(np.vstack([waves, places**2, places > 0.8]).T) / np.sqrt(len(series))
    powers = np.einsum("rs,rc->sc", shapes, series) ** 2
    chances = chdtrc(_WAVES, powers[:_WAVES].sum(axis=0).max()), *chdtrc(1, powers[_WAVES:].max(axis=1))
    return float(2 * series.shape[1] * min(chances))  # the three overlap, and are worth about two tests


def _chance_of_runs(series: Array) -> float:
    """Bonferroni's p-value for the lag-one autocorrelation of any column."""
    series = _varying(series)
    if not series.size:
        return 1.0
    products = series[1:] * series[:-1]
    # Two rare labels side by side make one large product, which is no evidence.
    spreads = np.sqrt(np.maximum((products**2).sum(axis=0), len(products)))
    return float(series.shape[1] * ndtr(-(products.sum(axis=0) / spreads).max()))


def _varying(series: Array) -> Floats:
    spreads = series.std(axis=0)
    return np.asarray((series - series.mean(axis=0))[:, spreads > 1e-6] / spreads[spreads > 1e-6])
