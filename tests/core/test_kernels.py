"""The cache of compiled kernels, and the digest by which it knows that a source has changed."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import weald
from weald.core import kernels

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


def imports_when_loaded(node):
    """Those outside functions, which alone can bind a name that a kernel is compiled from."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    elif not isinstance(node, ast.FunctionDef) and not (
        isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    ):
        for child in ast.iter_child_nodes(node):
            yield from imports_when_loaded(child)


def missed_imports(source):
    """The imports of weald's code that the digest would not follow to a file."""
    followed = kernels._imports_in(source)

    def is_missed(node):
        if isinstance(node, ast.Import):
            return any(alias.name.split(".")[0] == "weald" for alias in node.names)
        if not node.level and node.module.split(".")[0] != "weald":
            return False
        names = {f"{node.module}.{alias.name}" for alias in node.names}
        is_forwarded = node.module == "weald" or not kernels._source(node.module or "")
        return node.level or is_forwarded or not names <= set(followed)

    return [ast.unparse(node) for node in imports_when_loaded(ast.parse(source)) if is_missed(node)]


def test_the_digest_follows_every_import_that_a_kernel_could_be_compiled_from():
    root = Path(weald.__file__).parent
    with_kernels = {
        ".".join(path.relative_to(root.parent).with_suffix("").parts)
        for path in root.rglob("*.py")
        if b"weald.core.kernels" in path.read_bytes()
    }
    reached = set().union(*map(kernels._reached, with_kernels))
    assert {"weald.trees.growth.grower", "weald.trees.nodes", "weald.core.simd"} <= reached
    assert all(map(kernels._source, with_kernels))
    assert {name: found for name in reached if (found := missed_imports(kernels._source(name)))} == {}


@pytest.mark.parametrize(
    "source",
    [
        b"import weald.trees.nodes",
        b"from .nodes import NODE",
        b"from . import nodes",
        b"if True:\n    from weald.trees.nodes import NODE",
        b"from weald.forest.matrix import FeatureMatrix",
        b"from weald import WealdError",
        b"from weald.trees import (tree,  # (first)\n    nodes)",
    ],
)
def test_an_import_that_the_digest_would_miss_is_noticed(source):
    assert missed_imports(source)
