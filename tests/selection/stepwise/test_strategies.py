"""The searches, on scorers whose every loss is written down."""

from itertools import combinations

import numpy as np
import pytest

from weald.selection.problem import Interrupted, SearchStep
from weald.selection.stepwise.budgets import improve_frontier
from weald.selection.stepwise.limits import count_sets
from weald.selection.stepwise.scorers.protocol import changed
from weald.selection.stepwise.search import StepwiseSearch
from weald.selection.stepwise.search_path import StoppingRule
from weald.selection.stepwise.strategies import STRATEGIES, SubsetSpace


class Stated:
    def __init__(self, loss):
        self.loss, self.n_scored = loss, 0

    def losses(self, base, changes):
        self.n_scored += len(changes)
        return np.array([self.loss(changed(base, column)) for column in changes])

    def predictions(self, columns):
        return None


def space_of(loss, n_columns, forced=()):
    return SubsetSpace(Stated(loss), np.setdiff1d(np.arange(n_columns), forced), forced)


def summing(gains):
    return lambda columns: 100.0 - sum(gains[column] for column in columns)


def subsets(n_columns):
    return [subset for size in range(n_columns + 1) for subset in combinations(range(n_columns), size)]


def chosen(direction, loss, n_columns, stopping, forced=(), **options):
    return (
        StepwiseSearch(direction, stopping, **options).run(space_of(loss, n_columns, forced)).columns.tolist()
    )


def decoy(columns):
    """Column 0 is the best alone, and 1 and 2 together make it useless."""
    return 1.0 + len(columns) / 100 if {1, 2} <= set(columns) else summing([50, 10, 9, 1, 1])(columns)


@pytest.mark.parametrize("direction", STRATEGIES)
@pytest.mark.parametrize(
    ("gains", "best"), [([1, 5, -1, 3, 0], [1, 3, 0]), ([-1, 0, -2], []), ([1, 4, 2, 3], [1, 3, 2, 0])]
)
def test_some_none_or_all_and_best_first(direction, gains, best):
    assert chosen(direction, summing(gains), len(gains), StoppingRule(0, len(gains), worth=0.1)) == best


@pytest.mark.parametrize("direction", STRATEGIES)
@pytest.mark.parametrize("size", range(1, 6))
def test_a_fixed_size_holds_the_forced_column_first(direction, size):
    found = chosen(direction, summing([1, 5, -1, 3, 0]), 5, StoppingRule(size, size), (2,))
    assert (found[0], set(found)) == (2, set([2, 1, 3, 0, 4][:size]))


@pytest.mark.parametrize("direction", STRATEGIES)
def test_only_forward_is_stuck_with_an_early_choice(direction):
    found = chosen(direction, decoy, 5, StoppingRule(0, 5, worth=0.001))
    assert sorted(found) == ([0, 1, 2] if direction == "forward" else [1, 2])


def test_exhaustive_equals_brute_force_and_is_counted_rightly():
    table = dict(zip(subsets(7), np.random.default_rng(0).random(128), strict=True))
    space, stopping = space_of(table.get, 7, (3,)), StoppingRule(1, 5)
    path = StepwiseSearch("exhaustive", stopping).run(space).path
    best = [min((s for s in table if len(s) == size and 3 in s), key=table.get) for size in range(1, 6)]
    assert [step.columns for step in path] == best
    assert space.scorer.n_scored + 1 == count_sets("exhaustive", 6, 1, stopping)


def test_backward_is_counted_rightly():
    space, stopping = space_of(len, 9, (3,)), StoppingRule(4, 4)
    StepwiseSearch("backward", stopping).run(space)
    assert space.scorer.n_scored == count_sets("backward", 8, 1, stopping)


@pytest.mark.parametrize(("patience", "size", "steps"), [(1, 1, 3), (2, 1, 4), (3, 4, 8)])
def test_patience_crosses_a_plateau(patience, size, steps):
    by_size = [9, 5, 6, 6, 1, 2, 2, 2, 2]
    found = StepwiseSearch("forward", StoppingRule(0, 8, patience)).run(
        space_of(lambda s: by_size[len(s)], 8)
    )
    assert (len(found.columns), len(found.path)) == (size, steps)


def test_a_pair_starts_the_search_again_only_if_that_helps():
    def loss(columns):
        return summing([2, 2, 0, 0, 0, 0])(columns) - 50 * ({4, 5} <= set(columns))

    stopping = StoppingRule(0, 3, 1, worth=0.1)
    assert chosen("forward", loss, 6, stopping, find_pairs=lambda _: [(2, 3), (4, 5)]) == [4, 5, 0]
    assert chosen("forward", loss, 6, stopping, find_pairs=lambda _: [(2, 3)]) == [0, 1]


@pytest.mark.parametrize(("direction", "best"), [("forward", [1, 3]), ("exhaustive", [1, 3])])
def test_ctrl_c_gives_the_best_so_far(direction, best):
    def loss(columns):
        if len(columns) == 3:
            raise KeyboardInterrupt
        return summing([1, 5, -1, 3, 0])(columns)

    with pytest.raises(Interrupted) as caught:
        chosen(direction, loss, 5, StoppingRule(4, 4) if direction == "forward" else StoppingRule(0, 4))
    assert caught.value.best.columns.tolist() == best


@pytest.mark.parametrize("seed", range(5))
def test_budgets_equal_brute_force_when_gains_add_up(seed):
    random = np.random.default_rng(seed)
    loss, prices = summing(random.random(5) * 10 + 1), random.integers(0, 9, 5).astype(float)
    frontier = improve_frontier(
        space_of(loss, 5), [SearchStep((), loss(()))], prices, StoppingRule(0, 5, worth=1e-9)
    )
    for budget in range(int(prices.sum()) + 1):
        affordable = [step.columns for step in frontier if prices[list(step.columns)].sum() <= budget]
        assert affordable[-1] == min((s for s in subsets(5) if prices[list(s)].sum() <= budget), key=loss)
