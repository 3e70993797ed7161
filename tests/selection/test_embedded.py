"""The selectors that grow trees: shadows, elimination, the pruned tree, and the chain behind `auto`."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from tests.selection.problems import problem_of, three_matter
from weald.core.target import Target
from weald.core.tasks import INLINE, Threads
from weald.selection import sampling
from weald.selection.auto import Auto
from weald.selection.binned import values_with_shadows, with_shadows
from weald.selection.elimination import Elimination
from weald.selection.problem import Interrupted
from weald.selection.registry import make_selector
from weald.selection.sampling import shuffled_rows, thinned
from weald.selection.shadow import Shadow
from weald.selection.subset_size import choose_size
from weald.trees.binning import bin_matrix


def select(method, problem, most=None, executor=INLINE):
    selector = make_selector(method, most, n_rows=problem.matrix.n_rows, n_columns=problem.n_columns)
    return selector.select(problem, 0, executor)


@pytest.mark.parametrize("method", ["auto", "forward"])
def test_no_test_is_claimed_when_the_forced_columns_leave_no_room(method):
    X = np.random.default_rng(0).normal(size=(40, 4))
    problem = replace(problem_of(X, (X[:, 0] > 0).astype(int)), forced=np.array([2, 3]))
    selection = select(method, problem, 2)
    assert selection.columns.tolist() == [2, 3]
    assert "no room" in selection.reason


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_rearranged_codes_are_those_of_binning_again(kind):
    random = np.random.default_rng(0)
    X = random.choice([0, 0, 1, 2, np.nan], size=(1100, 5))
    X[:, 0] = random.normal(size=1100)
    matrix = problem_of(kind(X), np.zeros(1100, int), levels=[0, 3, 0, 3, 0]).matrix
    parts = np.array([3, 0, 4]), np.array([0, 1]), random.permutation(1100)
    quick, values = with_shadows(bin_matrix(matrix, 255), *parts), values_with_shadows(matrix, *parts)
    slow = bin_matrix(values, 255)
    np.testing.assert_array_equal(sparse.csr_array(values.values).toarray()[:, 3:], X[parts[2], :2])
    for ours, theirs in zip((*quick.codes, quick.level_codes), (*slow.codes, slow.level_codes), strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    ours, theirs = (sparse.csr_array(each.representatives().values).toarray() for each in (quick, slow))
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("method", ["auto", "importance", "shadow"])
def test_exactly_the_columns_that_matter_are_found_through_gaps(method, numeric):
    X, y = three_matter(numeric=numeric)
    X[np.random.default_rng(1).random(X.shape) < 0.05] = np.nan
    assert sorted(select(method, problem_of(X, y)).columns) == [1, 4, 7]


@pytest.mark.parametrize("method", ["auto", "importance", "shadow", "tree"])
def test_limits_and_forced_columns_hold_and_threads_change_nothing(method):
    problem = problem_of(*three_matter(150), forced=np.array([9]))
    one, two = (select(method, problem, 3, executor) for executor in (INLINE, Threads(2)))
    assert one.columns[0] == 9
    assert len(one.columns) == 3
    assert set(one.columns[1:]) < {1, 4, 7}
    assert (one.ranking.tolist(), one.path) == (two.ranking.tolist(), two.path)


@pytest.mark.parametrize("method", ["auto", "shadow"])
def test_sparse_features_are_chosen_by_their_column(method):
    random = np.random.default_rng(0)
    words = (random.random((300, 40)) < 0.15) * 1.0
    y = words[:, 10:14].any(axis=1).astype(np.intp)
    problem = problem_of(sparse.csr_array(words), y, owners=np.arange(40) // 10)
    assert select(method, problem).columns.tolist() == [1]


@pytest.mark.parametrize(("method", "reason"), [("auto", "none is kept"), ("shadow", "None of the 400")])
def test_noise_gives_none(method, reason):
    selection = select(method, problem_of(np.random.default_rng(1).normal(size=(80, 400)), np.arange(80) % 2))
    assert len(selection.columns) == 0
    assert reason in selection.reason


@pytest.mark.parametrize(("method", "reason"), [("auto", "Every column"), ("shadow", "All 3 columns")])
def test_all_columns_may_be_useful(method, reason):
    X, y = three_matter(numeric=True)
    assert reason in select(method, problem_of(X[:, [1, 4, 7]], y)).reason


@pytest.mark.parametrize("shape", [(320, 150), (150, 400)])
def test_auto_finds_a_pair_that_predicts_only_together(shape):
    X = np.random.default_rng(0).normal(size=shape)
    y = ((X[:, 7] > 0) ^ (X[:, 120] > 0)).astype(np.intp)
    assert sorted(select("auto", problem_of(X, y)).columns) == [7, 120]


def test_the_size_is_chosen_on_folds_that_rank_without_their_test_rows():
    X, y = np.random.default_rng(0).normal(size=(60, 2000)), np.arange(60) % 2

    def size(leaky):
        def rank(rows, seed):
            rows = np.arange(60) if leaky else rows
            return np.argsort(-np.abs((y[rows] - y[rows].mean()) @ X[rows]))

        return len(choose_size(problem_of(X, y), rank, "", None, 0, INLINE, lambda done: None).columns)

    assert size(leaky=False) == 0
    assert size(leaky=True) > 5


def test_what_only_names_a_group_is_not_taken_for_a_cause():
    random = np.random.default_rng(1)
    groups = np.arange(40).repeat(8)
    X, y = random.normal(size=(40, 6))[groups], random.integers(2, size=40)[groups]
    for selector in Auto(), Shadow():
        assert len(selector.select(problem_of(X, y), 0).columns) > 0
        assert len(selector.select(problem_of(X, y, groups=groups), 0).columns) == 0


def test_elimination_stops_at_the_count():
    assert sorted(Elimination(3, step=0.3).select(problem_of(*three_matter(200, 40)), 0).columns) == [1, 4, 7]


@pytest.mark.parametrize(("selector", "when"), [(Shadow(), 0.1), (Auto(), 0.75)])
def test_an_interrupted_selector_hands_over_its_best(selector, when):
    def impatient(done):
        if done > when:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        selector.select(problem_of(*three_matter()), 0, INLINE, impatient)
    assert sorted(caught.value.best.columns[:3]) == [1, 4, 7]
    assert len(caught.value.best.columns) <= 4


def test_thinning_keeps_a_rare_class_and_its_share(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 1000)
    y = (np.arange(20_000) < 40).astype(np.intp)
    target = thinned(problem_of(np.zeros((20_000, 1)), y), 0).target
    assert target.values.sum() == 40
    assert len(target.values) < 1200
    assert np.average(target.values, weights=target.weights) == pytest.approx(0.002, rel=0.15)


def test_a_shuffle_moves_groups_whole():
    groups = np.tile(np.arange(30), 4)
    donors = shuffled_rows(Target(np.zeros(120), groups=groups), np.random.default_rng(0))
    assert sorted(donors) == list(range(120))
    assert len(set(zip(groups, groups[donors], strict=True))) == 30
    assert np.mean(groups[donors] == groups) < 0.2
