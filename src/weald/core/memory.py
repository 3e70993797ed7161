"""How much more memory this process can take."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def available_bytes() -> float:
    """The tightest of the machine's, the container's and the process's limits; infinity if none is known."""
    limits = [float("inf")]
    for probe in (_physical, _free_on_linux, _container_room, _address_room):
        with suppress(OSError, ValueError, AttributeError, KeyError):  # each works on some systems only
            limits.append(probe())
    return min(limits)


def in_gigabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB"


def _physical() -> float:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _free_on_linux() -> float:
    return _figures("/proc/meminfo")["MemAvailable:"] * 1024


def _container_room() -> float:
    limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
    return limit - _figures("/sys/fs/cgroup/memory.stat")["anon"]


def _address_room() -> float:
    if sys.platform == "win32":
        return float("inf")
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY:
        return float("inf")
    return limit - int(Path("/proc/self/statm").read_text().split()[0]) * os.sysconf("SC_PAGE_SIZE")


def _figures(path: str) -> dict[str, int]:
    return {name: int(figure) for name, figure, *_ in map(str.split, Path(path).read_text().splitlines())}
