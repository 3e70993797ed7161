"""The benchmarks are too slow to run here, but what they import from weald must exist."""

import pkgutil
from importlib import import_module

import pytest

import benchmarks


@pytest.mark.parametrize("name", [module.name for module in pkgutil.iter_modules(benchmarks.__path__)])
def test_a_benchmark_can_be_imported(name):
    try:
        import_module(f"benchmarks.{name}")
    except ModuleNotFoundError as error:
        if error.name.partition(".")[0] in ("weald", "benchmarks", "tests"):
            raise
        pytest.skip(f"it needs {error.name}")
