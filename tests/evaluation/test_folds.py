import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from weald.evaluation.folds import stratified_folds


@given(st.lists(st.integers(0, 4), min_size=5, max_size=60), st.integers(2, 5), st.integers(0, 99))
def test_folds_partition_the_rows_and_balance_each_class(labels, count, seed):
    labels = np.array(labels)
    folds = stratified_folds(labels, count, seed)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(labels)))
    assert all(sorted([*fold.train, *fold.test]) == list(range(len(labels))) for fold in folds)
    sizes = np.array([np.bincount(labels[fold.test], minlength=5) for fold in folds])
    assert np.ptp(sizes, axis=0).max() <= 1
    assert np.ptp(sizes.sum(axis=1)) <= 1


def test_the_seed_alone_decides_the_folds():
    first, again, other = (
        stratified_folds(np.arange(50) % 2, 5, seed)[0].test.tolist() for seed in (1, 1, 2)
    )
    assert first == again != other
