"""Scoring a fitted recipe on fresh labelled rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from weald.core.arrays import Array
from weald.core.errors import WealdError
from weald.core.tasks import Executor
from weald.core.text import counted, listed, quoted
from weald.evaluation.figures import Evaluation
from weald.evaluation.overlap import Fingerprint, row_hashes
from weald.evaluation.predictions import Forecast, Origin, Predictions
from weald.files import NewData
from weald.tables import Kind, Note, Table
from weald.workflow.outcome import MAX_CLASSES, check_magnitude, class_name, no_target_notes
from weald.workflow.recipe import FittedRecipe
from weald.workflow.scoring import score

_NEARLY_ALL = 0.9


def evaluate_new(
    fitted: FittedRecipe, training: Fingerprint, data: NewData, target: str, strict: bool, executor: Executor
) -> Evaluation:
    """Rows with no label are left out and counted."""
    forecasts, truths, hashes, unlabelled = [], [], [], []
    for table, _, _ in data:
        truth = _labels(table, target) if fitted.policy else _values(table, target, strict)
        known = truth.is_not_null().to_numpy()
        unlabelled.append(table.lines[~known])
        if known.any():
            forecasts.append(fitted.forecast(table.take(np.flatnonzero(known)), executor))
            hashes.append(row_hashes(table, fitted.columns)[known])
            truths.append(truth.drop_nulls())
    if not truths:
        raise WealdError(f"No row has a value for {quoted(target)}. For such rows, use `weald predict`.")

    truth, notes = pl.concat(truths), [*data.notes, *no_target_notes(np.concatenate(unlabelled), target)]
    values: Array
    if fitted.policy is None:
        values, labels = truth.to_numpy(), []
        check_magnitude(values, target)
    else:
        classes = fitted.policy.classes
        labels = [*classes, *sorted(set(truth.unique()) - set(classes))]
        notes += _unseen_notes(truth, labels[len(classes) :], classes, strict)
        values = truth.cast(pl.Enum(labels)).to_physical().to_numpy()
    if seen := training.share_seen(np.concatenate(hashes)):
        message = f"About {seen:.0%} of these rows were in the training data, so the scores are too good. "
        notes.append(Note("training-rows", message + "Test on rows that it has not seen.", warning=True))
    origin = Origin.IN_SAMPLE if seen > _NEARLY_ALL else Origin.NEW_ROWS
    predictions = Predictions(Forecast.concatenate(forecasts), values, tuple(labels), origin)
    return replace(score(predictions, fitted.policy, fitted.interval), notes=tuple(notes))


def _labels(table: Table, target: str) -> pl.Series:
    """The gate has put known labels into their training spelling. Numbers are named as in training."""
    written = table.texts(target)
    if table.schema[target].kind is not Kind.NUMBER:
        return written
    distinct, which = np.unique(table.numbers(target), return_inverse=True)
    names = [None if np.isnan(value) else class_name(value) for value in distinct.tolist()]
    return pl.Series(target, names, pl.String).gather(which).fill_null(written)


def _values(table: Table, target: str, strict: bool) -> pl.Series:
    values = pl.Series(target, table.numbers(target), nan_to_null=True)
    unreadable = (values.is_null() & table.texts(target).is_not_null()).arg_true()
    if strict and len(unreadable):
        row = unreadable[0]
        raise WealdError(
            f"{table.source}, line {table.lines[row]}: the target {quoted(table.texts(target)[row])} is "
            "not a number. Correct it, or drop --strict to have such rows left out."
        )
    return values


def _unseen_notes(
    truth: pl.Series, unseen: Sequence[str], classes: Sequence[str], strict: bool
) -> list[Note]:
    """Leaving out the rows of a class that training never saw would flatter the model, so they count."""
    if not unseen:
        return []
    count = int(truth.is_in(list(unseen)).sum())
    problem = f"{counted(count, 'row')} with a label that the model does not know ({listed(unseen)})"
    known = f"The classes are {listed(classes, 12)}."
    if strict or count == len(truth) or len(unseen) > MAX_CLASSES:
        raise WealdError(f"{quoted(truth.name)} has {problem}. {known} Correct it, or use --map.")
    message = f"has {problem}. Each counts as its decision's dearest mistake. {known}"
    return [Note("new-label", message, truth.name, count, warning=True)]
