import numpy as np
import pytest
from scipy.stats import binomtest

from weald.evaluation.confidence_intervals import bounded_mean, proportion
from weald.evaluation.ranking import area_under_curve
from weald.evaluation.weighting import PredictionWeights


@pytest.mark.parametrize(("hits", "trials"), [(0, 10), (10, 10), (17, 20), (1, 1), (720, 1000)])
def test_a_proportion_has_the_exact_interval(hits, trials):
    found = proportion(hits, trials)
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(hits, trials).proportion_ci()))


def test_the_drawn_interval_agrees_with_the_exact_one_where_both_apply():
    drawn, exact = bounded_mean(np.array([0, 0.5, 1]), np.array([80, 0, 20])), proportion(20, 100)
    assert (drawn.low, drawn.high) == pytest.approx((exact.low, exact.high), abs=0.003)


def test_a_dear_mistake_that_was_never_seen_still_widens_the_interval():
    found = bounded_mean(np.array([0, 1, 1000]), np.array([90, 10, 0]))
    assert found.value == 0.1
    assert found.high == pytest.approx(1000 * proportion(0, 100).high, rel=0.05)


def test_thousands_of_different_costs_give_the_textbook_interval():
    amounts = np.linspace(0, 1, 5000)
    found = bounded_mean(amounts, np.full(5000, 2))
    assert (found.high - found.low) / 2 == pytest.approx(1.96 * amounts.std() / 100, rel=0.05)


def test_a_perfect_ranking_of_few_rows_is_not_called_certain():
    few, many = (
        area_under_curve(
            rows * 1.0, rows >= len(rows) / 2, PredictionWeights(np.ones(len(rows)), rows, rows, True)
        )
        for rows in (np.arange(8), np.arange(800))
    )
    assert few.value == few.high == 1
    assert few.low < 0.7 < 0.98 < many.low < 1
