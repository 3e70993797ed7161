from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from tests.selection.stepwise.samples import exclusive_or, noise, problem_of
from weald import WealdError
from weald.core.tasks import Threads
from weald.learners.forest import ForestLearner
from weald.learners.linear import LinearLearner
from weald.learners.neighbours import NeighboursLearner
from weald.learners.tree import TreeLearner
from weald.selection.registry import WRAPPERS, make_selector
from weald.selection.stepwise.budgets import best_by_budget
from weald.selection.stepwise.selector import Stepwise

FOREST = ForestLearner(trees=24)


def mixed(learner=FOREST, *, classes=True, **options):
    """Column 1 is a category, 3 has two features, 5 has gaps, and 6 has no features. Those three matter."""
    X = noise(300, 8)
    X[:, 1] = np.arange(300) % 4
    y = 2.0 * (X[:, 1] == 2) + X[:, 3] - X[:, 4] + X[:, 6]
    X[::20, 6] = np.nan
    levels, owners = 4 * (np.arange(8) == 1), [0, 1, 2, 3, 3, 4, 5, 7]
    return problem_of(X, y > 0.5 if classes else y, learner, levels=levels, owners=owners, **options)


def chosen(problem, direction="forward", most=None):
    return sorted(Stepwise(direction, most).select(problem, 0).columns.tolist())


@pytest.mark.parametrize("direction", WRAPPERS)
def test_every_direction_with_a_forest(direction):
    assert chosen(mixed(), direction, 3) == [1, 3, 5]


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize(
    ("learner", "classes"), [(LinearLearner(), True), (LinearLearner(), False), (NeighboursLearner(), False)]
)
def test_learners_with_a_proxy(learner, classes, direction):
    assert chosen(mixed(learner, classes=classes), direction, 3) == [1, 3, 5]


def test_sparse_rows_a_single_tree_and_folds_in_time():
    problem = mixed(classes=False)
    thin = replace(problem.matrix, values=sparse.csr_array(problem.matrix.values))
    assert chosen(replace(problem, matrix=thin), most=3) == [1, 3, 5]
    assert chosen(replace(problem, learner=TreeLearner()), most=1) == [3]
    assert chosen(replace(problem, target=replace(problem.target, times=np.arange(300.0))), most=1) == [3]


def test_forced_columns_come_first_and_count():
    selection = Stepwise("forward", 3).select(mixed(forced=np.array([6, 0])), 0)
    assert selection.columns.tolist() == [0, 6, 3]


def test_threads_change_no_bit_and_progress_only_rises():
    reports = []
    one = Stepwise("floating").select(mixed(), 3, Threads(1), reports.append)
    assert one.path == Stepwise("floating").select(mixed(), 3, Threads(3)).path
    assert reports == sorted(reports)
    assert reports[-1] == 1


@pytest.mark.parametrize("learner", [FOREST, NeighboursLearner()])
def test_an_exclusive_or_among_many_columns(learner):
    X = noise(300, 300)
    selection = Stepwise("forward").select(problem_of(X, exclusive_or(X, 17, 250), learner), 0)
    assert sorted(selection.columns[:2]) == [17, 250]
    assert "only together" in selection.reason


def test_a_column_that_only_names_the_group_is_not_chosen():
    groups = np.arange(600) // 10
    problem = problem_of(noise(60, 1)[groups], noise(60, 1, 1)[groups, 0], FOREST)
    assert chosen(problem) == [0]
    selection = Stepwise("forward").select(replace(problem, target=replace(problem.target, groups=groups)), 0)
    assert (len(selection.columns), "no column" in selection.reason) == (0, True)


def test_noise_usually_gives_no_column():
    kept = [chosen(problem_of(noise(100, 30, seed), np.arange(100) % 2, FOREST)) for seed in range(10)]
    assert kept.count([]) >= 6


def test_forced_columns_make_an_exhaustive_search_smaller():
    assert make_selector("exhaustive", 5, n_rows=500, n_columns=30, n_forced=3) == Stepwise("exhaustive", 5)
    with pytest.raises(WealdError, match="174,437 fits"):
        make_selector("exhaustive", 5, n_rows=500, n_columns=30)


def test_the_users_loss_steers_the_search():
    X = noise(400, 2)
    y = np.where(X[:, 1] > 1.3, 2, X[:, 0] > 0)

    def only_the_rare_class_matters(predictions, target):
        return 1.0 * ((predictions[:, 2] > 0.5) != (target.values == 2))

    assert chosen(problem_of(X, y, FOREST), most=1) == [0]
    assert chosen(problem_of(X, y, FOREST, loss=only_the_rare_class_matters), most=1) == [1]


def test_a_cheap_proxy_is_best_until_the_real_thing_is_affordable():
    X = noise(300, 12)
    X[:, 7] = X[:, 2] + 0.7 * X[:, 7]
    prices = np.where(np.arange(12) == 2, 100.0, np.where(np.arange(12) == 7, 1.0, 10.0))
    steps = best_by_budget(problem_of(X, X[:, 2] + X[:, 0] / 10 > 0, LinearLearner(), prices=prices), 0)
    assert [step.columns for step in steps[:2]] == [(), (7,)]
    assert next(step.columns for step in steps if prices[list(step.columns)].sum() >= 100) == (2,)


@pytest.mark.parametrize(
    ("direction", "n_columns", "message"),
    [
        ("exhaustive", 30, "1,073,741,824 fits.*max_columns=3"),
        ("exhaustive", 60_000, r"about 10\^18,062 fits.*'floating'\.$"),
        ("backward", 5000, "12,502,500 fits.*importance"),
    ],
)
def test_a_hopeless_search_is_refused(direction, n_columns, message):
    with pytest.raises(WealdError, match=message):
        Stepwise(direction).check(500, n_columns)
