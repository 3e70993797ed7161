"""Honest scores for sets of columns: each fold brings its own set, and is judged on its own test rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.seeds import derive_seed
from weald.core.tasks import Executor
from weald.decision.calibration import Calibration
from weald.decision.policy import Policy
from weald.evaluation.folds import Fold
from weald.evaluation.predictions import Forecast, Predictions
from weald.learners.constant import ConstantLearner
from weald.pipeline.scoring import score
from weald.selection.problem import SelectionProblem
from weald.selection.review.findings import Metrics
from weald.selection.sampling import thinned

_KEPT = ("loss", "accuracy", "auc", "r2", "rmse")
_MOST_TUNED = 10_000  # features; with more, choosing a forest's leaf size takes most of the time


@dataclass(frozen=True, eq=False)
class SubsetScorer:
    problem: SelectionProblem
    folds: Sequence[Fold]
    policy: Policy | None
    seed: int
    executor: Executor
    thins: bool = False

    def lightened(self) -> Self:
        """For when there are many sets to score: fewer trees, and no more rows than a selector takes."""
        learner = self.problem.learner.proxies(self.problem.matrix.n_rows, "review")[0]
        return replace(self, problem=replace(self.problem, learner=learner), thins=True)

    def metrics(self, sets: Sequence[Ints]) -> Metrics:
        found = score(self.predictions(sets), self.policy, None).metrics
        return {name: found[name] for name in _KEPT if name in found}

    def predictions(self, sets: Sequence[Ints]) -> Predictions:
        scores = [self._scores(number, columns) for number, columns in enumerate(sets)]
        if self.policy is not None and not self.policy.counts_mistakes and len(scores) > 1:
            scores = [self._calibrated(scores, number) for number in range(len(scores))]
        labels = self.policy.classes if self.policy else ()
        return Predictions.out_of_fold([*map(Forecast, scores)], self.problem.target, self.folds, labels)

    def _scores(self, number: int, columns: Ints) -> Floats:
        fold, problem, seed = (
            self.folds[number],
            self.problem.narrowed(columns),
            derive_seed(self.seed, number),
        )
        rows = thinned(problem.take(fold.train), seed) if self.thins else problem.take(fold.train)
        learner = problem.learner if problem.matrix.n_features else ConstantLearner()
        if self.thins and problem.matrix.n_features > _MOST_TUNED:
            learner = learner.proxies(rows.matrix.n_rows, "sizes")[-1]
        fitted = learner.fit(rows.matrix, rows.target, seed, self.executor)
        return fitted.predict(problem.matrix.take(fold.test), self.executor)

    def _calibrated(self, scores: Sequence[Floats], number: int) -> Floats:
        """Costs need true probabilities. They are fitted to the other folds' test rows, never to these."""
        rows = np.concatenate([fold.test for fold in self.folds])
        others = np.flatnonzero(~np.isin(rows, self.folds[number].test))
        calibration = Calibration.fit(np.concatenate(scores)[others], self.problem.target.take(rows[others]))
        return calibration.apply(scores[number])
