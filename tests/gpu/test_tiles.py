from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.decision.calibration import Calibration
from weald.decision.policy import Policy
from weald.decision.stage import DecisionStage
from weald.imaging import device
from weald.imaging.device import DeviceTile, GpuBackend
from weald.imaging.device_filters import DeviceFilters
from weald.imaging.filter_bank import FilterBank, all_features
from weald.imaging.filters import Smoothed
from weald.imaging.labeller import NO_VALUE, TileLabeller
from weald.trees.ensemble import TreeEnsemble
from weald.trees.prediction import predict
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer

SHAPE = 5, 9, 14


def bank_for(dims=3, steps=(2.0, 1.0, 0.8)):
    return FilterBank(all_features((0.7, 1.6), 2, dims), dims, steps, (90.0, 0.0), (0.02, 0.015))


def noise(bank, seed=0, shape=SHAPE, dtype=np.float32):
    padded = np.array(shape) + 2 * np.array(bank.halo)
    return np.random.default_rng(seed).uniform(0, 250, (2, *padded)).astype(dtype)


def cpu_features(bank, tile):
    smoothed = Smoothed.of(bank, tile)
    return smoothed.features(range(smoothed.shape[0] * smoothed.shape[1]))


def assert_same_features(cupy, bank, tile, chosen=None):
    chosen, expected = np.arange(len(bank.features)) if chosen is None else chosen, cpu_features(bank, tile)
    (pixels, has_missing), filters = DeviceTile.of(tile), DeviceFilters(bank, chosen)
    smoothed = filters.smoothed(cupy.asarray(pixels), has_missing)
    assert np.isfinite(expected).all()
    assert_array_equal(smoothed.features(range(expected.shape[1])).get(), expected[chosen], strict=True)


@pytest.mark.parametrize(
    "bank", [bank_for(3), bank_for(2), bank_for(3, (30.0, 1.0, 1.0))], ids=["3", "2", "thick"]
)
def test_features_are_the_cpus_to_the_bit(cupy, bank):
    assert_same_features(cupy, bank, noise(bank))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float16, np.longdouble])
def test_whatever_the_type_of_the_pixels(cupy, dtype):
    tile = noise(bank_for()) - 100 * (dtype != np.uint8)
    assert_same_features(cupy, bank_for(), tile.astype(dtype))


def test_around_gaps_outliers_flat_parts_and_the_tiniest_values(cupy):
    tile = noise(bank_for(), shape=(5, 9, 60))
    tile[1, ..., 20:] *= 10.0 ** -np.linspace(10, 48, tile.shape[3] - 20)
    tile[0, ..., 50:] = 7
    assert_same_features(cupy, bank_for(), tile)
    tile[0, 4, 8, 9], tile[1, 3:, 6:, 30:44], tile[0, 5, 9, 15], tile[0, 5, 7, 11] = (
        np.inf,
        np.nan,
        3e38,
        -3e38,
    )
    assert_same_features(cupy, bank_for(), tile)


@pytest.mark.parametrize("chosen", [[0], [5], [6, 3], [25, 4]])
def test_only_some_features_in_a_tile_padded_for_all(cupy, chosen):
    assert_same_features(cupy, bank_for(), noise(bank_for()), np.array(chosen))


@cache
def labeller_for(n_classes):
    bank = bank_for()
    matrix = FeatureMatrix.numeric(cpu_features(bank, noise(bank)).T.copy())
    signal = matrix.values[:, 1] + matrix.values[:, 17]
    target = Target(np.argsort(np.argsort(signal)) * n_classes // len(signal), n_classes)
    trainer = ForestTrainer.prepare(matrix, target, Bagging(), seed=1)
    forest = trainer.grow_forest(TreeSettings(5, max_depth=4), range(5))
    classes, costs = tuple("abcdefghij"[:n_classes]), tuple(map(tuple, 1 - np.eye(n_classes)))
    policy = Policy(classes, (), costs, "a" if n_classes == 2 else None)
    calibration = Calibration.fit(predict(TreeEnsemble.mean_of(forest), matrix), target)
    return TileLabeller(
        bank,
        TreeEnsemble.mean_of(forest),
        DecisionStage(calibration, policy),
        np.arange(n_classes) / 10,
        with_probabilities=True,
    )


def assert_same_labels(labeller, tiles):
    """Compares as results arrive, when a copy that nobody waited for would show."""
    found = []
    results = GpuBackend(threads=2).label(labeller, tiles.__getitem__, range(len(tiles)))
    for tile, labelled in zip(tiles, results, strict=True):
        expected = labeller(tile)
        assert_array_equal(labelled.chosen, expected.chosen, strict=True)
        assert_array_equal(labelled.rejected, expected.rejected, strict=True)
        if expected.probabilities is None:
            assert labelled.probabilities is None
        else:
            assert_allclose(labelled.probabilities, expected.probabilities, rtol=2e-7, strict=True)
        found.append(labelled)
    return found


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_stream_of_tiles_comes_back_in_order(cupy, n_classes, monkeypatch):
    monkeypatch.setattr(device, "_BYTES_AT_ONCE", 20_000)
    labeller = labeller_for(n_classes)
    tiles = [
        noise(labeller.bank, seed, shape) for seed, shape in enumerate([SHAPE, (1, 1, 1), (2, 30, 3)] * 2)
    ]
    tiles[3][1, 4, 8, 9] = np.nan
    tiles[2] = np.asfortranarray(tiles[2])
    assert (assert_same_labels(labeller, tiles)[3].chosen == NO_VALUE).sum() == 1
    assert_same_labels(replace(labeller, with_probabilities=False), tiles[:1])


@pytest.mark.parametrize("rule", [{"min_probability": 0.9}, {"min_p_correct": 0.9}, {"reject_cost": 0.1}])
def test_costs_an_action_and_each_reject_rule(cupy, rule):
    costs = (0, 1, 1, 0.7), (5, 0, 1, 0.2), (1, 2, 0, 0.4)
    policy = Policy(("a", "b", "c"), ("look",), costs, None, **rule)
    labeller = replace(labeller_for(3), decision=labeller_for(3).decision.with_policy(policy))
    (labelled,) = assert_same_labels(labeller, [noise(labeller.bank, 1)])
    assert 0.05 < labelled.rejected.mean() < 0.95
    assert set(labelled.chosen.ravel()) == {0, 1, 2, 3}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_ties_fall_the_same_way(cupy, n_classes):
    labeller = labeller_for(n_classes)
    forest = replace(
        labeller.ensemble.forest.with_majority_votes(),
        starts=labeller.ensemble.forest.starts[:3].copy(),
        known_sound=True,
    )
    even = Calibration.fit(np.empty((0, n_classes)), Target(np.empty(0, int), n_classes))
    (labelled,) = assert_same_labels(
        replace(
            labeller,
            ensemble=TreeEnsemble.mean_of(forest),
            decision=replace(labeller.decision, calibration=even),
        ),
        [noise(labeller.bank, 1)],
    )
    assert (labelled.probabilities[0] == labelled.probabilities[1])[labelled.probabilities[0] > 0.4].any()


def test_a_failed_read_leaves_nothing_running(on_host):
    labeller = labeller_for(2)
    with pytest.raises(IndexError):
        list(GpuBackend(threads=1).label(labeller, [noise(labeller.bank)].__getitem__, range(2)))
    assert not any(stream.queue for stream in device._streams(on_host, 0))
