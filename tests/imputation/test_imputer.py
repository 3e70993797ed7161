import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from weald import WealdError
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.core.tasks import Threads
from weald.imputation import METHODS, check_method, fit_imputer, imputer_from_archive
from weald.imputation.gaussian import Gaussian
from weald.learners.constant import ConstantLearner
from weald.learners.forest import ForestLearner
from weald.learners.tree import TreeLearner

AVERAGING = ["auto", "donors", "gaussian", "branches"]


def sharpen(scores):
    odds = (scores + 0.01) ** 2
    return odds / odds.sum(axis=1, keepdims=True)


def twins(n_rows, seed=0):
    """The target follows column 0. Column 1 is its twin, the category 2 a coarse copy, and 3 noise."""
    rng = np.random.default_rng(seed)
    first = rng.normal(size=n_rows)
    columns = (
        first,
        first + 0.2 * rng.normal(size=n_rows),
        np.digitize(first, [-0.5, 0.5]),
        rng.normal(size=n_rows),
    )
    return FeatureMatrix(np.column_stack(columns), np.int32([0, 0, 3, 0])), first + 0.1 * rng.normal(
        size=n_rows
    )


def fit(method, matrix, target, learner=None):
    fitted = (learner or ForestLearner(trees=30, leaf_size=2)).fit(matrix, target, 0)
    return fitted, fit_imputer(method, matrix, np.arange(matrix.n_features), target, fitted, 0)


def fit_twins(method, numeric=False):
    matrix, signal = twins(500)
    return fit(method, matrix, Target(signal) if numeric else Target((signal > 0.5).astype(int), 2))


def without(matrix, where):
    values = matrix.values.copy()
    values[where] = np.nan
    return replace(matrix, values=values)


def holed(matrix, share=0.4):
    return without(matrix, np.random.default_rng(1).random(matrix.values.shape) < share)


def bounds(fitted, imputer, matrix):
    return imputer.bounds(
        matrix, lambda rows, _: np.column_stack(fitted.intervals(rows, 0.9)), fitted, coverage=0.9
    )


@pytest.mark.parametrize("method", METHODS)
def test_complete_rows_are_untouched_and_a_blank_gets_the_training_shares(method):
    matrix, signal = twins(500)
    fitted, imputer = fit_twins(method)
    found = imputer.predict(without(holed(matrix, 0.1), 0), fitted, sharpen)
    complete = np.flatnonzero(~np.isnan(holed(matrix, 0.1).values).any(axis=1))[1:]
    assert np.array_equal(found[complete], sharpen(fitted.predict(matrix))[complete])
    assert found[0, 1] == pytest.approx((signal > 0.5).mean())
    assert found.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("method", ["auto", "donors", "gaussian"])
@pytest.mark.parametrize(("lost", "least"), [([0, 2], 0.9), ([0, 1], 0.9), ([0, 1, 2], 0.6)])
def test_a_lost_column_is_made_up_for_by_its_twin(method, lost, least):
    (fitted, imputer), (matrix, signal) = fit_twins(method), twins(400, seed=1)
    found = imputer.predict(without(matrix, np.s_[:, lost]), fitted, sharpen)
    assert (found.argmax(axis=1) == (signal > 0.5)).mean() > least
    assert found[:, 1].mean() == pytest.approx(0.3, abs=0.06)


@pytest.mark.parametrize("method", AVERAGING)
def test_a_row_that_lacks_only_noise_is_barely_changed(method):
    (fitted, imputer), (matrix, _) = fit_twins(method), twins(400, seed=1)
    found = imputer.predict(without(matrix, np.s_[:, 3]), fitted, sharpen)
    assert np.abs(found - sharpen(fitted.predict(matrix))).mean() < 0.015


def test_both_branches_undo_calibration_for_a_row_that_has_only_noise():
    (fitted, imputer), (matrix, signal) = fit_twins("branches"), twins(500)
    found = imputer.predict(without(matrix, np.s_[:, :3]), fitted, sharpen)
    assert found[:, 1].mean() == pytest.approx((signal > 0.5).mean(), abs=0.01)


def test_each_completion_is_calibrated_before_the_average():
    (fitted, imputer), (matrix, _) = fit_twins("donors"), twins(200, seed=1)
    found = imputer.predict(without(matrix, np.s_[:, :3]), fitted, np.round)
    assert found[:, 1].mean() == pytest.approx(0.3, abs=0.08)  # rounding the average would give about 0


def test_columns_of_noise_do_not_choose_the_donors():
    rng = np.random.default_rng(0)
    first = rng.normal(size=700)
    matrix = FeatureMatrix.numeric(np.column_stack([first, first, rng.normal(size=(700, 100))]))
    _, imputer = fit("donors", matrix.take(slice(500)), Target((first[:500] > 0).astype(int), 2))
    cells = without(matrix, np.s_[:, 0]).with_features(imputer.features).values[500:]
    completions = imputer.averager.filler.complete(cells, np.isnan(cells))
    assert np.corrcoef(completions.mean(completions.cells)[:, 0], first[500:])[0, 1] > 0.97


def test_means_are_means_and_commonest_levels():
    (fitted, imputer), (matrix, _) = fit_twins("mean"), twins(500)
    typical = matrix.values.mean(axis=0)
    typical[2] = np.bincount(matrix.values[:, 2].astype(int)).argmax()
    rows = without(matrix, np.s_[:, [0, 2]])
    filled = replace(rows, values=np.where(np.isnan(rows.values), typical, rows.values))
    assert np.array_equal(imputer.predict(rows, fitted, np.asarray), fitted.predict(filled))


def test_gaussian_draws_follow_the_textbook_conditional():
    covariance = np.array([[1, 0.8, 0.3], [0.8, 1, 0.1], [0.3, 0.1, 1]]) * 4
    cells = np.random.default_rng(0).multivariate_normal([10, 0, -5], covariance, 20_000)
    row = np.array([[np.nan, 2.0, -4.0]])
    drawn = Gaussian.fit(cells, np.zeros(3, int), np.ones(20_000), 64).complete(row, np.isnan(row)).cells
    slopes = np.linalg.solve(covariance[1:, 1:], covariance[1:, 0])
    assert drawn[:, 0].mean() == pytest.approx(10 + slopes @ [2, 1], abs=0.05)
    assert drawn[:, 0].std() == pytest.approx(np.sqrt(4 - slopes @ covariance[1:, 0]), rel=0.25)
    assert (drawn[:, 1:] == row[:, 1:]).all()


def telling_gaps(n_gaps, label):
    """Column 1 is blank in `n_gaps` rows, which have this label, or else one like any other row's."""
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(1000, 2)), (rng.random(1000) < 0.2).astype(int)
    values[:n_gaps, 1] = np.nan
    labels[:n_gaps] = labels[:n_gaps] if label is None else label
    return FeatureMatrix.numeric(values), Target(labels, 2)


@pytest.mark.parametrize(
    ("n_gaps", "label", "is_routed"),
    [(0, None, False), (8, None, False), (8, 0, False), (8, 1, True), (50, None, True)],
)
def test_auto_follows_the_route_only_where_one_could_be_learned(n_gaps, label, is_routed):
    matrix, target = telling_gaps(n_gaps, label)
    fitted, imputer = fit("auto", matrix, target)
    rows = without(matrix, np.s_[:, 1])
    assert np.array_equal(imputer.predict(rows, fitted, np.asarray), fitted.predict(rows)) == is_routed


@pytest.mark.parametrize("method", ["auto", "route"])
def test_an_absent_column_does_not_take_the_route_of_its_gaps(method):
    matrix, target = telling_gaps(100, 1)
    fitted, imputer = fit(method, matrix, target)
    rows = without(matrix, np.s_[:, 1])
    assert imputer.predict(rows, fitted, np.asarray)[:, 1].mean() > 0.9
    assert imputer.predict(rows, fitted, np.asarray, absent=np.array([False, True]))[:, 1].mean() < 0.35


def test_a_blank_row_takes_its_route_if_training_had_such_rows():
    matrix = FeatureMatrix.numeric(np.array([[5], [5], [5], [np.nan], [np.nan]]))
    fitted, imputer = fit("auto", matrix, Target(np.array([0, 0, 0, 1, 1]), 2), TreeLearner(pruning=None))
    assert imputer.predict(matrix, fitted, np.asarray)[:, 1].tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize("method", [*AVERAGING, "mean"])
def test_intervals_widen_and_keep_their_coverage(method):
    (fitted, imputer), (matrix, signal) = fit_twins(method, numeric=True), twins(500, seed=1)
    widths = []
    for lost in ([], [0, 1], [0, 1, 2], [0, 1, 2, 3]):
        rows = without(matrix, np.s_[:, lost])
        (lower, upper), centre = (
            bounds(fitted, imputer, rows).T,
            imputer.predict(rows, fitted, np.asarray)[:, 0],
        )
        assert ((lower <= signal) & (signal <= upper)).mean() > 0.84
        assert ((lower <= centre) & (centre <= upper)).all()
        widths.append((upper - lower).mean())
    assert 2 * widths[0] < widths[1] < 1.1 * widths[2] < 1.4 * widths[3]


@pytest.mark.parametrize("method", METHODS)
def test_results_are_the_same_in_any_batch_on_any_threads_sparse_or_reloaded(method):
    (fitted, imputer), rows = fit_twins(method, numeric=True), holed(twins(700, seed=1)[0])
    whole, reach = imputer.predict(rows, fitted, np.asarray), bounds(fitted, imputer, rows)
    for twin in (imputer_from_archive(*imputer.to_archive(), fitted), pickle.loads(pickle.dumps(imputer))):
        assert np.array_equal(twin.predict(rows, fitted, np.asarray, Threads(3)), whole)
    for part in (slice(0, 1), slice(1, 2), slice(2, 9)):
        assert np.array_equal(imputer.predict(rows.take(part), fitted, np.asarray), whole[part])
        assert np.array_equal(bounds(fitted, imputer, rows.take(part)), reach[part])
    as_sparse = replace(rows, values=sparse.csr_array(rows.values))
    assert np.array_equal(imputer.predict(as_sparse, fitted, np.asarray), whole)


def test_a_level_past_those_of_training_is_a_gap():
    (fitted, imputer), (matrix, _) = fit_twins("auto"), twins(50)
    expected = imputer.predict(without(matrix, np.s_[:, 2]), fitted, sharpen)
    matrix.values[:, 2] = 7
    assert np.array_equal(imputer.predict(matrix, fitted, sharpen), expected)


def test_weights_set_the_shares_and_weightless_rows_give_nothing():
    matrix, signal = twins(300)
    labels = (signal > 0).astype(int)
    weights = np.where(np.arange(300) < 100, 0, 1 + 3.0 * labels)
    fitted, imputer = fit("donors", matrix, Target(labels, 2, weights))
    assert imputer.stored_rows == 200
    blank = imputer.predict(without(matrix, np.s_[:]), fitted, sharpen)
    assert blank[:, 1] == pytest.approx(np.average(labels, weights=weights))


def test_a_wide_sparse_table_stays_sparse_and_small():
    rng = np.random.default_rng(0)
    values = sparse.random_array((1500, 60_000), density=2e-4, rng=rng, format="csr")
    matrix, target = FeatureMatrix.numeric(values), Target(rng.integers(2, size=1500), 2)
    fitted, imputer = fit("auto", matrix, target, ForestLearner(trees=3, leaf_size=1))
    values.data[::2] = np.nan
    imputer.predict(matrix.take(slice(50)), fitted, np.asarray)  # anything to compile is compiled here
    tracemalloc.start()
    found = imputer.predict(matrix, fitted, np.asarray)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1500 * 60_000 * 8 / 5
    assert sum(array.nbytes for array in imputer.to_archive()[1].values()) < 200_000
    reloaded = imputer_from_archive(*imputer.to_archive(), fitted)
    assert np.array_equal(reloaded.predict(matrix, fitted, np.asarray), found)


def test_the_stored_rows_are_capped():
    rng = np.random.default_rng(0)
    matrix, target = FeatureMatrix.numeric(rng.normal(size=(300, 4000))), Target(rng.integers(2, size=300), 2)
    _, imputer = fit("donors", matrix, target, ConstantLearner())
    assert imputer.to_archive()[1]["donors"].nbytes == 4_000_000
    assert imputer.stored_rows == 125


def test_auto_stores_no_rows_that_are_too_wide_to_have_enough_of():
    rng = np.random.default_rng(0)
    matrix, target = FeatureMatrix.numeric(rng.normal(size=(60, 25_000))), Target(rng.integers(2, size=60), 2)
    fitted, imputer = fit("auto", matrix, target, ConstantLearner())
    reloaded = imputer_from_archive(*imputer.to_archive(), fitted)
    assert (reloaded.strategy, reloaded.stored_rows) == ("gaussian", 0)


@pytest.mark.parametrize("method", METHODS)
def test_a_model_that_uses_no_column_stores_no_rows(method):
    matrix = FeatureMatrix.numeric(np.zeros((4, 0)))
    fitted, imputer = fit(method, matrix, Target(np.array([0, 1, 1, 1]), 2), ConstantLearner())
    reloaded = imputer_from_archive(*imputer.to_archive(), fitted)
    assert reloaded.predict(matrix, fitted, np.asarray)[:, 1].tolist() == [0.75] * 4
    assert imputer.stored_rows == 0


@pytest.mark.parametrize("method", METHODS)
def test_every_saved_array_is_checked(method):
    fitted, imputer = fit_twins(method, numeric=True)
    settings, arrays = imputer.to_archive()
    for name, array in arrays.items():
        others = {key: value for key, value in arrays.items() if key != name}
        for damaged in (
            {},
            {name: array[1:]},
            {name: np.full(array.shape, np.inf)},
            {name: array.astype(str)},
        ):
            if damaged and not array.size and damaged[name].shape == array.shape:
                continue
            with pytest.raises(ValueError, match=r"missing|damaged"):
                imputer_from_archive(settings, others | damaged, fitted)
    with pytest.raises(ValueError, match="unknown"):
        imputer_from_archive(settings | {"way": ["donors"]}, arrays, fitted)


def test_methods_are_checked_before_any_work():
    with pytest.raises(WealdError, match="auto, donors, gaussian, branches, mean or route, not 'knn'"):
        check_method("knn", has_trees=True)
    with pytest.raises(WealdError, match="needs learner='forest'"):
        check_method("branches", has_trees=False)
