"""The one loop over folds. It owns their seeds, their progress and where they run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from weald.core.arrays import Floats, Ints
from weald.core.progress import Progress, portion, silent
from weald.core.seeds import derive_seed
from weald.core.tasks import INLINE, Executor, remote_of
from weald.evaluation.folds import Fold

Result = TypeVar("Result")


@dataclass(frozen=True)
class FoldTask(Fold):
    """A fold, with what its fit should use. The `seed` depends only on the loop's seed and the `number`."""

    number: int
    seed: int
    executor: Executor
    progress: Progress


@dataclass(frozen=True, eq=False)
class OutOfFold(Generic[Result]):
    """One of the `results` for each fold.

    `rows` numbers the tested rows, fold after fold, and `folds` gives the fold that tested each. With
    repeats, a row comes several times. On average, a fold had `n_train` rows to learn from.
    """

    rows: Ints
    folds: Ints
    results: list[Result]
    n_train: float

    def by_row(self: "OutOfFold[Floats]", n_rows: int, n_outputs: int) -> Floats:
        """(rows, outputs) in the table's order, with NaN for a row that no fold tested."""
        values = np.full((n_rows, n_outputs), np.nan)
        for number, result in enumerate(self.results):
            values[self.rows[self.folds == number]] = result
        return values


def out_of_fold(
    fit_predict: Callable[..., Result],
    folds: Sequence[Fold],
    seed: int = 0,
    executor: Executor = INLINE,
    progress: Progress = silent,
    *,
    shared: tuple[Any, ...] = (),
    max_rows: int | None = None,
    on_threads: bool = False,
    on_remote: bool = False,
) -> OutOfFold[Result]:
    """Call `fit_predict(task, *shared)` with a `FoldTask` for each fold, until `max_rows` are tested.

    Folds run in turn, each with the whole executor, so that one fold's model is in memory at a time. They
    take one thread each instead `on_remote`, if there are remote workers, or else `on_threads`. Each member
    of `shared` goes to a remote worker once, however many loops use it.
    """
    if max_rows is not None:
        folds = folds[: int(np.cumsum([len(fold.test) for fold in folds]).searchsorted(max_rows)) + 1]
    job, numbers, remote = (folds, seed, *shared), range(len(folds)), remote_of(executor)
    if on_remote and remote:
        results = list(
            remote.map(partial(_test_fold, fit_predict, INLINE, remote.relay), job, numbers, progress)
        )
    else:
        steps = [portion(progress, k / len(folds), (k + 1) / len(folds)) for k in numbers]
        running = (
            executor.map(partial(_test_fold, fit_predict, INLINE, silent, job), numbers)
            if on_threads
            else (_test_fold(fit_predict, executor, steps[k], job, k) for k in numbers)
        )
        results = []
        for result, step in zip(running, steps, strict=True):
            results.append(result)
            step(1.0)
    tests = [fold.test for fold in folds]
    rows = np.concatenate([np.arange(0), *tests])
    n_train = sum(len(fold.train) for fold in folds) / max(len(folds), 1)
    return OutOfFold(rows, np.repeat(np.arange(len(tests)), [len(test) for test in tests]), results, n_train)


def _test_fold(
    fit_predict: Callable[..., Result],
    executor: Executor,
    progress: Progress,
    job: tuple[Any, ...],
    number: int,
) -> Result:
    folds, seed, *shared = job
    fold = folds[number]
    task = FoldTask(fold.train, fold.test, number, derive_seed(seed, number), executor, progress)
    return fit_predict(task, *shared)
