import weakref

import numpy as np
import pytest

from weald.core.seeds import derive_seed
from weald.core.tasks import INLINE, Threads
from weald.evaluation.folds import Fold
from weald.evaluation.out_of_fold import out_of_fold

FOLDS = [Fold(np.setdiff1d(np.arange(7), test), np.array(test)) for test in ([4, 1], [0, 5], [2])]


@pytest.mark.parametrize("on_threads", [False, True])
def test_rows_keep_their_numbers_and_their_folds(on_threads):
    def fit_predict(fold, scale):
        return scale * fold.test[:, None]

    tested = out_of_fold(fit_predict, FOLDS, 0, Threads(2), shared=(10.0,), on_threads=on_threads)
    assert (tested.rows.tolist(), tested.folds.tolist()) == ([4, 1, 0, 5, 2], [0, 0, 1, 1, 2])
    np.testing.assert_array_equal(tested.by_row(7, 1)[:, 0], [0, 10, 20, np.nan, 40, 50, np.nan])


@pytest.mark.parametrize("on_threads", [False, True])
def test_each_fold_has_its_own_seed_and_one_level_has_the_threads(on_threads):
    threads, reported = Threads(2), []
    tasks = out_of_fold(lambda fold: fold, FOLDS, 7, threads, reported.append, on_threads=on_threads).results
    assert [task.seed for task in tasks] == [derive_seed(7, number) for number in range(3)]
    assert all(task.executor is (INLINE if on_threads else threads) for task in tasks)
    assert reported == pytest.approx([1 / 3, 2 / 3, 1])


@pytest.mark.parametrize(("max_rows", "n_folds"), [(2, 1), (3, 2), (99, 3)])
def test_folds_stop_once_enough_rows_are_tested(max_rows, n_folds):
    assert out_of_fold(lambda fold: fold.number, FOLDS, max_rows=max_rows).results == list(range(n_folds))


def test_no_folds_leave_every_row_untested():
    assert np.isnan(out_of_fold(print, [], max_rows=5).by_row(3, 2)).all()


def test_one_model_is_alive_at_a_time():
    alive = weakref.WeakSet()

    class Model:
        pass

    def fit_predict(fold):
        alive.add(model := Model())
        return len(alive), id(model)

    assert [count for count, _ in out_of_fold(fit_predict, FOLDS, 0, Threads(2)).results] == [1, 1, 1]
