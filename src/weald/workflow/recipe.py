"""Every step that learns, as one object. Each fold and the final model fit the same recipe."""

from dataclasses import dataclass, replace

import numpy as np

from weald.coding.table_coding import TableCoding
from weald.core.progress import Progress, silent
from weald.core.tasks import Executor
from weald.decision.policy import Policy
from weald.evaluation.predictions import Forecast
from weald.forest.target import Target
from weald.learners.trees import FittedTrees, TreeLearner
from weald.tables import Table


@dataclass(frozen=True)
class Recipe:
    """Classes have a `policy`. A numeric target has an `interval`: the share that it should cover."""

    inputs: tuple[str, ...]
    learner: TreeLearner
    policy: Policy | None
    interval: float | None

    def fit(
        self,
        table: Table,
        target: Target,
        seed: int,
        executor: Executor,
        progress: Progress = silent,
        *,
        explain: bool = False,
    ) -> "FittedRecipe":
        """Learn from these rows and no others. `explain` adds importances, and changes no prediction."""
        coding = TableCoding.fit(table, self.inputs)
        trees = self.learner.fit(coding.transform(table), target, seed, executor, progress, explain=explain)
        return FittedRecipe(self.inputs, coding, replace(trees, out_of_bag=None), self.policy, self.interval)


@dataclass(frozen=True)
class FittedRecipe:
    """What a recipe learned: all that it takes to go from a table to decisions."""

    columns: tuple[str, ...]
    coding: TableCoding
    trees: FittedTrees
    policy: Policy | None
    interval: float | None

    def forecast(self, table: Table, executor: Executor) -> Forecast:
        matrix = self.coding.transform(table)
        values = self.trees.predict(matrix, executor)
        if self.interval is None:
            return Forecast(values)
        return Forecast(values, np.column_stack(self.trees.intervals(matrix, self.interval, executor)))
