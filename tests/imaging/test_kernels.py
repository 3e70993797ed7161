"""The filters against SciPy in float64, and the sweep against the ordinary walk."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import weald
from tests.trees.reference import outputs, with_odd_rule
from weald.core.matrix import FeatureMatrix
from weald.imaging.bitset_forest import CODES, as_bitsets, with_few_thresholds
from weald.imaging.bitset_prediction import leaf_totals
from weald.imaging.filter_bank import FilterBank, all_features
from weald.imaging.filters import Smoothed
from weald.imaging.labeller import TileLabeller
from weald.imaging.tiling import padded
from weald.trees.ensemble import TreeEnsemble
from weald.trees.prediction import predict


def measured(bank, volume):
    shape = volume.shape[1:]
    tile = padded(lambda box: volume[:, *box], tuple(slice(0, size) for size in shape), bank.halo, shape)
    return Smoothed.of(bank, tile).features(range(shape[0] * shape[1])).reshape(-1, *shape)


def reference(bank, volume, feature):
    kind, scale, channel = feature
    axes = range(3)[-bank.dims :]
    sigmas = [scale / step if axis in axes else 0 for axis, step in enumerate(bank.steps)]
    values = (volume[channel] - bank.centres[channel]) * bank.gains[channel]
    smooth = ndimage.gaussian_filter(values, sigmas, mode="reflect", truncate=3)

    def derivative(*along):
        result = smooth
        for axis in set(along):
            stencil = np.array([1, -2, 1] if along.count(axis) == 2 else [-0.5, 0, 0.5])
            result = ndimage.correlate1d(result, stencil * sigmas[axis] ** along.count(axis), axis)
        return result

    hessian = np.moveaxis([[derivative(a, b) for a in axes] for b in axes], (0, 1), (-2, -1))
    eigenvalues = np.linalg.eigvalsh(hessian)
    return {
        "intensity": smooth,
        "gradient": np.sqrt(sum(derivative(axis) ** 2 for axis in axes)),
        "laplacian": eigenvalues.sum(axis=-1),
        "hessian_high": eigenvalues[..., -1],
        "hessian_middle": eigenvalues[..., 1],
        "hessian_low": eigenvalues[..., 0],
    }[kind]


def bank_of(dims, steps=(1.0, 1.0, 1.0)):
    return FilterBank(all_features((0.7, 2.5), 2, dims), dims, steps, (100.0, -3.0), (0.01, 0.5))


def noise(shape):
    return np.random.default_rng(0).normal(size=(2, *shape)) * [[[[100]]], [[[2]]]]


@pytest.mark.parametrize(
    ("dims", "steps", "shape"),
    [
        (2, (1.0, 1.0, 1.0), (2, 19, 45)),
        (2, (1.0, 2.0, 1.0), (1, 3, 2100)),
        (3, (1.0, 1.0, 1.0), (9, 11, 37)),
        (3, (12.5, 1.0, 1.5), (4, 1, 13)),
    ],
)
def test_features_agree_with_scipy(dims, steps, shape):
    bank, volume = bank_of(dims, steps), noise(shape)
    for feature, found in zip(bank.features, measured(bank, volume), strict=True):
        # Two eigenvalues that nearly meet are found only to the square root of the rounding error.
        tolerance = 1e-3 if dims == 3 and "hessian" in feature.kind else 2e-5
        np.testing.assert_allclose(
            found, reference(bank, volume, feature), atol=tolerance, err_msg=str(feature)
        )


@pytest.mark.parametrize("dims", [2, 3])
def test_a_feature_is_the_same_whichever_others_are_asked_for(dims):
    bank, volume, rng = bank_of(dims), noise((5, 9, 21)), np.random.default_rng(0)
    whole = measured(bank, volume)
    for chosen in [*([k] for k in range(13)), *(rng.permutation(len(whole))[:8] for _ in range(10))]:
        some = replace(bank, features=tuple(bank.features[k] for k in chosen))
        np.testing.assert_array_equal(measured(some, volume), whole[chosen])


def test_gaps_do_not_dent_their_neighbours():
    volume = np.full((2, 6, 12, 12), 150.0)
    volume[0, 2, 3:6, 4], volume[1, 4, 8, 8] = np.nan, np.inf
    bank = bank_of(3)
    found = measured(bank, volume)
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found[bank.names.index("intensity at scale 2.5 in channel 1")], 0.5, rtol=1e-5)


def grown(n_rows, n_classes, **parameters):
    rng = np.random.default_rng(n_rows)
    rows = rng.normal(size=(n_rows, 4)).astype(np.float32)
    labels = (np.abs(rows[:, 0] + rng.normal(size=n_rows)) * n_classes).astype(int) % n_classes
    model = weald.ForestClassifier(12, random_state=0, **parameters).fit(rows, labels)
    return model._forest, rows


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "parameters"),
    [(3000, 2, {}), (1500, 7, {"min_samples_leaf": 4}), (200, 3, {"max_depth": 1}), (3, 2, {})],
)
def test_bitsets_give_the_votes_of_walking_to_the_bit(n_rows, n_classes, parameters):
    forest, rows = grown(n_rows, n_classes, **parameters)
    forest = with_few_thresholds(forest, rows)
    on_thresholds = np.random.default_rng(0).choice(forest.nodes["threshold"][forest.is_split], (300, 4))
    rows = np.vstack([rows, on_thresholds, rows * 100]).astype(np.float32)
    walked = predict(TreeEnsemble.mean_of(forest), FeatureMatrix.numeric(rows))
    for count in (1, 512, len(rows)):
        np.testing.assert_array_equal(leaf_totals(as_bitsets(forest), rows[:count].T) / 12, walked[:count])


@pytest.mark.parametrize("as_sets", [True, False])
def test_the_labeller_obeys_the_output_rule(as_sets):
    forest, rows = grown(200, 3, max_depth=3)
    ensemble = with_odd_rule(forest, "softmax")
    labeller = TileLabeller(None, ensemble, None, None, None)
    vars(labeller)["_bitsets"] = as_bitsets(forest) if as_sets else None
    expected = outputs(ensemble, FeatureMatrix.numeric(rows[:20]))
    np.testing.assert_allclose(labeller._votes(rows[:20].T), expected, rtol=1e-12)


def test_thresholds_are_thinned_without_moving_a_training_row():
    forest, rows = grown(3000, 2, bootstrap=False)
    thinned, matrix = with_few_thresholds(forest, rows), FeatureMatrix.numeric(rows)
    assert as_bitsets(forest) is None
    assert np.isfinite(as_bitsets(thinned).cuts).sum(axis=1).max() < CODES
    np.testing.assert_array_equal(
        predict(TreeEnsemble.mean_of(thinned), matrix), predict(TreeEnsemble.mean_of(forest), matrix)
    )
