"""Running independent tasks, with results in a fixed order."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Protocol, TypeVar

from weald.core.progress import Progress, silent

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")


class Executor(Protocol):
    """Where tasks run. No result may depend on the number of workers."""

    @property
    def workers(self) -> int: ...

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Yield `task(item)` for each item, in order."""
        ...


class Remote(Protocol):
    """Workers that share no memory with the caller. They take only coarse tasks, each on one thread.

    Everything is pickled. `shared`, or each member of it if it is a plain tuple, goes once to each worker. It
    is not sent again while call after call gives the very same object, so it must not change.
    """

    @property
    def workers(self) -> int: ...

    @property
    def relay(self) -> Progress:
        """For a long task to call. It passes progress back, and ends a task that is no longer wanted."""

    def map(
        self,
        task: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
        progress: Progress = silent,
    ) -> Iterator[Result]:
        """Yield `task(shared, item)` for each item, in order."""
        ...

    def reduce(
        self,
        task: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
        merge: Callable[[Result, Result], Result],
        progress: Progress = silent,
    ) -> Result:
        """Merge neighbouring results on the workers, round after round, and return the last."""
        ...


@dataclass(frozen=True)
class Threads:
    """A thread pool made for each call, which is safe in forked children and under many callers.

    Its own `map` never leaves this process. Only work that asks for the `remote` goes there.
    """

    workers: int
    remote: Remote | None = None

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        # Even one worker gets its own thread: the caller then only waits, and so hears Ctrl-C at once.
        pool = ThreadPoolExecutor(max(1, min(self.workers, len(items))), thread_name_prefix="weald")
        try:
            waiting = deque(pool.submit(task, item) for item in items)
            while waiting:
                # In slices, because importing Polars makes an endless wait deaf to Ctrl-C.
                if waiting[0].done() or wait([waiting[0]], timeout=0.1).done:
                    yield waiting.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


class Inline:
    """Runs tasks in the calling thread: for work that is tiny, or that is itself a task."""

    workers = 1

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        return map(task, items)


INLINE = Inline()

_lent: ContextVar[Threads | None] = ContextVar("lent", default=None)


def remote_of(executor: Executor) -> Remote | None:
    return executor.remote if isinstance(executor, Threads) else None


def map_coarse(
    executor: Executor, task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> Iterator[Result]:
    """For self-contained tasks that are worth a journey: on the remote workers, if there are any."""
    remote = remote_of(executor)
    return executor.map(partial(task, shared), items) if remote is None else remote.map(task, shared, items)


@contextmanager
def lending(threads: Threads) -> Iterator[None]:
    """An estimator's `fit` takes no executor. In this block and thread, it uses `threads`, not `n_jobs`."""
    token = _lent.set(threads)
    try:
        yield
    finally:
        _lent.reset(token)


def lent_threads() -> Threads | None:
    return _lent.get()


@cache
def usable_cores() -> int:
    """Within this process's affinity mask and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def spans(total: int, count: int) -> list[range]:
    """Cut `range(total)` into at most `count` nearly equal runs, none of them empty."""
    count = max(1, min(count, total))
    cuts = [total * part // count for part in range(count + 1)]
    return [range(start, end) for start, end in pairwise(cuts) if end > start]
