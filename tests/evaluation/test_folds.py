import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from weald.core.target import Target
from weald.evaluation.folds import folds_for, hold_out, one_of_each_group, stratified_folds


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


rows_with_roles = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 30), st.integers(0, 9)), min_size=1, max_size=60
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(rows_with_roles, st.booleans(), st.booleans(), st.integers(2, 6))
def test_no_split_parts_a_group_or_a_time_or_looks_ahead(rows, grouped, timed, count):
    labels, groups, times = np.transpose(rows)
    target = Target(labels, 3, None, groups if grouped else None, times * 1.0 if timed else None)
    folds = folds_for(target, count, 0)
    for fold in [*folds, hold_out(target, 0.3, 0)]:
        assert not set(fold.train) & set(fold.test)
        assert not (grouped and set(groups[fold.train]) & set(groups[fold.test]))
        assert not timed or times[fold.train].max(initial=-1) < times[fold.test].min(initial=99)
    assert all(len(fold.train) and len(fold.test) for fold in folds)
    tested = sorted(row for fold in folds for row in fold.test)
    assert len(set(tested)) == len(tested)
    if not timed:
        units = len(set(groups)) if grouped else len(rows)
        assert len(folds) == (min(count, units) if units > 1 else 0)
        assert tested == list(range(len(rows) if folds else 0))


def test_grouped_folds_balance_a_rare_class_and_change_with_the_seed():
    rng = np.random.default_rng(0)
    for n_groups in (60, 3000):
        groups = rng.integers(n_groups, size=6000)
        labels = (groups % 6 == 0) * 1
        folds, others = (folds_for(Target(labels, 2, groups=groups), 5, seed) for seed in (0, 1))
        assert all(170 < labels[fold.test].sum() < 240 and 1100 < len(fold.test) < 1300 for fold in folds)
        assert not any(np.array_equal(folds[0].test, other.test) for other in others)


def test_a_panel_in_which_every_group_spans_all_times_still_has_folds():
    times, groups = np.divmod(np.arange(360), 30)
    folds = folds_for(Target(times % 2, 2, None, groups, times * 1.0), 5, 0)
    assert [(len(fold.train), len(fold.test)) for fold in folds] == [(40 * k, 20) for k in range(1, 6)]


def test_rows_set_aside_owe_nothing_to_their_labels():
    one, other = (hold_out(Target(labels, 2), 0.25, 3) for labels in (np.arange(40) % 2, np.arange(40) // 20))
    assert len(one.test) == 10
    assert one.test.tolist() == other.test.tolist()


def test_each_row_of_a_group_may_be_the_one_that_stands_for_it():
    target = Target(np.zeros(6), groups=np.array([4, 4, 0, 4, 9, 0]))
    picks = np.array([one_of_each_group(target, seed) for seed in range(30)])
    assert (np.sort(target.groups[picks]) == [0, 4, 9]).all()
    assert set(picks.ravel()) == set(range(6))
