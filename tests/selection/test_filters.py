import numpy as np
import pytest
from scipy import sparse, stats
from sklearn.metrics import mutual_info_score

from tests.selection.problems import problem_of, three_matter
from weald import WealdError
from weald.core.tasks import Threads
from weald.selection.filters.null_distribution import entropy_shortfalls
from weald.selection.filters.scores import BIT, score_columns
from weald.selection.filters.screen import Screen
from weald.selection.filters.selector import Filter
from weald.selection.registry import FILTERS

SCORED = [method for method in FILTERS if method != "mrmr"]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_the_gains_of_the_worked_example():
    hat, glasses = [1, 0, 0, 0, 1, 1, 1, 0], [0, 1, 0, 0, 1, 1, 0, 0]
    scores = score_columns(problem_of(np.array([hat, glasses], float).T, [0] * 4 + [1] * 4), "info-gain")
    assert scores.values == pytest.approx([0.1887219, 0.0487949])


@pytest.mark.parametrize("levels", [0, 4])
def test_tables_agree_with_a_plain_count(random, levels):
    X, y = random.integers(4, size=(200, 5)).astype(float), random.integers(3, size=200)
    X[random.random(X.shape) < 0.1] = np.nan
    problem, filled = problem_of(X, y, levels=[levels] * 5), np.nan_to_num(X, nan=9).T.astype(int)
    gains, chi2 = score_columns(problem, "info-gain"), score_columns(problem, "chi2")
    tests = [stats.chi2_contingency(stats.contingency.crosstab(x, y).count) for x in filled]
    assert gains.values * BIT == pytest.approx([mutual_info_score(x, y) for x in filled])
    assert chi2.values == pytest.approx([test.statistic for test in tests])
    assert chi2.p_values == pytest.approx([test.pvalue for test in tests])


@pytest.mark.parametrize("size", [1, 2, 7, 60, 150, 900])
def test_the_shortfall_is_the_mean_over_every_possible_draw(size):
    counts = np.arange(size + 1)
    entropies = stats.entropy(np.array([counts, size - counts]))
    expected = stats.entropy([0.07, 0.93]) - stats.binom.pmf(counts, size, 0.07) @ entropies
    assert entropy_shortfalls(np.array([0.07, 0.93]), 1000)[size] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_constant_and_an_id_carry_no_information(random, weighted):
    y = random.integers(2, size=300)
    flag = np.where(random.random(300) < 0.75, y, 1 - y)
    X = np.array([np.ones(300), random.permutation(300), random.permutation(300), flag], float).T
    weights = random.uniform(0.2, 3, 300) if weighted else None
    scores = score_columns(problem_of(X, y, levels=[0, 300, 0, 2], weights=weights), "mutual-info")
    assert scores.values[:3] == pytest.approx(0, abs=0.02)
    assert scores.discoveries(0.05).tolist() == [3]


def test_lines_agree_with_scipy(random):
    X, y = three_matter(60, 8, numeric=True)
    X = X.round(1)  # for ties
    fits, problem = [stats.linregress(x, y) for x in X.T], problem_of(X, y)
    regression = score_columns(problem, "regression")
    assert regression.values == pytest.approx([fit.rvalue**2 for fit in fits])
    assert regression.p_values == pytest.approx([fit.pvalue for fit in fits])
    assert score_columns(problem, "pearson").values == pytest.approx([abs(fit.rvalue) for fit in fits])
    ranked = [abs(stats.spearmanr(x, y).statistic) for x in X.T]
    assert score_columns(problem, "spearman").values == pytest.approx(ranked)


def test_the_f_test_is_an_analysis_of_variance_either_way_round(random):
    kinds, numbers = random.integers(3, size=50), random.normal(size=50)
    expected = stats.f_oneway(*(numbers[kinds == kind] for kind in range(3)))
    for problem in problem_of(numbers[:, None], kinds), problem_of(kinds[:, None] * 1.0, numbers, levels=[3]):
        scores = score_columns(problem, "f-test")
        assert (scores.values[0], scores.p_values[0]) == pytest.approx(tuple(expected))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_correlation_does_not_depend_on_the_unit(scale):
    X, y = three_matter(50, numeric=True)
    plain, scaled = (score_columns(problem_of(X * by, y * by), "pearson").values for by in (1, scale))
    assert scaled == pytest.approx(plain)


@pytest.mark.parametrize("method", SCORED)
def test_sparse_input_scores_as_dense_does(random, method):
    X = random.choice([-2.0, 0, 0, 0, 1, 3, np.nan], size=(200, 6))
    X[:, 4], X[:, 5] = 0, random.integers(3, size=200)
    y, levels, weights = random.integers(3, size=200), [0] * 5 + [3], random.uniform(1, 2, 200)
    dense, stored = (
        score_columns(problem_of(values, y, levels=levels, weights=weights), method)
        for values in (X, sparse.csr_array(X))
    )
    assert stored.values == pytest.approx(dense.values, abs=1e-9)
    assert stored.p_values == pytest.approx(dense.p_values)
    assert (dense.values[4], dense.p_values[4]) == (0, 1)


@pytest.mark.parametrize("method", ["info-gain", "pearson"])
def test_a_weight_counts_as_copies(random, method):
    X, y = random.integers(3, size=(40, 4)).astype(float), random.integers(2, size=40)
    times = random.integers(4, size=40)
    weighted = Filter(method).score(problem_of(X, y, weights=times * 1.0))
    assert weighted.values == pytest.approx(
        Filter(method).score(problem_of(X.repeat(times, 0), y.repeat(times))).values
    )


@pytest.mark.parametrize("method", SCORED)
def test_p_values_hold_on_noise_even_when_rows_repeat_within_groups(random, method):
    X, y = random.normal(size=(80, 1000)), random.integers(2, size=80)
    groups = np.arange(80).repeat(5)
    assert 0.02 < np.mean(score_columns(problem_of(X, y), method).p_values < 0.05) < 0.08
    assert (
        np.mean(score_columns(problem_of(X[groups], y[groups], groups=groups), method).p_values < 0.05) < 0.08
    )


@pytest.mark.parametrize("method", ["mutual-info", "chi2"])
def test_nearly_empty_columns_do_not_pass_by_meeting_a_rare_class(random, method):
    X, y = np.where(random.random((500, 600)) < 0.015, 1.0, np.nan), (np.arange(500) < 10).astype(int)
    X[:, :300] *= random.normal(size=(500, 300))
    X[:8, -1] = 1
    assert score_columns(problem_of(X, y), method).discoveries(0.05).tolist() == [599]


def test_discoveries_are_those_of_benjamini_and_hochberg(random):
    X, y = random.normal(size=(80, 300)), np.arange(80) % 2
    X[y == 1, :60] += 0.7
    scores = score_columns(problem_of(X, y), "f-test")
    expected = np.flatnonzero(stats.false_discovery_control(scores.p_values) <= 0.1)
    assert 20 < len(expected) < 70
    assert scores.discoveries(0.1).tolist() == expected.tolist()


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("method", FILTERS)
def test_every_filter_finds_the_columns_that_matter(method, numeric):
    problem = problem_of(*three_matter(numeric=numeric), forced=np.array([9]))
    chosen = Filter(method, 4).select(problem, 0, Threads(2)).columns.tolist()
    assert (chosen[0], sorted(chosen[1:])) == (9, [1, 4, 7])


def test_a_column_of_many_features_pays_for_each_try(random):
    X, y = random.normal(size=(100, 401)), np.arange(100) % 2
    X[:, 400] += y
    assert Filter("f-test").select(problem_of(X, y, owners=[0] * 400 + [1]), 0).columns.tolist() == [1]


def test_mrmr_passes_over_copies_that_a_plain_filter_keeps(random):
    X, y = three_matter(600)
    y = (y + (X[:, 1] > 0.5) > 0).astype(np.intp)
    X[:, 2], X[:, 3] = 2 * X[:, 1], X[:, 1] + 0.1 * random.normal(size=600)
    problem = problem_of(X, y)
    assert sorted(Filter("mutual-info", 3).select(problem, 0).columns) == [1, 2, 3]
    assert sorted(Filter("mrmr", 3).select(problem, 0).columns)[1:] == [4, 7]
    assert {4, 7} < set(Filter("mrmr").select(problem, 0).columns)


def test_the_screen_sees_curves_and_only_the_rows_that_it_is_given(random):
    X, y = random.normal(size=(400, 200)), np.arange(400) % 2
    X[:, 5] += 0.8 * y
    X[:, 6] *= 1 + 3 * y
    X[200:, 7] += 3 * y[200:]
    screen = Screen.of(problem_of(X, y))
    assert sorted(screen.ranking(np.arange(200))[:2]) == [5, 6]
    assert screen.ranking(np.arange(200, 400))[0] == 7


@pytest.mark.parametrize("method", ["mutual-info", "pearson", "spearman"])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_infinity_is_refused(method, kind):
    X, y = three_matter(20)
    X[3, 2] = np.inf
    with pytest.raises(WealdError, match="infinity in column 2"):
        score_columns(problem_of(kind(X), y), method)
