import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA

from tests.learners.samples import mixed
from weald.learners.linear import LinearLearner
from weald.learners.meta.pca import PCALearner, principal_axes


@pytest.mark.parametrize("shape", [(100, 12), (20, 300)])
@pytest.mark.parametrize("size", [3, 0.8])
def test_the_axes_are_scikit_learns(shape, size):
    values = np.random.default_rng(0).normal(size=shape) * np.linspace(1, 5, shape[1])
    values -= values.mean(axis=0)
    (axes, share), peer = principal_axes(values, size, 0), PCA(size, svd_solver="full").fit(values)
    np.testing.assert_allclose(np.abs(peer.components_ @ axes), np.eye(peer.n_components_), atol=1e-8)
    assert share == pytest.approx(peer.explained_variance_ratio_.sum())


def test_a_sparse_matrix_gets_enough_components_for_the_share():
    values = sparse.random_array((150, 3000), density=0.01, format="csr", rng=0)
    axes, share = principal_axes(values, 0.7, 0)
    assert (values @ axes).var(axis=0).sum() / values.toarray().var(axis=0).sum() == pytest.approx(share)
    assert 0.7 <= share < 0.72


def test_asking_for_too_many_is_a_caution():
    fitted = PCALearner(LinearLearner(), 50).fit(*mixed(), 0)
    assert fitted.cautions == ("pca=50 asks for more components than the rows have, so 6 were used.",)
