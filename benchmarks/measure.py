"""Timing, memory, and printing the results as Markdown."""

import multiprocessing
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any


def seconds(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_turn(works: Sequence[Callable[[], Any]], rounds: int) -> list[float]:
    """Each one's best time. A shared machine's slow spells only add time, and taking turns spreads them."""
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return [min(own) for own in zip(*times, strict=True)]


def with_peak_memory(work: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and the most bytes that the process held beyond those it began with (NaN off Linux)."""
    try:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    except OSError:
        return work(), float("nan")
    before, result = _status("VmRSS"), work()
    return result, _status("VmHWM") - before


def own_process(**options: Any) -> ProcessPoolExecutor:
    """A fresh process, so that no library's memory or threads count against another."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), **options)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def _status(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))
