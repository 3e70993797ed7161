"""A pytest plugin that keeps the suite quick on several workers, starting from no compiled kernels."""

import gc
from pathlib import Path

import locket
import pytest
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

CLUSTER_TESTS = Path(__file__).with_name("distributed")


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(items):
    """One worker runs a whole file, or all that need the cluster, so that each fixture is made once.

    The bounds check is by far the longest test, so it starts first and the others run beside it.
    """
    items.sort(key=lambda item: item.path.name != "test_bounds.py")
    for item in items:
        group = CLUSTER_TESTS if item.path.parent == CLUSTER_TESTS else item.path
        item.add_marker(pytest.mark.xdist_group(f"{group.parent.name}.{group.stem}"))


def pytest_collection_finish():
    """Compiling makes millions of objects, and the collector would keep walking every imported library."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def _compile_each_kernel_once(tmp_path_factory, worker_id):
    """A worker that needs the kernel which another is compiling waits, and then finds it in the cache."""
    shared, compile_or_load = tmp_path_factory.getbasetemp().parent, Dispatcher.compile

    def in_turn(kernel, signature):
        file_lock = locket.lock_file(shared / f"{kernel.py_func.__module__}.{kernel.__name__}.lock")
        with global_compiler_lock, file_lock:  # in this order, or two threads could each hold one
            return compile_or_load(kernel, signature)

    with pytest.MonkeyPatch.context() as patch:
        if worker_id != "master":
            patch.setattr(Dispatcher, "compile", in_turn)
        yield
