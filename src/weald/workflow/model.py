"""A fitted model, with the record of how it was made and how well it does."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from weald.core.errors import WealdError
from weald.core.tasks import Executor
from weald.core.text import quoted
from weald.evaluation.figures import Evaluation
from weald.evaluation.overlap import Fingerprint
from weald.report.explanation import Explanation, explain
from weald.report.overview import Overview, policy_dict
from weald.report.summary import fit_summary
from weald.tables import Note, Schema
from weald.workflow.options import reading_options, share, thread_pool
from weald.workflow.recipe import FittedRecipe

if TYPE_CHECKING:
    import polars as pl

    from weald.files import NewData, ReadOptions

_KEYWORDS = ("interval", "map", "strict", "threads")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `weald.fit` and `weald.load` return. Printing it shows the summary.

    `evaluation` is the cross-validated estimate, and `notes` say what was repaired, left out or looks wrong.
    """

    schema: Schema
    fitted: FittedRecipe
    fingerprint: Fingerprint
    overview: Overview
    evaluation: Evaluation
    notes: tuple[Note, ...]

    @property
    def columns(self) -> list[str]:
        """The names of the input columns, which new data must have."""
        return list(self.fitted.columns)

    @property
    def certificate(self) -> None:
        """None: this model makes no certified promise."""
        return None

    def predict(
        self,
        data: Any,
        *,
        interval: float | str | None = None,
        map: Mapping[str, Mapping[str, str]] | None = None,
        strict: bool = False,
        threads: int | None = None,
        **reading: Any,
    ) -> pl.DataFrame:
        """A Polars table with one row for each row of `data`, in order.

        It has the identifier columns, then `decision`, `rejected`, `p_<class>`, `expected_loss` and `flags`;
        or, for a numeric target, `prediction`, `lower`, `upper` and `flags`. `map` renames levels, as
        {column: {old: new}}. With `strict`, a row that would be flagged is an error. Other keywords are those
        of `weald.read`.
        """
        import polars as pl

        from weald.workflow.predicting import decision_frames

        fitted, executor = recipe_at(self, interval), thread_pool(threads)
        rows = open_rows(self, data, reading_options(reading, _KEYWORDS), map, strict, executor)
        decisions = pl.concat(decision_frames(fitted, rows, executor))
        log_warnings(rows.notes)
        return decisions

    def evaluate(
        self,
        data: Any,
        *,
        interval: float | str | None = None,
        map: Mapping[str, Mapping[str, str]] | None = None,
        strict: bool = False,
        threads: int | None = None,
        **reading: Any,
    ) -> Evaluation:
        """Score the model on fresh labelled rows. The keywords are those of `predict`."""
        from weald.workflow.evaluating import evaluate_new

        fitted, executor = recipe_at(self, interval), thread_pool(threads)
        rows = open_rows(
            self, data, reading_options(reading, _KEYWORDS), map, strict, executor, labelled=True
        )
        evaluation = evaluate_new(fitted, self.fingerprint, rows, self.overview.target, strict, executor)
        log_warnings(evaluation.notes)
        return evaluation

    def explain(self) -> Explanation:
        """The columns used and their importances; for a single tree, also the tree and its rules."""
        fitted = self.fitted
        return explain(
            self.overview.target,
            fitted.columns,
            fitted.coding.features,
            fitted.trees,
            fitted.policy,
            self.evaluation,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, whole or not at all."""
        from weald.workflow.model_file import save

        save(self, path)

    def to_dict(self) -> dict[str, Any]:
        """The summary as plain JSON values: what `weald fit --json` prints."""
        trees, policy = self.fitted.trees, self.fitted.policy
        return {
            **self.overview.to_dict(),
            "columns": self.columns,
            "learner": {"kind": trees.kind, "trees": int(trees.n_trees), "leaf_size": int(trees.leaf_size)},
            **(policy_dict(policy) if policy else {}),
            **self.evaluation.to_dict(),
            "certificate": self.certificate,
            "notes": [note.to_dict() for note in self.notes],
        }

    def __repr__(self) -> str:
        fitted = self.fitted
        return fit_summary(
            self.overview, fitted.columns, fitted.trees, fitted.policy, self.evaluation, self.notes
        )


def recipe_at(model: Model, interval: float | str | None) -> FittedRecipe:
    """The model's fitted recipe, with another `interval` if one is given."""
    if interval is None:
        return model.fitted
    if model.fitted.policy is not None:
        raise WealdError(
            f"--interval is for a numeric target, and {quoted(model.overview.target)} is a set of classes."
        )
    return replace(model.fitted, interval=share("--interval", interval))


def open_rows(
    model: Model,
    data: Any,
    reading: ReadOptions,
    level_map: Mapping[str, Mapping[str, str]] | None,
    strict: bool,
    executor: Executor,
    *,
    labelled: bool = False,
) -> NewData:
    """Pass `data` through the model's schema."""
    from weald.files import read_new

    if not isinstance(level_map, Mapping | None):
        raise WealdError("Give map as {column: {old: new}}.")
    target = model.overview.target if labelled else None
    return read_new(
        data,
        model.schema,
        model.columns,
        options=reading,
        level_map=level_map,
        strict=strict,
        target=target,
        executor=executor,
    )


def log_warnings(notes: Iterable[Note]) -> None:
    """So that a program which never looks at the notes still shows its user what looks wrong."""
    for note in notes:
        if note.warning:
            logging.getLogger("weald").warning("Warning: %s", note)
