"""The part of CuPy that weald uses, with the real kernels built by the host's C++ compiler.

It is as strict as CuPy or stricter. Arrays do not mix with NumPy's, new and freed memory hold rubbish,
arguments must match a kernel's parameters, and kernels and copies to the host wait until they are waited for.
It leaves out CuPy's own behaviour, real concurrency and the inline PTX.
"""

import ctypes
import re
import subprocess
import tempfile
import threading
import weakref
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np


class Stream:
    _entered = threading.local()

    def __init__(self):
        self.queue, self._lock = [], threading.Lock()

    def __enter__(self):
        self._entered.stream = self

    def __exit__(self, *_):
        del self._entered.stream

    def synchronize(self):
        with self._lock:
            while self.queue:
                self.queue.pop(0)()


class Device(nullcontext):
    id = 0


_NULL_STREAM = Stream()


def _current_stream():
    return getattr(Stream._entered, "stream", _NULL_STREAM)


def _on_values(function):
    """A NumPy function as an operation on the device, which comes after what is queued."""

    def operation(*arguments, **options):
        assert not any(isinstance(argument, np.ndarray) for argument in arguments), "a host array"
        _current_stream().synchronize()
        result = function(*(a._values if isinstance(a, ndarray) else a for a in arguments), **options)
        return None if result is None else ndarray(np.asarray(result))

    return operation


class ndarray:
    __module__ = "cupy"

    def __init__(self, values):
        assert values.dtype.kind in "biufc", "CuPy holds only numbers"
        assert values.dtype != np.longdouble or np.longdouble().itemsize == 8
        self._values, self.shape, self.dtype, self.flags = values, values.shape, values.dtype, values.flags
        self.ndim, self.size, self.data = values.ndim, values.size, SimpleNamespace(ptr=values.ctypes.data)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _on_values(getattr(ufunc, method))(*inputs, **options)

    def __len__(self):
        return len(self._values)

    def __bool__(self):
        return bool(self.get())

    @property
    def T(self):
        return ndarray(self._values.T)

    def take(self, places, axis):
        return _on_values(np.take)(self, asarray(places), axis)

    def get(self, out=None, blocking=True):
        out = _rubbish(self.shape, self.dtype) if out is None else out
        assert (out.shape, out.dtype) == (self.shape, self.dtype)
        _current_stream().queue.append(lambda: np.copyto(out, self._values))
        if blocking:
            _current_stream().synchronize()
        return out


for _name in ("__getitem__", "__setitem__", "__add__", "all", "any", "argmax", "astype", "transpose"):
    setattr(ndarray, _name, _on_values(getattr(np.ndarray, _name)))


def _rubbish(shape, dtype):
    values = np.empty(shape, dtype)
    values.reshape(-1).view(np.uint8)[:] = 0x7F
    return values


def empty(shape, dtype, order="C"):
    """As with CuPy's pool, the memory of a dropped array is good only for the work that is already queued."""
    memory, stream = _rubbish(shape, dtype).reshape(-1).view(np.uint8), _current_stream()
    owner = (ctypes.c_char * memory.size).from_buffer(memory)
    weakref.finalize(owner, stream.queue.append, lambda: memory.fill(0x7F))
    return ndarray(np.ndarray(shape, dtype, owner, order=order))


def asarray(values):
    if isinstance(values, ndarray):
        return values
    copy = empty(values.shape, values.dtype, "F" if values.flags.fnc else "C")
    copy._values[...] = values
    return copy


ascontiguousarray, isinf, zeros = map(_on_values, (np.ascontiguousarray, np.isinf, np.zeros))
cuda = SimpleNamespace(
    is_available=lambda: True,
    Device=Device,
    Stream=Stream,
    runtime=SimpleNamespace(getDeviceProperties=lambda gpu: {"name": b"The host, standing in"}),
    get_current_stream=_current_stream,
)
__version__ = "absent"
cupyx = SimpleNamespace(empty_pinned=_rubbish)


class RawKernel:
    first_block = 0  # tests may skip those before, to reach a thread that is billions along
    _lock = threading.Lock()

    def __init__(self, code, name, options):
        self._run = _library(code, options)[f"run_{name}"]
        self._run.restype = ctypes.c_char_p

    def __call__(self, grid, block, arguments, *, shared_mem=0):
        (blocks,), (threads,) = grid, block
        assert 0 < blocks < 1 << 31
        assert shared_mem <= 48 << 10
        packed = [_packed(argument) for argument in arguments]
        _current_stream().queue.append(partial(self._launch, blocks, threads, shared_mem, packed, arguments))

    def _launch(self, blocks, threads, shared_bytes, packed, _kept_alive):
        tables = (
            np.array([value.ctypes.data for value in packed]),
            np.array([value.nbytes for value in packed]),
            np.array([value.dtype.kind.replace("u", "p") for value in packed], "S1"),
        )
        sizes = self.first_block, blocks, threads, shared_bytes, len(packed)
        launch = np.array([*sizes, *(table.ctypes.data for table in tables)])
        with self._lock:
            complaint = self._run(ctypes.c_void_p(launch.ctypes.data))
        assert complaint is None, complaint


def _packed(argument):
    """The bytes that CuPy would pass."""
    assert argument is not None, "not every CuPy makes it a null pointer"
    if isinstance(argument, ndarray):
        assert argument.flags.c_contiguous
        return np.array([argument.data.ptr], np.uint64)
    if isinstance(argument, np.ndarray):
        assert argument.size == 1
        return argument.copy()
    return np.array([argument], {int: np.int64, float: np.float64}[type(argument)])


@cache
def _library(code, options):
    entries = "".join(
        f'extern "C" const char* run_{name}(const Launch* launch) {{ return run({name}, *launch); }}\n'
        for name in re.findall(r"__global__ void (\w+)", code)
    )
    flags = [{"--fmad=false": "-ffp-contract=off"}.get(option, option) for option in options]
    flags += ["-shared", "-fPIC", "-O1", "-Wall", "-Werror", "-include", Path(__file__).with_suffix(".h")]
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, "kernels.so")
        subprocess.run(
            ["c++", *flags, "-o", built, "-x", "c++", "-"], input=code + entries, text=True, check=True
        )
        return ctypes.CDLL(built)
