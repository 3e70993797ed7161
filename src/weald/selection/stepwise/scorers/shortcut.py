"""Scoring all the candidates of a step at once, for learners whose fits can be updated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, Self, TypeAlias

import numpy as np

from weald.core.arrays import Bools, Floats, Ints
from weald.evaluation.folds import Fold
from weald.selection.stepwise.scorers.protocol import Scorer, Subset, changed

_OUTPUTS_AT_ONCE = 1 << 21

# From (outputs, candidates, folds, tests) to each candidate's loss.
Measure: TypeAlias = Callable[[Floats], Floats]


@dataclass(frozen=True, eq=False)
class PaddedFolds:
    """The test rows as (folds, tests). Shorter folds are padded, so that one array operation serves all."""

    rows: Ints
    real: Bools

    @classmethod
    def of(cls, folds: Sequence[Fold]) -> Self:
        sizes = np.array([len(fold.test) for fold in folds])
        real = np.arange(sizes.max()) < sizes[:, None]
        rows = np.zeros(real.shape, np.intp)
        rows[real] = np.concatenate([fold.test for fold in folds])
        return cls(rows, real)


@dataclass(frozen=True, eq=False)
class DenseColumns:
    """Dense numbers, none NaN, as (features, rows). Column c has the features from `starts[c]` on."""

    values: Floats
    starts: Ints

    @classmethod
    def of(cls, values: Floats, owners: Ints, n_columns: int) -> Self:
        """From (rows, features)."""
        order = np.argsort(owners, kind="stable")
        starts = np.searchsorted(owners[order], np.arange(n_columns + 1))
        return cls(np.ascontiguousarray(values.T[order], np.float64), starts)

    def features_of(self, columns: Subset | Ints) -> Ints:
        chosen = np.asarray(columns, np.intp)
        firsts, widths = self.starts[chosen], self.widths(chosen)
        return np.asarray(np.repeat(firsts - widths.cumsum() + widths, widths) + np.arange(widths.sum()))

    def widths(self, columns: Ints) -> Ints:
        return np.asarray(self.starts[columns + 1] - self.starts[columns])


class Updatable(Protocol):
    """A learner that can say what it would predict with one column more or less, without being refitted."""

    n_rows: int
    n_outputs: int
    tests: PaddedFolds

    def outputs(self, base: Subset, changes: Ints) -> tuple[Floats, Bools]:
        """(outputs, changes, folds, tests), and for each change whether rounding leaves it trustworthy."""


def updated_losses(model: Updatable, measure: Measure, base: Subset, changes: Ints) -> Floats:
    """NaN where the update is not to be trusted."""
    size = max(_OUTPUTS_AT_ONCE // (model.n_outputs * model.tests.rows.size), 1)
    losses = np.full(len(changes), np.nan)
    for start in range(0, len(changes), size):
        outputs, trusted = model.outputs(base, changes[start : start + size])
        if trusted.any():
            losses[start : start + size][trusted] = measure(outputs if trusted.all() else outputs[:, trusted])
    return losses


@dataclass(frozen=True, eq=False)
class Shortcut:
    """The losses that `refits` would give. It is asked for the few that an update cannot be trusted with."""

    model: Updatable
    measure: Measure
    refits: Scorer

    def loss(self, columns: Subset) -> float:
        return (
            float(self.losses(columns[:-1], np.array(columns[-1:]))[0]) if columns else self.refits.loss(())
        )

    def losses(self, base: Subset, changes: Ints) -> Floats:
        if len(base) == 1 and changes[0] in base:
            return np.array([self.refits.loss(changed(base, changes[0]))])
        losses = updated_losses(self.model, self.measure, base, changes)
        if (doubtful := ~np.isfinite(losses)).any():
            losses[doubtful] = self.refits.losses(base, changes[doubtful])
        return losses

    def predictions(self, columns: Subset) -> Floats:
        if not columns:
            return self.refits.predictions(columns)
        outputs, _ = self.model.outputs(columns[:-1], np.array(columns[-1:]))
        tests, predictions = self.model.tests, np.full((self.model.n_rows, self.model.n_outputs), np.nan)
        predictions[tests.rows[tests.real]] = outputs[:, 0, tests.real].T
        return predictions
