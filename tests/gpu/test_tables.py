import mmap
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.trees import reference
from weald import WealdError
from weald.core.matrix import FeatureMatrix, InfiniteValueError
from weald.core.target import Target
from weald.trees import prediction
from weald.trees.ensemble import OutputRule, TreeEnsemble
from weald.trees.gpu import tables
from weald.trees.gpu.forest import DeviceForest
from weald.trees.gpu.launching import BLOCK, SHARED_BYTES
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer


def grown(matrix, target, leaf_size=2, n_trees=9):
    trainer = ForestTrainer.prepare(matrix, target, Bagging(), seed=1)
    settings = TreeSettings(min(4, matrix.n_features), min_rows_in_leaf=leaf_size)
    return trainer.grow_forest(settings, range(n_trees))


@cache
def trained(n_classes, n_numbers=10):
    return grown(*reference.random_table(0, n_classes, 300, n_numbers))


def new_rows(n_rows=300, n_numbers=10):
    """With gaps where training had none, and levels that it never saw or that are no levels at all."""
    matrix = reference.random_table(1, 2, n_rows, n_numbers)[0]
    for start, odd in enumerate([3, -1, -0.5, 1.5, 1e300, np.nan]):
        matrix.values[start::11, [-1, -2, 5][start % 3]] = odd
        matrix.values[start + 5 :: 13, -2] = odd
    return matrix


def assert_same_as_cpu(forest, matrix):
    assert_array_equal(tables.apply(forest, matrix.values), prediction.apply(forest, matrix), strict=True)
    assert_array_equal(
        tables.predict(TreeEnsemble.mean_of(forest), matrix.values),
        prediction.predict(TreeEnsemble.mean_of(forest), matrix),
        strict=True,
    )


@pytest.mark.parametrize("n_classes", [0, 3, 40])
def test_leaves_and_sums_are_the_cpus_to_the_bit(cupy, n_classes):
    forest = trained(n_classes)
    assert forest.has_categories
    assert_same_as_cpu(forest, new_rows())


@pytest.mark.parametrize(("n_classes", "link"), [(0, "identity"), (3, "softmax"), (40, "identity")])
def test_the_kernel_obeys_the_output_rule(cupy, n_classes, link):
    ensemble, matrix = reference.with_odd_rule(trained(n_classes), link), new_rows(20)
    assert_allclose(tables.predict(ensemble, matrix.values), reference.outputs(ensemble, matrix), rtol=1e-12)


def test_rows_too_wide_for_shared_memory_get_the_same(cupy):
    forest = trained(3, n_numbers=80)
    assert len(forest.used_features) * BLOCK * 8 > SHARED_BYTES
    assert_same_as_cpu(forest, new_rows(n_numbers=80))


@pytest.mark.parametrize(
    "convert",
    [
        lambda matrix: replace(matrix, values=matrix.values.clip(max=1e30).astype(np.float32)),
        lambda matrix: replace(matrix, values=np.asfortranarray(matrix.values)),
        lambda matrix: replace(matrix, values=np.repeat(matrix.values, 2, axis=1)[::-1, ::2]),
        lambda matrix: matrix.take(slice(1)),
        lambda matrix: matrix.take(slice(0)),
        reference.as_sparse,
    ],
    ids=["float32", "by column", "strided", "one row", "no rows", "sparse"],
)
def test_any_layout_in_several_batches(cupy, convert, monkeypatch):
    monkeypatch.setattr(tables, "_CELLS_IN_BATCH", 2100)
    assert_same_as_cpu(trained(3), convert(new_rows()))


def test_a_category_of_many_levels(cupy):
    levels = np.arange(1200.0)[:, None] % 300
    matrix = FeatureMatrix(levels, np.array([300], np.int32))
    forest = grown(matrix, Target(np.random.default_rng(0).integers(3, size=300)[np.arange(1200) % 300], 3))
    assert_same_as_cpu(forest, replace(matrix, values=np.arange(-2.0, 310)[:, None]))


def test_values_at_and_beside_a_threshold_and_the_tiniest_floats(cupy):
    tiny = np.arange(-40, 40, dtype=np.float32)[:, None] * np.float32(1e-44)
    forest = grown(FeatureMatrix.numeric(tiny), Target(np.arange(80) // 7 % 3, 3))
    thresholds = forest.nodes["threshold"][forest.is_split, None]
    assert len(np.unique(thresholds)) > 10
    assert_same_as_cpu(forest, FeatureMatrix.numeric(tiny))
    assert_same_as_cpu(forest, FeatureMatrix.numeric(np.vstack([thresholds, np.nextafter(thresholds, 1)])))


def test_forests_with_no_split_or_only_pure_leaves(cupy):
    stumps = grown(*reference.random_table(0, 3), leaf_size=500)
    assert not len(stumps.used_features)
    assert_same_as_cpu(stumps, new_rows())
    assert_same_as_cpu(trained(3).with_majority_votes(), new_rows())


@pytest.mark.parametrize("convert", [lambda matrix: matrix, reference.as_sparse], ids=["dense", "sparse"])
def test_bad_tables_get_the_cpus_errors(cupy, convert):
    matrix = new_rows()
    matrix.values[7, 3] = -np.inf  # in a column that no tree uses
    with pytest.raises(InfiniteValueError, match="column 3"):
        tables.predict(TreeEnsemble.mean_of(trained(3)), convert(matrix).values)
    with pytest.raises(WealdError, match="11 columns, but the forest has 12"):
        tables.predict(TreeEnsemble.mean_of(trained(3)), convert(matrix).values[:, 1:])


def test_rows_and_cells_past_two_to_the_32(on_host, monkeypatch):
    """Only the last block runs, so the rest of these arrays is never given memory."""
    forest, matrix, n_rows = trained(3, n_numbers=80), new_rows(BLOCK, 80), (1 << 32) + BLOCK
    trees = DeviceForest.of(forest)
    n_features = len(trees.features)
    try:
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | getattr(mmap, "MAP_NORESERVE", 0x4000)
        memory = np.frombuffer(mmap.mmap(-1, 8 * n_rows * (n_features + 3), flags))
    except OSError:
        pytest.skip("this system does not lend address space without memory")
    cells, means = memory[: -3 * n_rows].reshape(n_features, n_rows), memory[-3 * n_rows :].reshape(n_rows, 3)
    cells[:, -BLOCK:] = matrix.values.T[trees.features]
    monkeypatch.setattr(on_host.RawKernel, "first_block", (1 << 32) // BLOCK)
    monkeypatch.setattr(on_host, "empty", lambda shape, dtype: on_host.ndarray(means))
    assert_array_equal(
        trees.predict(on_host.ndarray(cells), OutputRule(forest.n_trees))[-BLOCK:].get(),
        prediction.predict(TreeEnsemble.mean_of(forest), matrix),
    )
