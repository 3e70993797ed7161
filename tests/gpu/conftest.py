import shutil
import sys

import pytest

from tests.gpu import stand_in
from weald import WealdError
from weald.trees.gpu import forest
from weald.trees.gpu.devices import working_cupy


@pytest.fixture
def on_host(monkeypatch):
    """The stand-in, in the place of CuPy."""
    if sys.platform == "win32" or not shutil.which("c++"):
        pytest.skip("there is no host C++ compiler to build the kernels with")
    monkeypatch.setitem(sys.modules, "cupy", stand_in)
    monkeypatch.setitem(sys.modules, "cupyx", stand_in.cupyx)
    monkeypatch.setattr(forest, "_UPLOADED", {})
    yield stand_in
    stand_in.cuda.get_current_stream().synchronize()


@pytest.fixture(params=["host", "device"])
def cupy(request):
    """Each test of parity runs on the host, and on a GPU where there is one."""
    if request.param == "host":
        return request.getfixturevalue("on_host")
    try:
        return working_cupy()
    except WealdError:
        pytest.skip("there is no CuPy with a GPU: the kernels ran only on the host")
