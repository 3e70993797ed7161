"""Noticing that the rows to predict are ones that the model learned from."""

from collections.abc import Iterable, Iterator

import numpy as np

from weald.core.arrays import Array
from weald.core.notes import Note, NoteKind
from weald.core.spelling import Opt
from weald.evaluation.overlap import FEWEST_MATCHES, row_hashes
from weald.io import Batch
from weald.pipeline.fit_result import FitResult

_ROWS_HASHED = 10_000  # of a batch; a larger one is thinned
_MOST_THINNING = 8  # which leaves 64 of a fingerprint's 512 rows to be found
_HASHES_KEPT = 10_000


class TrainingRowWatch:
    """Keeps the smallest hashes of the rows that stream past, to compare with the model's fingerprint."""

    def __init__(self, model: FitResult) -> None:
        self._fingerprint, self._columns = model.fingerprint, model.fitted.columns
        self._hashes: Array = np.zeros(0, np.uint64)

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            table = batch.table
            if table.n_rows >= FEWEST_MATCHES and not table.absent:
                step = min(table.n_rows // _ROWS_HASHED, _MOST_THINNING)
                hashes = row_hashes(table.take(slice(None, None, step)) if step > 1 else table, self._columns)
                self._hashes = np.union1d(self._hashes, hashes)[:_HASHES_KEPT]
            yield batch

    @property
    def notes(self) -> list[Note]:
        if not (seen := self._fingerprint.share_seen(self._hashes, beyond_doubt=True)):
            return []
        remedy = Opt("held_out", "FILE", python="Model.held_out()")
        message = (
            f"About {seen:.0%} of these rows were in the training data, so their answers flatter the model. "
            f"For each training row's held-out answer, use {remedy} when you fit."
        )
        return [Note(NoteKind.TRAINING_ROWS, message, warning=True)]
