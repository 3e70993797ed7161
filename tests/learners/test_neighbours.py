from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from tests.learners.samples import mixed
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.learners import neighbours
from weald.learners.neighbours import NeighboursLearner


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize(("width", "storage"), [(3, np.asarray), (12, np.asarray), (12, sparse.csr_array)])
def test_it_votes_as_the_plain_formula_does(n_classes, width, storage):
    random = np.random.default_rng(0)
    matrix, new = (FeatureMatrix.numeric(storage(random.normal(size=(n, width)))) for n in (120, 10))
    values = random.integers(3, size=120) if n_classes else random.normal(size=120)
    weights = random.uniform(0.5, 2, 120)
    fitted = NeighboursLearner().fit(matrix, Target(values, n_classes, weights), 0)

    stored, queries = (sparse.csr_array(fitted.standardiser.apply(each)).toarray() for each in (matrix, new))
    if matrix.is_sparse:
        stored, queries = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (stored, queries))
    (k, power, softening), answers = fitted.vote, np.eye(3)[values] if n_classes else values[:, None]
    for query, found in zip(queries, fitted.predict(new), strict=True):
        distances = np.linalg.norm(stored - query, axis=1)
        nearest = distances.argsort()[:k]
        closeness = (distances[nearest] + softening) ** -power
        voters, says = closeness * weights[nearest] / weights.mean(), answers[nearest]
        if n_classes:
            voters, says = (
                np.append(voters, closeness[-1]),
                np.vstack([says, weights @ answers / weights.sum()]),
            )
        np.testing.assert_allclose(found, np.average(says, axis=0, weights=voters), atol=1e-4)


def test_unanimous_neighbours_still_rank_the_cases():
    values = np.concatenate([np.linspace(0, 1, 200), np.linspace(9, 10, 200)])[:, None]
    fitted = NeighboursLearner().fit(FeatureMatrix.numeric(values), Target(np.repeat([0, 1], 200), 2), 0)
    scores = fitted.predict(FeatureMatrix.numeric(np.array([[1.5], [2], [3], [4]])))[:, 0]
    assert (np.diff(scores) < 0).all()


def test_noisy_labels_get_more_neighbours():
    matrix, target = mixed(400, n_classes=2)
    noisy = replace(target, values=np.random.default_rng(0).permutation(target.values))
    clean, vague = (NeighboursLearner().fit(matrix, each, 0).vote.k for each in (target, noisy))
    assert clean <= 20 < vague


def test_a_long_table_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_ROWS", 50)
    matrix = FeatureMatrix.numeric(np.random.default_rng(0).normal(size=(90, 12)))
    fitted = NeighboursLearner().fit(matrix, Target(matrix.values[:, 0]), 0)
    assert fitted.stored_rows == np.isfinite(fitted.out_of_bag).sum() == 50
    assert "a random 50 of the rows" in fitted.cautions[0]
