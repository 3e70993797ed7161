import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import weald
from tests.gpu import stand_in


def rows(n_rows=200):
    X = np.random.default_rng(0).normal(size=(n_rows, 5))
    X[:, 4] = np.arange(n_rows) % 4 * 10
    return X, np.where(X[:, 4] == 20, 7, 5 + (X[:, 0] > 0))


def forest(kind=weald.ForestClassifier, **parameters):
    return kind(7, min_samples_leaf=3, random_state=0, **parameters)


@pytest.mark.parametrize("device", ["cuda", "cpu", "auto"])
@pytest.mark.parametrize("categories", [None, [4]])
def test_cupy_in_gives_cupy_out_and_numpy_gives_numpy(cupy, device, categories):
    X, y = rows()
    expected = forest(categorical_features=categories).fit(X, y)
    model = forest(device=device, categorical_features=categories).fit(cupy.asarray(X), cupy.asarray(y))
    for method in ("predict", "predict_proba", "apply", "proximities"):
        answer = getattr(expected, method)(X)
        assert_array_equal(getattr(model, method)(cupy.asarray(X)).get(), answer, strict=True)
        assert_array_equal(getattr(model, method)(X), answer, strict=True)
    assert model.score(cupy.asarray(X), cupy.asarray(y)) == expected.score(X, y)


def test_text_labels_whole_numbers_and_a_pickle(cupy):
    X, y = rows()
    X, names = (X * 4).astype(np.int16), y.astype(str)
    model = forest(device="cuda").fit(X, names)
    assert_array_equal(model.predict(cupy.asarray(X)), forest().fit(X, names).predict(X))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_a_regressor(cupy):
    X, y = rows()
    expected, model = (forest(weald.ForestRegressor, device=device).fit(X, y) for device in ("cpu", "cuda"))
    assert_array_equal(model.predict(cupy.asarray(X)).get(), expected.predict(X), strict=True)
    assert_array_equal(model.predict_quantiles(cupy.asarray(X)).get(), expected.predict_quantiles(X))
    with pytest.raises(weald.WealdError, match="has 4 features"):
        model.predict(cupy.asarray(X[:, :4]))


def test_only_cuda_runs_a_kernel(on_host, monkeypatch):
    X, y = rows()
    monkeypatch.setattr(on_host.RawKernel, "__call__", lambda *_, **__: 1 / 0)
    forest(device="auto").fit(X, y).predict(on_host.asarray(X))
    with pytest.raises(ZeroDivisionError):
        forest(device="cuda").fit(X, y).predict(X)


def broken_compiler(_):
    raise RuntimeError("Failed to find CUDA headers.\nA long story follows.")


@pytest.mark.parametrize(
    ("device", "changes", "message"),
    [
        ("gpu", {}, "auto, cpu or cuda, not 'gpu'"),
        ("cuda", None, r"needs CuPy. Install it with pip install 'weald\[gpu\]'"),
        ("cuda", {"cuda": type("cuda", (), {"is_available": bool})}, "CuPy finds none"),
        ("cuda", {"zeros": broken_compiler}, r"cannot run on the GPU \(Failed to find CUDA headers.\)"),
    ],
)
def test_a_device_that_cannot_be_had_is_refused_before_fitting(device, changes, message, monkeypatch):
    cupy = None if changes is None else type("cupy", (), {"cuda": stand_in.cuda} | changes)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    with pytest.raises(weald.WealdError, match=message):
        forest(device=device).fit(*rows())
