"""From a table and options to a model: first every check, then the long work."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from weald.core.errors import WealdError
from weald.core.progress import Progress, portion, silent
from weald.core.seeds import derive_seed
from weald.core.tasks import Executor
from weald.core.text import counted, quoted
from weald.core.wording import listing
from weald.decision.costs import make_policy
from weald.evaluation.figures import Evaluation
from weald.evaluation.folds import Fold, stratified_folds
from weald.evaluation.overlap import Fingerprint, row_hashes
from weald.files import ReadOptions, read_table
from weald.forest.target import Target
from weald.learners.trees import TreeLearner, usual_trees
from weald.report.overview import Overview
from weald.tables import Note, Table, target_warnings
from weald.workflow.model import Model
from weald.workflow.options import DEFAULT_FOLDS, DEFAULT_INTERVAL, FitOptions
from weald.workflow.outcome import Outcome, no_target_notes, read_outcome
from weald.workflow.recipe import Recipe
from weald.workflow.scoring import score
from weald.workflow.validation import cross_validate

FEWEST_ROWS = 4
RARE_BELOW = 5

# Each use of chance has a stream of its own.
_SPLITTING, _VALIDATING, _FINAL_FIT = range(3)


@dataclass(frozen=True)
class Training:
    """A job that has passed its checks. Its `notes` can be shown before `run` starts."""

    table: Table
    target: Target
    recipe: Recipe
    folds: Sequence[Fold]
    overview: Overview
    notes: tuple[Note, ...]

    def run(self, executor: Executor, progress: Progress = silent) -> Model:
        """Evaluate the recipe in folds, then fit it once more on all rows."""
        recipe, table, target, seed = self.recipe, self.table, self.target, self.overview.seed
        turn = 1 - 1 / len(self.folds)  # the folds' share of all the rows that get fitted
        predictions = cross_validate(
            recipe,
            table,
            target,
            self.folds,
            derive_seed(seed, _VALIDATING),
            executor,
            portion(progress, 0, turn),
        )
        evaluation = score(predictions, recipe.policy, recipe.interval)
        fitted = recipe.fit(
            table, target, derive_seed(seed, _FINAL_FIT), executor, portion(progress, turn, 1), explain=True
        )
        notes = self.notes + _idle_actions(recipe, evaluation)
        fingerprint = Fingerprint.of(row_hashes(table, fitted.columns))
        return Model(table.schema, fitted, fingerprint, self.overview, evaluation, notes)


def prepare(
    data: Any, options: FitOptions, reading: ReadOptions, executor: Executor | None = None
) -> Training:
    """Read the data and check the job. All bad input is refused here."""
    whole = read_table(data, reading, options.target, executor)
    name = whole.schema.target or options.target
    outcome = read_outcome(whole, name, options.task)
    table = whole if outcome.known.all() else whole.take(np.flatnonzero(outcome.known))
    recipe = _recipe(_inputs(table, name), table.n_rows, outcome, options)
    folds = _folds(table, outcome, options)
    left_out = {column.name: str(column.kind) for column in table.schema if not column.kind.is_input}
    overview = Overview(
        PurePath(table.source).name,  # a model file gets passed on, and need not say where its data was kept
        table.n_rows,
        whole.n_rows - table.n_rows,
        name,
        outcome.reason,
        outcome.class_counts(),
        left_out,
        int(options.seed),
    )
    notes = (
        *whole.notes,
        *no_target_notes(whole.lines[~outcome.known], name),
        *_rare_classes(outcome, name),
        *target_warnings(table, name, recipe.inputs),
    )
    return Training(table, outcome.target, recipe, folds, overview, notes)


def _inputs(table: Table, target: str) -> tuple[str, ...]:
    inputs = tuple(column.name for column in table.schema if column.kind.is_input and column.name != target)
    if not inputs:
        raise WealdError(
            f"{table.source} has no column to learn from, apart from the target, identifiers and constants. "
            "`weald inspect` shows how it was read, and --kind changes that."
        )
    return inputs


def _recipe(inputs: tuple[str, ...], n_rows: int, outcome: Outcome, options: FitOptions) -> Recipe:
    trees = 1 if options.learner == "tree" else int(options.trees or usual_trees(n_rows, len(inputs)))
    learner = TreeLearner(options.learner, trees, options.leaf_size and int(options.leaf_size))
    why = f", as {outcome.reason}" if outcome.reason else ""
    if outcome.classes:
        if options.interval is not None:
            raise WealdError(
                f"--interval is for a numeric target, and {quoted(options.target)} is a set of classes{why}. "
                "Drop it, or use --task regress."
            )
        policy = make_policy(outcome.class_counts(), options.costs, options.actions, options.positive)
        return Recipe(inputs, learner, policy, None)
    if options.costs or options.actions or options.positive is not None:
        raise WealdError(
            f"Costs, --action and --positive are for classes, and {quoted(options.target)} is a number{why}. "
            "Drop them, or use --task classify."
        )
    return Recipe(inputs, learner, None, options.interval or DEFAULT_INTERVAL)


def _folds(table: Table, outcome: Outcome, options: FitOptions) -> list[Fold]:
    rows = f"{table.source} has {counted(table.n_rows, 'row')} with a target"
    if table.n_rows < FEWEST_ROWS:
        raise WealdError(f"{rows}, and it takes at least {FEWEST_ROWS} to fit a model and test it.")
    count = int(options.folds or min(DEFAULT_FOLDS, table.n_rows))
    if count > table.n_rows:
        raise WealdError(f"{rows}, too few for {count:,} folds. Use a smaller --folds.")
    strata = outcome.target.values if outcome.classes else np.zeros(table.n_rows, np.int32)
    return stratified_folds(strata, count, derive_seed(int(options.seed), _SPLITTING))


def _rare_classes(outcome: Outcome, name: str) -> list[Note]:
    rare = {label: count for label, count in outcome.class_counts().items() if count < RARE_BELOW}
    if not rare:
        return []
    sizes = listing([f"{label} ({counted(count, 'row')})" for label, count in rare.items()])
    message = f"too few rows to learn and test {sizes}. Check the labels, or add rows."
    if outcome.reason and len(outcome.classes) > 2:
        message += " If it is a quantity, use --task regress."
    return [Note("rare-class", message, name, sum(rare.values()), warning=True)]


def _idle_actions(recipe: Recipe, evaluation: Evaluation) -> tuple[Note, ...]:
    """Classes stay on offer as decisions, and their unstated costs can undercut every action."""
    if recipe.policy is None or evaluation.confusion is None:
        return ()
    made = dict(zip(recipe.policy.decisions, np.sum(evaluation.confusion.counts, axis=0), strict=True))
    idle = [action for action in recipe.policy.actions if not made[action]]
    message = (
        f"No case was given {listing(idle, last='or')}, as another decision always cost less. "
        "Each class is a decision too, and costs 0 when right and 1 when wrong unless you state otherwise. "
        "To rule the classes out, give them high costs."
    )
    return (Note("idle-action", message, warning=True),) if idle else ()
