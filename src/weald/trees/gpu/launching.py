"""Compiling and starting the kernels in cuda/. Each gives one item to each thread."""

import re
import threading
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from weald.core.arrays import Array
from weald.trees.gpu.devices import is_on_device, working_cupy

BLOCK = 128  # threads
SHARED_BYTES = 48 << 10  # what every GPU gives a block without being asked for more

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_NULL = np.zeros(1, np.uint64)  # older CuPy turns None into a stray address
_LOCK = threading.Lock()  # CuPy compiles at the first launch, and two threads would both do so


class Program(NamedTuple):
    """A file of kernels, and the macros that it is compiled with."""

    file: str
    macros: tuple[str, ...] = ()

    @property
    def source(self) -> str:
        return _source(self.file)

    @property
    def options(self) -> tuple[str, ...]:
        # A fused multiply-add rounds once where the CPU engine rounds twice.
        return "--std=c++17", "--fmad=false", f"-DBLOCK={BLOCK}", *(f"-D{macro}" for macro in self.macros)

    def launch(self, name: str, n_items: int, arguments: Sequence[Any], shared_bytes: int = 0) -> None:
        """Queue a kernel on the current stream. Its first parameter is `n_items`.

        CuPy checks no argument. An array must be C-contiguous, an int is a `long long` and a float a
        `double`. None is a null pointer, and a struct comes from `struct`.
        """
        grid = (-(-n_items // BLOCK),)
        arguments = [_NULL if argument is None else argument for argument in arguments]
        with _LOCK:
            kernel = _kernel(working_cupy(), self, name)
            kernel(grid, (BLOCK,), (n_items, *arguments), shared_mem=shared_bytes)


def struct(*fields: Any) -> Array:
    """A kernel's argument with fields of 8 bytes each. The caller must keep its arrays alive."""
    words = [field.data.ptr if is_on_device(field) else 0 if field is None else field for field in fields]
    types = ",".join("f8" if isinstance(word, float) else "i8" for word in words)
    return np.array([tuple(words)], types)  # CuPy passes a NumPy array of one item by value


@cache
def _kernel(cupy: Any, program: Program, name: str) -> Any:
    return cupy.RawKernel(program.source, name, program.options)


@cache
def _source(file: str) -> str:
    """With its headers written in, since CuPy's cache would not notice a change in one."""
    text = files("weald.trees.gpu").joinpath("cuda", file).read_text("ascii")
    return _INCLUDE.sub(lambda found: _source(found[1]), text)
