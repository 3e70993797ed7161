"""Decisions for a table in partitions: each file by one worker, with the model sent once to each."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from weald.core.atomic import replacing_folder
from weald.core.errors import WealdError
from weald.core.notes import condensed
from weald.core.progress import Progress, silent
from weald.core.spelling import Opt
from weald.core.tasks import INLINE
from weald.core.text import listed
from weald.distributed.cluster import Cluster
from weald.distributed.partitioned.notes import FileNotes
from weald.distributed.payloads import relay
from weald.explain.reasons import Reasons
from weald.io import Batch, ReadOptions, write_table
from weald.io.partitions import Partition, find_partitions
from weald.monitoring.sampling import Reservoir
from weald.pipeline.drift import DriftWatch
from weald.pipeline.fit_result import FitResult
from weald.pipeline.options import NewRowOptions
from weald.pipeline.prediction import DecisionCounts, decision_frames, open_rows
from weald.pipeline.training_rows import TrainingRowWatch
from weald.tables import Note


class _Decided(NamedTuple):
    partition: Partition
    columns: list[str]  # none if it has no rows
    counts: DecisionCounts
    notes: FileNotes
    frame: pl.DataFrame | None  # unless it was written


@dataclass(frozen=True, eq=False)
class PartitionPredictor:
    """`model` has the costs and the rule that are to be used."""

    model: FitResult
    reading: ReadOptions
    options: NewRowOptions
    reasons: Reasons | None

    def gather(self, data: str | os.PathLike[str], cluster: Cluster) -> tuple[pl.DataFrame, list[Note]]:
        """All the decisions, file after file."""
        decided, notes = self._run(data, None, cluster, silent)
        return pl.concat(one.frame for one in decided if one.frame is not None), notes

    def write(
        self,
        data: str | os.PathLike[str],
        folder: str | os.PathLike[str],
        cluster: Cluster,
        progress: Progress = silent,
    ) -> tuple[DecisionCounts, list[Note]]:
        """A Parquet file for each file that has rows, in a folder that appears whole or not at all."""
        with replacing_folder(folder) as temporary:
            decided, notes = self._run(data, temporary.absolute(), cluster, progress)
        return sum((one.counts for one in decided[1:]), decided[0].counts), notes

    def _run(
        self, data: str | os.PathLike[str], folder: Path | None, cluster: Cluster, progress: Progress
    ) -> tuple[list[_Decided], list[Note]]:
        partitions, listing = find_partitions(data)
        items = [
            (number, one, folder and folder / f"{number:05}-{one.path.name.split('.')[0][:100]}.parquet")
            for number, one in enumerate(partitions)
        ]
        decided: list[_Decided] = []
        drift = DriftWatch(self.model)  # of all the files together, as each may hold one region or month
        for one, sampled in cluster.map(PartitionPredictor._decide, self, items, progress):
            drift.reservoir.merge(sampled)
            if one.columns:
                decided.append(one)
                _check_alike(decided[0], one)
        if not decided:
            raise WealdError(f"No file of {data} has any rows.")
        notes = list(sum((one.notes for one in decided), FileNotes()))
        return decided, [*listing, *condensed(notes), *drift.notes(notes)]

    def _decide(self, item: tuple[int, Partition, Path | None]) -> tuple[_Decided, Reservoir]:
        (number, partition, path), counts = item, DecisionCounts(self.model.fitted.policy is not None)
        rows = open_rows(self.model, partition, self.reading, self.options, INLINE)
        seen, drift = TrainingRowWatch(self.model), DriftWatch(self.model, seed=number)
        frames = counts.watch(self._frames(drift.watch(seen.watch(rows))))
        if (first := next(frames, None)) is None:
            return _Decided(partition, [], counts, FileNotes(), None), drift.reservoir
        whole = None
        if path is None:
            whole = pl.concat(chain([first], frames))
        elif path.parent.is_dir():
            write_table(chain([first], frames), path)
        else:
            raise WealdError(
                f"A Dask worker cannot find {path.parent.parent}. Give {Opt('output')} a place that all of "
                "them share."
            )
        notes = FileNotes.of(partition, (*rows.notes, *seen.notes))
        return _Decided(partition, first.columns, counts, notes, whole), drift.reservoir

    def _frames(self, rows: Iterable[Batch]) -> Iterator[pl.DataFrame]:
        for frame in decision_frames(self.model.fitted, rows, INLINE, self.reasons):
            relay(0.0)
            yield frame


def _check_alike(first: _Decided, other: _Decided) -> None:
    if other.columns != first.columns:
        differing = listed(sorted(set(first.columns) ^ set(other.columns)))
        raise WealdError(
            f"The files disagree on their identifier columns: only one of {first.partition} and "
            f"{other.partition} has {differing}. Give every file the same columns."
        )
