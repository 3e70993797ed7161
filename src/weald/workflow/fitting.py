"""`weald.fit`."""

import inspect
import os
from collections.abc import Mapping, Sequence
from typing import Any

from weald.tables.hints import as_texts
from weald.workflow.cost_table import stated_costs
from weald.workflow.model import Model, log_warnings
from weald.workflow.options import FitOptions, Learner, Task, reading_options, share, thread_pool
from weald.workflow.training import prepare


def fit(
    data: Any,
    target: str,
    *,
    costs: Mapping[Any, Mapping[Any, float]] | str | os.PathLike[str] | None = None,
    action: str | Sequence[str] = (),
    task: Task | None = None,
    positive: object = None,
    learner: Learner = "forest",
    trees: int | None = None,
    leaf_size: int | None = None,
    interval: float | str | None = None,
    folds: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    **reading: Any,
) -> Model:
    """Learn to predict the column `target`, and estimate by cross-validation how well that works.

    Args:
        data: A path, a pandas, Polars or Arrow table, or a `Table`.
        target: The column to predict. Rows where it is blank are left out and counted.
        costs: {truth: {decision: amount}}, or the path of such a table. An unstated mistake costs 1.
        action: Decisions that are not classes. Each needs a cost for every class.
        task: By default text, or at most 20 different whole numbers, is a set of classes.
        positive: Of two classes, the one to detect. By default the dearer to miss, else the rarer.
        learner: A random forest, plain bagging, or one pruned tree.
        trees: How many to grow. By default 500 for a small table, and otherwise 100.
        leaf_size: The fewest rows in a leaf. By default it is chosen from the training rows.
        interval: For a numeric target, the share that `lower` and `upper` should cover; 90% by default.
        folds: For the cross-validation; 5 by default.
        seed: Fixes the result to the bit, whatever the number of threads.
        threads: By default, all the cores that this process may use.
        **reading: The options of `weald.read`.

    Raises:
        WealdError: For bad input, before any long work starts.
    """
    options = FitOptions(
        target=str(target),
        costs=stated_costs(costs),
        actions=as_texts(action),
        task=task,
        positive=positive,
        learner=learner,
        trees=trees,
        leaf_size=leaf_size,
        interval=share("--interval", interval),
        folds=folds,
        seed=seed,
    )
    executor = thread_pool(threads)
    keywords = list(inspect.signature(fit).parameters)
    training = prepare(data, options, reading_options(reading, keywords), executor)
    log_warnings(training.notes)
    model = training.run(executor)
    log_warnings(model.notes[len(training.notes) :])
    return model
