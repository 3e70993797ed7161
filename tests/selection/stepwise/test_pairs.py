import numpy as np
import pytest
from scipy import sparse

from tests.selection.stepwise.samples import exclusive_or, noise, problem_of
from weald.core.tasks import Threads
from weald.selection.stepwise import pairs
from weald.selection.stepwise.pairs import find_pairs


@pytest.mark.parametrize("kind", ["two classes", "four classes", "many classes", "number"])
def test_finds_a_pair_across_blocks(kind):
    X = noise(400, 600)
    both, other = exclusive_or(X, 7, 580), np.random.default_rng(1).integers(0, 6, 400)
    y = {
        "two classes": both,
        "four classes": 2 * both + other % 2,
        "many classes": 6 * both + other,
        "number": X[:, 7] * X[:, 580],
    }[kind]
    assert find_pairs(problem_of(X, y), 0, Threads(2))[0] == (7, 580)


def test_noise_seldom_gives_a_pair():
    found = [find_pairs(problem_of(noise(60, 40, seed), np.arange(60) % 2), seed) for seed in range(100)]
    assert sum(map(bool, found)) <= 10


def test_categories_flags_and_gaps():
    random, X = np.random.default_rng(1), noise(600, 30)
    X[:, 3], X[:, 9] = random.integers(0, 4, 600), random.random(600) < 0.4
    y = (X[:, 3] % 2 == 0) ^ (X[:, 9] == 1)
    X[random.random(X.shape) < 0.1] = np.nan
    X[:, 20], X[:, 21] = np.nan, 1.0
    levels = 4 * (np.arange(30) == 3)
    assert find_pairs(problem_of(X, y, levels=levels), 0) == [(3, 9)]
    assert find_pairs(problem_of(sparse.csr_array(X), y, levels=levels), 0) == [(3, 9)]


def test_two_features_of_one_column_are_no_pair():
    X = noise(300, 6)
    assert find_pairs(problem_of(X, exclusive_or(X, 0, 1), owners=[0, 0, 1, 2, 3, 4]), 0) == []
    assert find_pairs(problem_of(X, exclusive_or(X, 0, 2), owners=[4, 4, 1, 2, 3, 0]), 0) == [(1, 4)]


def test_predictions_uncover_a_pair_that_a_strong_column_hides():
    X = noise(300, 50)
    problem = problem_of(X, 30 * X[:, 0] + exclusive_or(X, 4, 5))
    assert (4, 5) not in find_pairs(problem, 0)
    assert find_pairs(problem, 0, predictions=30 * X[:, :1]) == [(4, 5)]


def test_weightless_rows_do_not_count():
    X, first_half = noise(400, 20), np.arange(400) < 200
    y = np.where(first_half, exclusive_or(X, 1, 2), exclusive_or(X, 3, 4))
    assert find_pairs(problem_of(X, y, weights=first_half * 1.0), 0) == [(1, 2)]


def test_too_wide_a_table_is_screened_by_strength_alone(monkeypatch):
    monkeypatch.setattr(pairs, "MAX_FEATURES", 20)
    X = noise(500, 700)
    assert find_pairs(problem_of(X, (X[:, 5] > 0.5) ^ (X[:, 650] > 0.5)), 0) == [(5, 650)]


def test_the_scan_equals_a_loop_over_pairs(monkeypatch):
    monkeypatch.setattr(pairs, "_BLOCK", 4)
    X = noise(50, 11)
    sides = pairs._sides(problem_of(X, X[:, 0]).matrix, np.arange(11), 11)
    residuals = np.rint(4 * noise(1, 50, 1)).astype(np.float32)
    signs, scale = np.sign(X - np.median(X, axis=0)), np.linalg.norm(residuals)
    slow = {
        (a, b): abs(signs[:, a] * signs[:, b] @ residuals[0]) / scale for b in range(11) for a in range(b)
    }
    strengths, found = pairs._scan(sides, residuals, Threads(1))
    assert strengths.max() == pytest.approx(max(slow.values()))
    for strength, pair in zip(strengths[strengths > 0], found[strengths > 0], strict=True):
        assert strength == pytest.approx(slow[tuple(pair)])
