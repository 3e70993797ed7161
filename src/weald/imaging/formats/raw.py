"""Arrays that stay on disk, so that memory follows the tile and not the volume."""

import errno
import math
import mmap
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np

from weald.core.arrays import Array
from weald.core.errors import WealdError
from weald.core.memory import in_gigabytes
from weald.imaging.image import check_values, damaged

LARGEST_IN_MEMORY = 64 << 20  # bytes


class RawArray:
    """Plain values in a file, which it closes when it is let go.

    The file is mapped anew for each slice, since the pages of a lasting map would add up to the whole.
    """

    def __init__(
        self,
        file: IO[bytes],
        shape: Iterable[int],
        dtype: Any,
        offset: int = 0,
        order: Literal["C", "F"] = "C",
    ) -> None:
        self.file, self.offset, self.order = file, offset, order
        self.shape, self.dtype = tuple(map(int, shape)), np.dtype(dtype)
        self.end = offset + math.prod(self.shape) * self.dtype.itemsize
        self.close = weakref.finalize(self, file.close)

    def __getitem__(self, index: Any) -> Array:
        return np.array(self.mapped(mmap.ACCESS_READ)[index])

    def __setitem__(self, index: Any, values: Array) -> None:
        self.mapped()[index] = values

    def mapped(self, access: int = mmap.ACCESS_WRITE) -> Array:
        pages = mmap.mmap(self.file.fileno(), self.end, access=access)
        return np.ndarray(self.shape, self.dtype, pages, self.offset, order=self.order)

    def reserve(self) -> "RawArray":
        """Claim the disk space now. Running out of it behind a map would kill the process."""
        self.file.flush()
        self.file.truncate(self.end)
        try:
            getattr(os, "posix_fallocate", lambda *_: None)(self.file.fileno(), 0, self.end)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):  # some file systems cannot
                raise
        return self


def in_place(
    path: Path, shape: tuple[int, ...], dtype: Any, offset: int, order: Literal["C", "F"] = "C"
) -> RawArray:
    check_values(str(path), shape, dtype)
    array = RawArray(path.open("rb"), shape, dtype, offset, order)
    if path.stat().st_size < array.end:
        raise damaged(str(path), "it is cut short")
    return array


def scratch(name: str, shape: tuple[int, ...], dtype: Any, folder: Path | None = None) -> Array | RawArray:
    """Room for a format that cannot be read or written by boxes: memory, or a file that has no name."""
    check_values(name, shape, dtype)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= LARGEST_IN_MEMORY:
        return np.empty(shape, dtype)
    where = folder or Path(tempfile.gettempdir())
    if size > shutil.disk_usage(where).free:
        remedy = "Free some." if folder else "Free some, or set TMPDIR to a folder that has it."
        raise WealdError(f"{name} needs {in_gigabytes(size)} of room to work in {where}. {remedy}")
    return RawArray(tempfile.TemporaryFile(dir=where), shape, dtype).reserve()


def whole(array: Array | RawArray) -> Array:
    """A writable view, to be dropped as soon as a part of it is filled."""
    return array.mapped() if isinstance(array, RawArray) else array
