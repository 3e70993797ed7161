"""Choosing the device, and moving arrays to and from it. CuPy is imported only when it is asked for."""

import sys
from functools import cache
from typing import Any

from weald.core.arrays import Array
from weald.core.errors import WealdError

DEVICES = ("auto", "cpu", "cuda")


def checked_device(device: object, dask: object = None) -> str:
    if not isinstance(device, str) or device not in DEVICES:
        raise WealdError(f"The device must be auto, cpu or cuda, not {device!r}.")
    if device == "cuda" and dask is not None:
        raise WealdError("The work goes either to the device cuda or to Dask. Choose one.")
    return device


def uses_cuda(device: object) -> bool:
    """Whether `device` means the GPU, which is then known to work.

    "auto" means the CPU even beside a GPU, until the kernels have been checked on one (docs/scaling.md).
    """
    # Let "auto" choose the GPU once tests/gpu and `python -m benchmarks.gpu` pass on a card, and put the
    # figures in docs/performance.md.
    if checked_device(device) != "cuda":
        return False
    working_cupy()
    return True


def working_cupy() -> Any:
    """The module `cupy`, if it has a device and can compile for it."""
    try:
        import cupy
    except ImportError as error:
        raise WealdError(
            "The device cuda needs CuPy. Install it with pip install 'weald[gpu]', or use the device cpu."
        ) from error
    _try_out(cupy)
    return cupy


@cache
def _try_out(cupy: Any) -> None:
    if not cupy.cuda.is_available():
        raise WealdError(
            "The device cuda needs an NVIDIA GPU, and CuPy finds none. Check that nvidia-smi lists one, "
            "with the version of CUDA that CuPy was built for; or use the device cpu."
        )
    try:
        (cupy.zeros(1) + 1).get()
    except Exception as error:  # a missing compiler, missing headers and a full card each have their own type
        reason = str(error).strip().partition("\n")[0]
        raise WealdError(
            f"CuPy cannot run on the GPU ({reason}). Mend that, or use the device cpu."
        ) from error


def is_on_device(array: Any) -> bool:
    return isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ()))


def to_host(array: Any) -> Any:
    """A CuPy array as a NumPy array, and anything else as it is."""
    return array.get() if is_on_device(array) else array


def like(given: Any, result: Array) -> Array:
    """`result` as a CuPy array if `given` is one. CuPy holds no text, so that stays on the host."""
    is_moved = is_on_device(given) and result.dtype.kind in "biuf"
    return sys.modules["cupy"].asarray(result) if is_moved else result
