"""`weald.select`: which columns matter, with no model to keep."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from weald.api.model import log_warnings
from weald.core.errors import WealdError
from weald.core.progress import Progress, portion, silent
from weald.core.tasks import Executor
from weald.decision.policy import Policy
from weald.distributed.connection import with_remote
from weald.evaluation.results import Evaluation
from weald.pipeline.options import FitOptions, Task, reading_options, thread_pool
from weald.pipeline.overview import Overview, policy_dict
from weald.pipeline.preparation import prepare
from weald.pipeline.training import TrainingJob
from weald.report.html.blocks import Page
from weald.report.html.reportable import Reportable
from weald.report.summary import select_summary
from weald.selection.problem import Interrupted
from weald.selection.review.findings import SelectionReview
from weald.tables import Note


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SelectionResult(Reportable):
    """What `weald.select` returns. Printing it shows the summary.

    `selection` holds the checks on the choice. `evaluation` is the score of selecting and then learning, with
    both done afresh in each fold; it is None after Ctrl-C.
    """

    overview: Overview
    policy: Policy | None
    selection: SelectionReview
    evaluation: Evaluation | None
    notes: tuple[Note, ...]

    @property
    def columns(self) -> list[str]:
        """The names of the chosen columns: any forced ones, and then the best first."""
        return self.selection.columns

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values: what the command `weald select` prints as JSON."""
        return {
            **self.overview.to_dict(),
            "columns": self.columns,
            "interrupted": self.evaluation is None,
            "selection": self.selection.to_dict(),
            **(policy_dict(self.policy) if self.policy else {}),
            **(self.evaluation.to_dict() if self.evaluation else {}),
            "notes": [note.to_dict() for note in self.notes],
        }

    def _page(self) -> Page:
        from weald.report.html.selection_page import selection_page

        return selection_page(self.overview, self.policy, self.selection, self.evaluation, self.notes)

    def __repr__(self) -> str:
        return select_summary(self.overview, self.policy, self.selection, self.evaluation, self.notes)


class Stopped(KeyboardInterrupt):
    """Ctrl-C, once there was a set to show."""

    def __init__(self, so_far: SelectionResult) -> None:
        super().__init__()
        self.so_far = so_far


def select(
    data: Any,
    target: str,
    *,
    select: Any = None,
    method: Any = None,
    max_columns: int | None = None,
    force: str | Sequence[str] = (),
    prices: Mapping[str, float] | str | os.PathLike[str] | None = None,
    costs: Mapping[Any, Mapping[Any, float]] | str | os.PathLike[str] | None = None,
    action: str | Sequence[str] = (),
    positive: object = None,
    task: Task | None = None,
    learner: Any = "forest",
    trees: int | None = None,
    leaf_size: int | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    dask: Any = None,
    **reading: Any,
) -> SelectionResult:
    """Find the columns that matter for predicting `target`, and check how far that choice can be trusted.

    The keywords are those of `weald.fit`, which chooses the same columns when it is given the same ones.
    `select`, which here may also be called `method`, is "auto" by default. On Ctrl-C the best set so far is
    logged, and the KeyboardInterrupt carries it as `so_far`.
    """
    modelling = {
        name: value for name, value in locals().items() if name not in ("data", "threads", "dask", "reading")
    }
    if select is not None and method is not None:
        raise WealdError("select and method are two names for one option. Give only one.")
    chosen = next(each for each in (modelling.pop("method"), select, "auto") if each is not None)
    options, executor = FitOptions.stated(**modelling | {"select": chosen}), thread_pool(threads)
    training = prepare(data, options, reading_options(reading, [*modelling, "threads", "dask"]), executor)
    log_warnings(training.notes)
    try:
        with with_remote(executor, dask) as spread:
            return run_selection(training, spread)
    except Stopped as stopped:
        logging.getLogger("weald").warning("%s", stopped.so_far)
        raise


def run_selection(training: TrainingJob, executor: Executor, progress: Progress = silent) -> SelectionResult:
    """All the rows come first, so that Ctrl-C has an answer to show as early as can be."""
    review, policy = training.reviewer(executor), training.recipe.policy
    share = 1 / (3 * len(training.folds) + 4)  # a fold selects again in its own inner folds

    def selected(findings: SelectionReview, evaluation: Evaluation | None = None) -> SelectionResult:
        return SelectionResult(
            overview=training.overview,
            policy=policy,
            selection=findings,
            evaluation=evaluation,
            notes=training.notes,
        )

    try:
        selection = review.selector.select(
            review.problem, training.selecting_seed, executor, portion(progress, 0, share)
        )
    except Interrupted as interrupted:
        raise Stopped(selected(review.unchecked(interrupted.best))) from None
    try:
        tested = training.validate(training.recipe, executor, portion(progress, share, 1 - 3 * share))
        findings = review.findings(selection, tested.selections, portion(progress, 1 - 3 * share, 1))
        return selected(findings, training.evaluate(tested, policy))
    except KeyboardInterrupt:
        raise Stopped(selected(review.unchecked(selection))) from None
