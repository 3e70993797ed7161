"""A first, quick look at every column of a wide table, which can be repeated for any of its rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.tasks import INLINE, Executor
from weald.selection.binned import subset
from weald.selection.filters.contingency import associate
from weald.selection.filters.weighted_target import WeightedTarget, usual_bins
from weald.selection.problem import SelectionProblem
from weald.selection.ranking import highest_by_column
from weald.trees.binning import BinnedMatrix, bin_matrix

_LEAST_BINS = 10  # with these, the ranks of the bins are nearly as good as those of the values
_HANDICAP = 1.0  # in standard deviations, since a steady rise or fall is the commoner kind of effect


@dataclass(frozen=True, eq=False)
class Screen:
    """The bins are made once, from all the rows. They owe nothing to the labels."""

    problem: SelectionProblem
    binned: BinnedMatrix

    @classmethod
    def of(cls, problem: SelectionProblem, executor: Executor = INLINE) -> Self:
        n_bins = max(usual_bins(problem.matrix.n_rows), _LEAST_BINS)
        return cls(problem, bin_matrix(problem.matrix, n_bins, executor))

    def narrowed(self, columns: Ints) -> Self:
        """As `SelectionProblem.narrowed`."""
        return type(self)(
            self.problem.narrowed(columns), subset(self.binned, self.problem.features_of(columns))
        )

    def ranking(self, rows: Ints, executor: Executor = INLINE) -> Ints:
        """By the stronger evidence, in these rows, of a trend in the ranks or of any dependence at all."""
        sample = WeightedTarget.of(self.problem.target.take(rows))
        classes, weights = np.zeros(self.binned.n_rows, np.intp), np.zeros(self.binned.n_rows)
        classes[rows], weights[rows] = sample.classes, sample.weights
        found = associate(self.binned, classes, weights, sample.repetition, executor)

        contrasts = np.array([np.bincount(sample.classes, sample.weights * c) for c in sample.contrasts.T])
        explained = ((found.by_class @ (contrasts / sample.shares).T) ** 2).sum(axis=1)
        trend = _normal_score(sample.size * explained / max(sample.freedom, 1), max(sample.freedom, 1))
        ratio = found.information / np.where(found.chance > 0, found.chance, np.inf)
        evidence = np.maximum(trend, _normal_score(ratio, np.maximum(found.freedom, 1)) - _HANDICAP)
        return np.argsort(-highest_by_column(self.problem, evidence, -np.inf), kind="stable")


def _normal_score(ratio: Floats, freedom: Floats | int) -> Floats:
    """For a chi-squared statistic divided by its degrees of freedom (Wilson and Hilferty, 1931)."""
    variance = 2 / 9 / freedom
    return np.asarray((np.cbrt(ratio) - 1 + variance) / np.sqrt(variance))
