"""`weald.fit`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from weald.api.model import Model, log_warnings
from weald.api.partitioned import on_shards, prepare_anywhere
from weald.distributed.connection import with_remote
from weald.pipeline.options import FitOptions, Task, reading_options, thread_pool

Share: TypeAlias = float | str | None


def fit(
    data: Any,
    target: str,
    *,
    costs: Mapping[Any, Mapping[Any, float]] | str | os.PathLike[str] | None = None,
    action: str | Sequence[str] = (),
    positive: object = None,
    min_probability: Share = None,
    reject_cost: float | None = None,
    min_handled: Share = None,
    max_error: Share = None,
    confidence: Share = None,
    holdout: Share = None,
    interval: Share = None,
    task: Task | None = None,
    learner: Any = "forest",
    trees: int | None = None,
    leaf_size: int | None = None,
    bag: int | None = None,
    tune: bool = False,
    impute: str = "auto",
    select: Any = None,
    max_columns: int | None = None,
    force: str | Sequence[str] = (),
    prices: Mapping[str, float] | str | os.PathLike[str] | None = None,
    pca: int | Share = None,
    transformer: Any = None,
    folds: int | None = None,
    repeats: int | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    test: Any = None,
    shuffle_check: bool = False,
    seed: int = 0,
    threads: int | None = None,
    dask: Any = None,
    shards: int | None = None,
    **reading: Any,
) -> Model:
    """Learn to predict the column `target`, and estimate by cross-validation how well that works.

    A share is written 0.01 or "1%".

    Args:
        data: A path, a pandas, Polars or Arrow table, or a `Table`.
        target: The column to predict. Rows where it is blank are left out and counted.
        costs: {truth: {decision: amount}}, or the path of such a table. An unstated mistake costs 1.
        action: Decisions that are not classes. Each needs a cost for every class.
        positive: Of two classes, the one to detect. By default the dearer to miss, else the rarer.
        min_probability: Refer a case to a person unless one class is at least this likely.
        reject_cost: What referring costs. A case is referred unless deciding it is expected to cost less.
        min_handled: Decide this share of cases, and refer the rest. With `max_error`, it is certified too.
        max_error: Certify at most this error on the cases decided: see `Model.certificate`.
        confidence: Of the certificate; 95% by default.
        holdout: The share of rows that is set aside to certify on; up to 25% by default.
        interval: For a numeric target, the share that `lower` and `upper` should cover; 90% by default.
        task: By default text, or at most 20 different whole numbers, is a set of classes.
        learner: "forest", "bagging", "tree", "knn", "linear", "network", "auto", or a scikit-learn estimator.
        trees: How many to grow. By default 500 for a small table, and otherwise 100.
        leaf_size: The fewest rows in a leaf. By default it is chosen from the training rows.
        bag: Average this many copies of the learner, each fitted to a resample.
        tune: Search the learner's main settings, inside each fold.
        impute: For blank inputs: "auto", "donors", "gaussian", "branches", "mean" or "route".
        select: How to choose the columns that matter, such as "auto"; or a scikit-learn selector.
        max_columns: The most columns to select.
        force: Columns that are always selected.
        prices: {column: what it costs to measure}, or the path of such a table.
        pca: Learn from this many principal components, or from those that hold this share of the variance.
        transformer: A scikit-learn transformer, to be fitted before the learner in each fold.
        folds: For the cross-validation; 5 by default.
        repeats: Repeat it with other folds.
        group: A column whose rows stay on one side of every split, such as the patient.
        time: A column of dates or numbers. Folds then learn from earlier rows and test on later ones.
        weight: A column that says how much each row counts.
        test: Labelled rows to test on, in place of folds.
        shuffle_check: Rerun the recipe on shuffled labels, which should score as chance does.
        seed: Fixes the result to the bit, whatever the number of threads.
        threads: By default, all the cores that this process may use.
        dask: A `distributed.Client`, a scheduler's address, or "local". The model is the same as without it.
            But `data` may then be a folder or pattern of Parquet or CSV files, which is fitted on shards.
        shards: How many to deal such files into. By default, enough for workers of 1.5 GB.
        **reading: The options of `weald.read`.

    Raises:
        WealdError: For bad input, before any long work starts.
    """
    modelling = {
        name: value for name, value in locals().items() if name not in ("data", "threads", "dask", "reading")
    }
    options, read = FitOptions.stated(**modelling), reading_options(reading, [*modelling, "threads", "dask"])
    on_shards(data, options, read, dask)
    with with_remote(thread_pool(threads), dask) as executor:
        training = prepare_anywhere(data, options, read, executor)
        log_warnings(training.notes)
        model = Model._of(training.run(executor), training)
    log_warnings(model.notes[len(training.notes) :])
    return model
