"""Noticing when the rows given for a fresh test are ones that the model learned from."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from weald.core.arrays import Array
from weald.tables import Kind, Table

_SAMPLE = 512
_MOST_COLUMNS = 64
FEWEST_MATCHES = 4
_DOUBT = 1e-4
_LEAST_MARGIN, _MOST_MARGIN = 0.03, 0.25


@dataclass(frozen=True)
class Fingerprint:
    """The smallest hashes of the training rows, which are a fair sample of the `distinct` ones.

    `repeated` is the share of training rows that have a twin. About that share of truly fresh rows will
    match a training row too.
    """

    hashes: tuple[int, ...]
    distinct: int
    repeated: float

    @classmethod
    def of(cls, hashes: Array) -> Self:
        distinct, counts = np.unique(hashes, return_counts=True)
        return cls(
            tuple(distinct[:_SAMPLE].tolist()), len(distinct), float(counts[counts > 1].sum() / len(hashes))
        )

    def share_seen(self, hashes: Array, *, beyond_doubt: bool = False) -> float:
        """About what share of these rows were in training, or 0 if coincidence would explain it.

        A few rows that all match are suspect enough for a test. `beyond_doubt`, they must be unlikely too.
        """
        distinct = np.unique(hashes)
        # Both samples are cut at the same hash, so they hold the same rows wherever the tables overlap.
        comparable = (
            distinct
            if len(self.hashes) == self.distinct
            else distinct[distinct <= max(self.hashes, default=0)]
        )
        matches = len(set(self.hashes).intersection(comparable.tolist()))
        if matches < FEWEST_MATCHES or matches / len(comparable) < self._by_coincidence(len(comparable)):
            return 0.0
        if beyond_doubt and self._chance_of(matches, len(comparable)) > _DOUBT:
            return 0.0
        return matches / len(comparable)

    def _chance_of(self, matches: int, count: int) -> float:
        """That so many of `count` fresh rows match, with `repeated` taken on the high side."""
        from scipy.special import bdtrc

        distinct = max(self.distinct, 1)
        luck = 2 / distinct + 2 * abs(self.repeated * (1 - self.repeated) / distinct) ** 0.5
        return float(bdtrc(matches - 1, count, min(1.0, self.repeated + luck)))

    def _by_coincidence(self, count: int) -> float:
        """The most of `count` fresh rows that might match, allowing for luck in them and in `repeated`."""
        distinct, variance = max(self.distinct, 1), abs(self.repeated * (1 - self.repeated))
        luck = 10 / distinct + 4 * (variance * (1 / count + 2 / distinct)) ** 0.5
        return self.repeated + min(_LEAST_MARGIN + float(luck), _MOST_MARGIN)


@dataclass(frozen=True, eq=False)
class RowSketch:
    """The smallest hashes of some rows, and how often each came. Sketches of parts add up to the whole's."""

    hashes: Array
    counts: Array

    @classmethod
    def of(cls, hashes: Array, counts: Array | None = None) -> Self:
        distinct, which = np.unique(hashes, return_inverse=True)
        return cls(distinct[: _SAMPLE + 1], np.bincount(which, counts)[: _SAMPLE + 1])

    def __add__(self, other: Self) -> Self:
        return self.of(np.append(self.hashes, other.hashes), np.append(self.counts, other.counts))

    def fingerprint(self) -> Fingerprint:
        """Of more rows than it keeps, `distinct` and `repeated` are estimates."""
        distinct, counts = len(self.hashes), self.counts
        if distinct > _SAMPLE:
            distinct = max(distinct, round(_SAMPLE * 2**53 / int(self.hashes[-1])))
        repeated = float(counts[counts > 1].sum() / counts.sum())
        return Fingerprint(tuple(self.hashes[:_SAMPLE].tolist()), distinct, repeated)


def row_hashes(table: Table, columns: Sequence[str]) -> Array:
    """A number below 2**53 for each row. Model files hold these, so the method is part of their format."""
    hashes = np.zeros(table.n_rows, np.uint64)
    for name in columns[:: -(-len(columns) // _MOST_COLUMNS) or 1]:
        values = _numbers(table, name)
        hashes ^= np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)  # one NaN, and one zero
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            hashes = (hashes ^ (hashes >> np.uint64(31))) * np.uint64(multiplier) + np.uint64(1)
    return hashes >> np.uint64(11)


def _numbers(table: Table, name: str) -> Array:
    if table.schema[name].kind is not Kind.TEXT:
        return table.numbers(name)
    return np.array(
        [np.nan if text is None else zlib.crc32(text.encode()) for text in table.texts(name)], float
    )
