import numpy as np
import pytest
from scipy import sparse

from weald import WealdError
from weald.core.matrix import FeatureMatrix
from weald.learners.standardisation import Standardiser

LEVELS = np.array([0, 3, 0], np.int32)
TRAINING = FeatureMatrix(np.array([[1, 0, 7], [3, 2, 7], [np.nan, 2, 7]]), LEVELS)


def test_numbers_levels_and_gaps():
    coding = Standardiser.fit(TRAINING)
    new = FeatureMatrix(np.array([[4, 1, 9], [np.nan, 5, np.nan]]), LEVELS)
    np.testing.assert_allclose(coding.apply(new), [[2, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1]])
    assert coding.sources.tolist() == [0, 1, 1, 1, 2, 0]


def test_no_scale_keeps_the_users_units():
    np.testing.assert_allclose(Standardiser.fit(TRAINING, "none").apply(TRAINING)[2], [2, 0, 0, 1, 7, 1])


def test_a_shared_scale_keeps_the_columns_in_proportion():
    matrix = FeatureMatrix.numeric(np.array([[0.0, 0], [2, 14]]))
    np.testing.assert_allclose(Standardiser.fit(matrix, "shared").apply(matrix)[1], [1 / 5, 7 / 5])


def test_the_sparse_route_agrees_with_the_dense_one():
    random = np.random.default_rng(0)
    values = np.column_stack([random.normal(9, 2, 50), random.integers(4, size=50), random.normal(size=50)])
    values[random.random(values.shape) < 0.1] = np.nan
    dense, thin = FeatureMatrix(values, LEVELS), FeatureMatrix(sparse.csr_array(values), LEVELS)
    expected = Standardiser.fit(dense).apply(dense)
    for rows in (dense, thin):
        np.testing.assert_allclose(Standardiser.fit(thin).apply(rows).toarray(), expected, atol=1e-12)
    np.testing.assert_array_equal(Standardiser.fit(dense).apply(thin), expected)


def test_flags_for_words_stay_as_they_are():
    words = sparse.csr_array(np.array([[1.0, 0, 1], [1, 0, 0], [1, 1, 0], [0, 0, 0]]))
    matrix = FeatureMatrix.numeric(words)
    assert (Standardiser.fit(matrix).apply(matrix) != words).nnz == 0


def test_very_many_levels_give_a_sparse_result():
    matrix = FeatureMatrix(np.arange(500.0)[:, None], np.array([500]))
    assert (Standardiser.fit(matrix).apply(matrix) != sparse.eye_array(500)).nnz == 0


def test_infinity_is_named():
    with pytest.raises(WealdError, match="infinity in column 2"):
        Standardiser.fit(FeatureMatrix(np.array([[1, 0, np.inf]]), LEVELS))
