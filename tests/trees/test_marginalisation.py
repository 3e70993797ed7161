"""Both branches and contributions, against recursion on the training rows themselves."""

from collections import Counter
from functools import cache

import numpy as np
import pytest

from tests.trees.reference import random_table
from weald.core.errors import CorruptModelError
from weald.core.matrix import FeatureMatrix
from weald.learners.forest import ForestLearner
from weald.trees.contributions import base_rate, contributions, node_values
from weald.trees.cover import count_leaves, pack_counts, right_shares, unpack_counts
from weald.trees.ensemble import TreeEnsemble
from weald.trees.marginalisation import MarginalForest, average_branches
from weald.trees.prediction import apply, predict


class Slow:
    def __init__(self, n_classes):
        self.matrix, self.target = random_table(n_classes, n_classes, weighted=False)
        self.forest = ForestLearner(trees=3, leaf_size=2).fit(self.matrix, self.target, 0).forest
        self.counts = count_leaves(self.forest, self.matrix, self.target.relative_weights)
        self.trees = MarginalForest.of(TreeEnsemble.mean_of(self.forest, self.counts), finest=0.0)
        self.left = self.forest.left_children
        self.reached = Counter((apply(self.forest, self.matrix) + self.forest.starts[:-1]).ravel().tolist())
        self.size, self.worth = cache(self.size), cache(self.worth)

    def size(self, at):
        left = self.left[at]
        return self.reached[at] if left == at else self.size(left) + self.size(left + 1)

    def goes_right(self, at, row):
        node = self.forest.nodes[at]
        value = row[node["feature"]]
        if np.isnan(value):
            return int(node["link"] & 1)
        if node["link"] & 2:
            bits = np.unpackbits(self.forest.level_sets[int(node["threshold"]) :], bitorder="little")
            return int(bits[int(value)])
        return int(value > node["threshold"])

    def ends(self, at, row, unknown):
        """The chance and the value of each leaf that the row may reach from this node."""
        left, leaf = self.left[at], self.forest.leaves[at]
        if left == at:
            n_outputs = self.forest.n_outputs
            return [(1.0, np.eye(n_outputs)[~leaf] if leaf < 0 else self.forest.values[leaf, :n_outputs])]
        if not unknown[self.forest.nodes["feature"][at]]:
            return self.ends(left + self.goes_right(at, row), row, unknown)
        return [
            (chance * self.size(child) / self.size(at), value)
            for child in (left, left + 1)
            for chance, value in self.ends(child, row, unknown)
        ]

    def worth(self, at):
        return sum(chance * value for chance, value in self.ends(at, None, np.ones(12, bool)))

    def rows(self, share_unknown):
        rows = self.matrix.values[:12].copy()
        unknown = np.random.default_rng(0).random(rows.shape) < share_unknown
        rows[unknown] = np.nan
        return rows, unknown

    def used(self, *arrays):
        return [array[:, self.forest.used_features] for array in arrays]


@pytest.fixture(scope="module", params=[0, 3], ids=["numeric", "classes"])
def slow(request):
    return Slow(request.param)


def test_both_branches_weighs_leaves_by_their_training_rows(slow):
    rows, unknown = slow.rows(0.4)
    unit = 1.0 if slow.forest.n_classes else 4.0
    means, variances = average_branches(slow.trees, *slow.used(rows, unknown), unit)
    for row, lacking, mean, variance in zip(rows, unknown, means, variances, strict=True):
        trees = [slow.ends(root, row, lacking) for root in slow.forest.starts[:-1]]
        centres = [sum(chance * value for chance, value in ends) for ends in trees]
        spreads = [
            sum(chance * ((value - centre) ** 2).sum() for chance, value in ends)
            for ends, centre in zip(trees, centres, strict=True)
        ]
        assert mean == pytest.approx(np.mean(centres, axis=0))
        assert variance * unit**2 == pytest.approx(np.mean(spreads), abs=1e-6)


def test_with_nothing_unknown_it_is_the_plain_prediction(slow):
    means, _ = average_branches(slow.trees, *slow.used(*slow.rows(0)))
    assert means == pytest.approx(predict(TreeEnsemble.mean_of(slow.forest), slow.matrix.take(slice(12))))


def test_each_step_is_credited_to_the_feature_that_was_tested(slow):
    output, (rows, unknown) = slow.forest.n_outputs - 1, slow.rows(0)
    expected = np.zeros(rows.shape)
    for row, own in zip(rows, expected, strict=True):
        for at in slow.forest.starts[:-1]:
            while slow.left[at] != at:
                child = slow.left[at] + slow.goes_right(at, row)
                own[slow.forest.nodes["feature"][at]] += (slow.worth(child) - slow.worth(at))[output] / 3
                at = child
    found = contributions(slow.trees, node_values(slow.trees, output), *slow.used(rows, unknown))
    assert found == pytest.approx(slow.used(expected)[0], abs=1e-9)


@pytest.mark.parametrize("finest", [0.0, 0.3])
def test_contributions_and_the_base_rate_sum_to_the_prediction(slow, finest):
    trees, rows = MarginalForest.of(slow.trees.ensemble, finest), slow.used(*slow.rows(0.4))
    values = node_values(trees, 0)
    total = base_rate(trees, values, 0) + contributions(trees, values, *rows).sum(axis=1)
    assert total == pytest.approx(average_branches(trees, *rows)[0][:, 0])


def test_weights_count_as_repeated_rows():
    matrix, target = random_table(0, 2, weighted=False)
    forest = ForestLearner(trees=2, leaf_size=5).fit(matrix, target, 0).forest
    times = np.random.default_rng(0).integers(1, 9, matrix.n_rows)
    repeated = FeatureMatrix(np.repeat(matrix.values, times, axis=0), matrix.levels)
    weighted = right_shares(forest, count_leaves(forest, matrix, times / 8))
    plain = right_shares(forest, count_leaves(forest, repeated, np.ones(times.sum())))
    assert weighted == pytest.approx(plain, abs=0.005)


@pytest.mark.parametrize(("times", "n_bytes"), [(1, 1), (300, 2), (70_000, 4)])
def test_counts_are_saved_in_as_few_bytes_as_they_need(slow, times, n_bytes):
    counts = slow.counts * np.uint32(times)
    packed = pack_counts(counts)
    assert packed["leaf_counts"].nbytes == n_bytes * len(counts)
    assert np.array_equal(unpack_counts(packed, slow.forest), counts)
    for damaged in (packed["leaf_counts"][:, 1:], packed["leaf_counts"] * 0, packed["leaf_counts"] * 1.0):
        with pytest.raises(CorruptModelError, match="leaf_counts"):
            unpack_counts({"leaf_counts": damaged}, slow.forest)
