"""A fitted model, with the record of how it was made and how well it does."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from weald.core.atomic import check_writable
from weald.core.spelling import spelled
from weald.decision.certificate import Certificate
from weald.distributed.connection import connect
from weald.pipeline.fit_result import FitResult
from weald.pipeline.labelled_rows import LabelReader
from weald.pipeline.new_rows import open_rows
from weald.pipeline.options import reading_options, thread_pool
from weald.pipeline.overrides import on_device, overridden, promise_to_test, standing_notes
from weald.pipeline.overview import policy_dict
from weald.report.explanation import Explanation, explain
from weald.report.summary import FitSummary
from weald.tables import Note

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

    from weald.pipeline.new_data_evaluation import FreshEvaluation
    from weald.pipeline.training import TrainingJob

_KEYWORDS = (
    *("costs", "action", "min_probability", "reject_cost", "interval"),
    *("map", "strict", "allow_absent", "threads"),
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(FitResult):
    """What `weald.fit` and `weald.load` return. Printing it shows the summary.

    `evaluation` is the cross-validated estimate, and `notes` say what was repaired, left out or looks wrong.
    `rival` compares it with a linear model on the same rows. `selection` says how columns were chosen.
    """

    training: TrainingJob | None = None  # holds the rows, so it is neither saved nor pickled

    @classmethod
    def _of(cls, result: FitResult, training: Any = None) -> Self:
        """A job on shards holds no table, and so is of no use to a report."""
        return cls(**vars(result), training=None if result.predictions is None else training)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"training": None, "predictions": None}

    @property
    def columns(self) -> list[str]:
        """The names of the input columns, which new data must have."""
        return list(self.fitted.columns)

    @property
    def certificate(self) -> Certificate | None:
        """The verdict on the promise, if `max_error` asked for one."""
        return self.fitted.certificate

    def predict(
        self,
        data: Any,
        *,
        costs: Any = None,
        action: str | Sequence[str] = (),
        min_probability: float | str | None = None,
        reject_cost: float | None = None,
        interval: float | str | None = None,
        map: Mapping[str, Mapping[str, str]] | None = None,
        strict: bool = False,
        allow_absent: bool = False,
        reasons: bool | int = False,
        device: str = "auto",
        threads: int | None = None,
        dask: Any = None,
        **reading: Any,
    ) -> pl.DataFrame:
        """A Polars table with one row for each row of `data`, in order.

        It has the identifier columns, then `decision` (null where rejected), `rejected`, `p_<class>`,
        `expected_loss` and `flags`; or, for a numeric target, `prediction`, `lower`, `upper` and `flags`.

        The first five keywords are those of `weald.fit`, and replace the saved ones for this call. `map`
        renames levels, as {column: {old: new}}. With `strict`, a row that would be flagged is an error. With
        `allow_absent`, an input column that `data` lacks is averaged over. `reasons` adds the three columns,
        or as many as it says, that moved each prediction most. With `device="cuda"`, trees are walked on the
        GPU. With `dask`, as in `weald.fit`, `data` may be a folder or pattern of files, which the workers
        read. Other keywords are those of `weald.read`.
        """
        import polars as pl

        from weald.api.partitioned import in_partitions
        from weald.explain.reasons import Reasons
        from weald.pipeline.prediction import decision_frames

        fitted = overridden(self.fitted, self.overview, costs, action, min_probability, reject_cost, interval)
        fitted = on_device(fitted, device, dask)
        executor, options = (
            thread_pool(threads),
            reading_options(reading, (*_KEYWORDS, "reasons", "device", "dask")),
        )
        tracer = Reasons.asked_for(fitted, reasons)
        if in_partitions(data, options, dask):
            from weald.distributed.partitioned.prediction import PartitionPredictor

            decider = PartitionPredictor(
                replace(self, fitted=fitted), options, map, strict, allow_absent, tracer
            )
            with connect(dask, executor.workers) as cluster:
                decisions, notes = decider.gather(data, cluster)
        else:
            rows = open_rows(self, data, options, map, strict, executor, allow_absent)
            decisions, notes = pl.concat(decision_frames(fitted, rows, executor, tracer)), list(rows.notes)
        log_warnings([*notes, *standing_notes(self.fitted, fitted)])
        return decisions

    def evaluate(
        self,
        data: Any,
        *,
        max_error: float | str | None = None,
        min_handled: float | str | None = None,
        confidence: float | str | None = None,
        costs: Any = None,
        action: str | Sequence[str] = (),
        min_probability: float | str | None = None,
        reject_cost: float | None = None,
        interval: float | str | None = None,
        map: Mapping[str, Mapping[str, str]] | None = None,
        strict: bool = False,
        allow_absent: bool = False,
        threads: int | None = None,
        **reading: Any,
    ) -> FreshEvaluation:
        """Score the model on fresh labelled rows. The model is not changed.

        The result's `certificate` is the verdict of these rows on the promise that the first three keywords
        state, or else on the model's own. The other keywords are those of `predict`.
        """
        from weald.pipeline.new_data_evaluation import evaluate_new

        fitted = overridden(self.fitted, self.overview, costs, action, min_probability, reject_cost, interval)
        promise = promise_to_test(self.fitted, self.overview, max_error, min_handled, confidence)
        executor, options = (
            thread_pool(threads),
            reading_options(reading, (*_KEYWORDS, "max_error", "min_handled")),
        )
        rows = open_rows(self, data, options, map, strict, executor, allow_absent, labelled=True)
        labelling = LabelReader(self.schema, self.evaluation.scheme, fitted.policy, strict)
        evaluation, _ = evaluate_new(fitted, self.fingerprint, rows, labelling, promise, executor)
        log_warnings(evaluation.notes)
        return evaluation

    def explain(self) -> Explanation:
        """The columns used and their importances; for a single tree, also the tree and its rules."""
        fitted = self.fitted
        return explain(
            self.overview.target,
            fitted.columns,
            fitted.coding.features,
            fitted.learner,
            fitted.policy,
            self.evaluation,
            fitted.calibrate,
            fitted.trials,
        )

    def report(self, path: str | os.PathLike[str], *, threads: int | None = None) -> None:
        """Write the report, as one HTML file that needs no network.

        A loaded model has no training table, so its report lacks the effects, the small tree and the
        learning curve.
        """
        from weald.api.report import page_of
        from weald.report.html.render import write_page

        check_writable(path)
        write_page(page_of(self, thread_pool(threads)), path)

    def plot(self, curve: str, ax: Axes | None = None) -> Axes:
        """Draw one of `evaluation.curves`, such as "roc", on Matplotlib axes, or else in a new figure."""
        from weald.api.report import plots_of

        return plots_of(self, self.evaluation, self.certificate).plot(curve, ax)

    def _repr_html_(self) -> str:
        from weald.api.report import page_of
        from weald.report.html.render import fragment

        return fragment(page_of(self, thread_pool(None), refit=False))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, whole or not at all."""
        from weald.persistence.table_model import save, stored_rows_note

        save(self, path)
        if note := stored_rows_note(self):
            logging.getLogger("weald").warning(spelled(note))

    def to_dict(self) -> dict[str, Any]:
        """The summary as plain JSON values: what the command `weald fit` prints as JSON."""
        fitted, policy = self.fitted, self.fitted.policy
        return {
            **self.overview.to_dict(),
            "columns": self.columns,
            "selection": self.selection and self.selection.to_dict(),
            "learner": fitted.learner.to_dict(),
            "rows_learned_from": fitted.rows,
            "trials": list(fitted.trials) or None,
            "impute": fitted.imputer.to_dict(),
            **(policy_dict(policy) if policy else {}),
            **self.evaluation.to_dict(),
            "certificate": self.certificate and self.certificate.to_dict(),
            "rival": self.rival and self.rival.to_dict(),
            "shuffle_check": self.shuffle_check and self.shuffle_check.to_dict(),
            "notes": [note.to_dict() for note in self.notes],
        }

    def __repr__(self) -> str:
        fitted = self.fitted
        return FitSummary(
            overview=self.overview,
            columns=fitted.columns,
            learner=fitted.learner.describe(),
            candidates=len(fitted.trials),
            rows=fitted.rows,
            policy=fitted.policy,
            certificate=fitted.certificate,
            evaluation=self.evaluation,
            rival=self.rival,
            shuffled=self.shuffle_check,
            selection=self.selection,
            notes=self.notes,
        ).text()


def log_warnings(notes: Iterable[Note]) -> None:
    """So that a program which never looks at the notes still shows its user what looks wrong."""
    for note in notes:
        if note.warning:
            logging.getLogger("weald").warning("Warning: %s", note)
