"""Kernels do not check their indices, so their tests run once more with the checks on.

That run compiles for a generic processor, and so also covers the vectors on a machine without AVX2.
"""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
KERNEL_TESTS = (
    "trees",
    "imputation/test_nearest.py",
    "imaging/test_kernels.py",
    "selection/test_filters.py",
    "selection/stepwise/test_scorers.py",
)
OVERRUN = """
import numpy as np
from weald.trees.bin_edges import transpose
transpose(np.zeros((4, 4)), 0, 4, np.zeros((3, 4)))
"""


def test_no_kernel_leaves_its_arrays(tmp_path):
    def run(*arguments):
        checked = os.environ | {
            "NUMBA_BOUNDSCHECK": "1",
            "NUMBA_CPU_NAME": "generic",
            "NUMBA_OPT": "0",  # compiling takes far longer than running
            "NUMBA_CACHE_DIR": str(tmp_path),
        }
        return subprocess.run([sys.executable, *arguments], env=checked, capture_output=True, text=True)

    assert "IndexError" in run("-c", OVERRUN).stderr
    tests = [str(HERE / name) for name in KERNEL_TESTS]
    result = run("-m", "pytest", "-qx", "-p", "no:cacheprovider", *tests)
    assert result.returncode == 0, result.stdout[-3000:]
