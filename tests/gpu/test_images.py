import sys
from copy import copy
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter

import weald
from benchmarks import gpu as benchmark
from weald.imaging.device import DeviceLabeller


@cache
def trained():
    rng = np.random.default_rng(0)
    truth = 1 + (gaussian_filter(rng.normal(size=(9, 20, 26)), 2) > 0).astype(np.uint8)
    image = (60 * truth[..., None] + rng.integers(90, size=(*truth.shape, 2))).astype(np.uint8)
    model = weald.PixelClassifier(5, scales=[1], dims=3, min_probability=0.95, folds=0, random_state=0)
    return model.fit(image, truth * (rng.random(truth.shape) < 0.1)), image


def on(device):
    return copy(trained()[0]).set_params(device=device, tile=12)


@pytest.mark.parametrize("device", ["cuda", "auto"])
def test_a_volume_in_tiles_from_numpy_or_cupy(cupy, device, monkeypatch):
    (model, image), tiles, label = trained(), [], DeviceLabeller.__call__
    monkeypatch.setattr(DeviceLabeller, "__call__", lambda self, tile: tiles.append(1) or label(self, tile))
    expected, decided = model.decide(image), on(device).decide(image)
    assert len(tiles) == (6 if device == "cuda" else 0)
    assert expected.mask.any()
    assert_array_equal(decided.mask, expected.mask)
    assert_array_equal(decided.data, expected.data, strict=True)
    assert_array_equal(on(device).predict(cupy.asarray(image)).get(), expected.data, strict=True)
    probabilities = on(device).predict_proba(cupy.asarray(image)).get()
    assert_allclose(probabilities, model.predict_proba(image), rtol=2e-7, strict=True)


@pytest.fixture
def apply(tmp_path, monkeypatch, capsys):
    pytest.importorskip("pydantic")  # for the model file
    from weald.cli import main

    monkeypatch.chdir(tmp_path)
    trained()[0].save("cells.weald")
    np.save("stack.npy", trained()[1])

    def apply(options):
        status = main(f"pixels apply cells.weald stack.npy -o labels.npy {options}".split())
        return status, " ".join(capsys.readouterr().err.split())

    return apply


def test_the_command_writes_the_same_labels(cupy, apply):
    assert apply("--device cuda")[0] == 0
    assert_array_equal(np.load("labels.npy"), trained()[0].predict(trained()[1]))


@pytest.mark.parametrize(
    ("options", "message"),
    [("cuda", "needs CuPy"), ("cuda --dask local", "Choose one"), ("tpu", "auto, cpu or cuda")],
)
def test_the_command_refuses_before_it_writes(apply, options, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    status, said = apply(f"--device {options}")
    assert status == 2
    assert message in said
    assert {path.name for path in Path().iterdir()} == {"cells.weald", "stack.npy"}


def test_the_check_for_a_gpu_host_runs_to_its_end(on_host, capsys):
    """It cannot be tried on a GPU at each change, and must not fail there for a slip of its own."""
    benchmark.main(["--side", "12", "--trees", "3"])
    parity, speed = capsys.readouterr().out.split("Speed")
    assert parity.count("| yes |") == 8
    assert "| no |" not in parity
    assert "Whole volume" in speed
