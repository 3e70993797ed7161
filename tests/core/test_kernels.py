"""The cache of compiled kernels, tried on a small copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import weald

CALLER = """
from weald.core.kernels import kernel
from weald.toy.callee import step

@kernel
def answer():
    return step()
"""
CALLEE = """
from weald.core.kernels import helper

@helper
def step():
    return {}
"""
SCRIPT = (
    "import logging; logging.basicConfig(level='INFO'); from weald.toy.caller import answer; print(answer())"
)


@pytest.fixture
def toy(tmp_path):
    package = tmp_path / "weald"
    shutil.copytree(Path(weald.__file__).parent / "core", package / "core")
    (package / "__init__.py").touch()
    (package / "toy").mkdir()
    (package / "toy/caller.py").write_text(CALLER)
    (package / "toy/callee.py").write_text(CALLEE.format(1))
    return package / "toy"


def run(toy, **settings):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", SCRIPT]
    done = subprocess.run(
        command, cwd=toy.parents[1], env=inherited | settings, capture_output=True, text=True, check=True
    )
    return int(done.stdout), "Compiling" in done.stderr


def test_a_kernel_compiles_once_and_again_when_a_helper_in_another_file_changes(toy):
    assert run(toy) == (1, True)
    assert run(toy) == (1, False)
    (toy / "callee.py").write_text(CALLEE.format(2))
    assert run(toy) == (2, True)


@pytest.mark.skipif(
    sys.platform != "linux", reason="the user's cache folder is set by XDG_CACHE_HOME on Linux only"
)
def test_with_no_writable_folder_a_kernel_still_runs(toy):
    (toy / "__pycache__").touch()  # a file in the way, which stops even root
    for _ in range(2):
        assert run(toy, XDG_CACHE_HOME=str(toy / "__pycache__")) == (1, True)
