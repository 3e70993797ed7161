"""The shortcuts as guesses, for the pipeline's learners that resemble them but are not the same."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import softmax

from weald.core.arrays import Floats
from weald.core.target import Target
from weald.core.tasks import Executor
from weald.evaluation.folds import folds_for
from weald.learners.neighbours import usual_count
from weald.learners.outputs import unit_weights
from weald.learners.standardisation import Standardiser
from weald.learners.subsampling import sample_of_rows
from weald.selection.problem import SelectionProblem
from weald.selection.stepwise.scorers.linear import Linear
from weald.selection.stepwise.scorers.measures import SquaredError
from weald.selection.stepwise.scorers.neighbours import Neighbours
from weald.selection.stepwise.scorers.shortcut import DenseColumns, Updatable, updated_losses
from weald.selection.stepwise.scorers.shortlist import Guess

_MOST_CELLS = 1 << 21
_WIDEST_COLUMN = 100
_ROWS_FOR_NEIGHBOURS, _MOST_TERMS = 1_000, 2e8
_RIDGE = 1.0  # in rows; it keeps the flags of a category, which sum to 1, from being singular


def proxy_for(problem: SelectionProblem, seed: int, executor: Executor) -> Guess | None:
    """None if the learner has none, or if the coded table is too large or too sparse for it."""
    is_linear = problem.learner.tags.linear
    if problem.matrix.is_sparse or not (is_linear or problem.learner.tags.neighbours):
        return None
    if not is_linear:
        problem = problem.take(sample_of_rows(problem.target, _ROWS_FOR_NEIGHBOURS, seed))
    standardiser, target = Standardiser.fit(problem.matrix), _moderated(problem.target)
    owners, n_cells = problem.owners[standardiser.sources], standardiser.width * problem.matrix.n_rows
    too_large = n_cells > _MOST_CELLS or (not is_linear and n_cells * problem.matrix.n_rows > _MOST_TERMS)
    if too_large or np.bincount(owners).max() > _WIDEST_COLUMN or not (folds := folds_for(target, 5, seed)):
        return None
    coded = standardiser.apply(problem.matrix)
    columns = DenseColumns.of(coded.toarray() if standardiser.is_sparse else coded, owners, problem.n_columns)
    model: Updatable
    if is_linear:
        model = Linear(columns, target, folds, ridge=_RIDGE)
    else:
        count = usual_count(min(len(fold.train) for fold in folds))
        model = Neighbours(columns, target, folds, executor, count=count)
    measure = SquaredError.of(target, model.tests)
    return partial(
        updated_losses, model, partial(_of_logits, measure) if is_linear and target.n_classes else measure
    )


def _moderated(target: Target) -> Target:
    values = target.values if target.n_classes else target.standardised
    return replace(target, values=values, weights=unit_weights(target))


def _of_logits(measure: SquaredError, outputs: Floats) -> Floats:
    return measure(softmax(outputs, axis=0))
