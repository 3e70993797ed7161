import numpy as np
import pytest
from scipy import sparse

from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.evaluation.duplicates import with_duplicates_joined

RNG = np.random.default_rng(0)
either_storage = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


def groups_in(values, labels=None, groups=None):
    labels = np.zeros(values.shape[0], int) if labels is None else labels
    return with_duplicates_joined(FeatureMatrix.numeric(values), Target(labels, 2, groups=groups)).groups


def same_partition(one, other):
    return np.array_equal(one[:, None] == one, other[:, None] == other)


@either_storage
def test_exactly_the_equal_rows_are_joined(store):
    distinct = RNG.choice([0.0, 0.0, 1.0, 2.0, np.nan], (60, 30))
    source = RNG.integers(60, size=150)
    values = distinct[source]
    values[::2][values[::2] == 0] = -0.0
    assert same_partition(groups_in(store(values)), source)


@either_storage
def test_a_difference_in_the_last_of_many_columns_counts(store):
    values = np.tile(RNG.random((12, 60_000)) < 0.01, (2, 1)).astype(np.float32)
    values[12, -1] = 7
    assert same_partition(groups_in(store(values)), np.r_[:12, 99, 1:12])


@either_storage
def test_repeats_among_few_possible_rows_are_separate_cases(store):
    assert groups_in(store(RNG.integers(3, size=(500, 5)) * 1.0)) is None


def test_few_different_rows_with_mixed_outcomes_are_separate_cases():
    kinds, which = RNG.random((30, 8)), np.arange(900) % 30
    assert groups_in(kinds[which], RNG.integers(2, size=900)) is None
    assert same_partition(groups_in(kinds[which], which % 2), which)
    assert groups_in(kinds[which % 6], which % 2) is None


def test_a_very_common_row_does_not_become_one_huge_group():
    values = np.vstack([np.zeros((100, 9)), np.tile(RNG.random((50, 9)), (2, 1))])
    assert np.bincount(groups_in(values)).max() == 2


def test_copies_merge_the_groups_that_they_link_unless_that_leaves_too_few():
    values, groups = RNG.random((40, 4)), np.arange(40) // 4
    values[[4, 8]] = values[[0, 5]]
    assert same_partition(groups_in(values, groups=groups), np.maximum(groups, 2))
    values[::4] = values[0]
    assert same_partition(groups_in(values, groups=groups), groups)
