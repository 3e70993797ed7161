"""A Dask client as the `Remote` that lower layers know."""

import time
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any

from distributed import Client, Future, KilledWorker, LocalCluster, wait
from distributed.comm import CommClosedError

from weald.core.errors import WealdError
from weald.core.progress import Progress, silent
from weald.core.spelling import Opt
from weald.core.tasks import Item, Result, Shared
from weald.distributed.payloads import TOPIC, Call, relay

PATIENCE = 60.0  # seconds with no worker that can work
_TICK, _LOOK_AROUND = 0.1, 2.0  # seconds
_IN_FLIGHT = 2  # for each thread: one running, and one ready to follow it


class Cluster:
    """Each task's result is a `Payload`. Every task can be run again, so a lost worker costs only time."""

    relay = staticmethod(relay)

    def __init__(self, client: Client) -> None:
        self.client = client
        self._sent: dict[int, tuple[object, Future]] = {}
        self._reported: dict[str, float] = {}
        self._looked = self._worked = time.monotonic()
        client.subscribe_topic(TOPIC, self._hear)

    def close(self) -> None:
        self._sent = {}
        with suppress(Exception):  # the scheduler may be gone
            self.client.unsubscribe_topic(TOPIC)

    @property
    def workers(self) -> int:
        """The number of tasks that can run at once."""
        return max(sum(worker["nthreads"] for worker in self._members().values()), 1)

    @property
    def memory(self) -> float:
        """The bytes that the smallest worker may use."""
        limits = (worker["memory_limit"] for worker in self._members().values())
        return float(min(filter(None, limits), default="inf"))

    def map(
        self,
        task: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Iterable[Item],
        progress: Progress = silent,
    ) -> Iterator[Result]:
        """Only a few items are taken ahead of the results. `progress` needs items that have a length."""
        total, done = len(items) if isinstance(items, Sized) else 0, 0
        if isinstance(items, Sized) and not total:
            return
        futures = self.submit_each(task, shared, items)
        flying = deque(islice(futures, _IN_FLIGHT * self.workers))

        def tick() -> None:
            if total:
                progress((done + sum(map(self._share_done, flying))) / total)

        try:
            while flying:
                result = self._result(flying[0], tick)
                self._reported.pop(str(flying.popleft().key), None)
                done += 1
                flying.extend(islice(futures, 1))
                tick()
                yield result
        finally:
            self._cancel(flying)

    def reduce(
        self,
        task: Callable[[Shared, Item], Result],
        shared: Shared,
        items: Sequence[Item],
        merge: Callable[[Result, Result], Result],
        progress: Progress = silent,
    ) -> Result:
        """The worker that makes the last merge needs room for three times the result."""
        return self.merged(self.submit_each(task, shared, items), merge, progress)

    def submit_each(
        self, task: Callable[[Shared, Item], Any], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Future]:
        """`shared` is sent now, and each task when its future is asked for."""
        is_tuple = type(shared) is tuple
        sent = self.share(*shared) if isinstance(shared, tuple) and is_tuple else self.share(shared)
        call = partial(_with_tuple, task) if is_tuple else task
        return (self.submit(call, sent, item) for item in items)

    def share(self, *values: object) -> list[Future]:
        """Put `values` on every worker. As tasks and not by scattering, so that they outlive any worker.

        The scheduler keeps a copy of whatever is shared.
        """
        self._sent = {id(value): self._sent[id(value)] for value in values if id(value) in self._sent}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            for value in values:
                if id(value) not in self._sent:
                    self._sent[id(value)] = value, self.submit(_shared, [], value)
        # Dask prefers the workers that already hold a task's inputs, so let them all fetch these.
        sent, submit = [self._sent[id(value)][1] for value in values], self.client.submit
        self.wait(
            [
                submit(Call(_fetched), *sent, key=_key(_fetched), workers=[at], allow_other_workers=True)
                for at in self._members()
            ]
        )
        return sent

    def submit(
        self, function: Callable[..., Any], inputs: Sequence[Any], *arguments: Any, priority: int = 0
    ) -> Future:
        """`function` of the results of `inputs`, and then of the `arguments`."""
        with self._as_weald_errors():
            return self.client.submit(
                Call(function, *arguments), *inputs, key=_key(function), priority=priority
            )

    def merged(
        self, parts: Iterable[Future], merge: Callable[[Result, Result], Result], progress: Progress = silent
    ) -> Result:
        """Merge N parts on the workers in ceil(log2 N) rounds. From a generator, each is then freed."""
        level = list(parts)
        keys = [str(part.key) for part in level]
        try:
            while len(level) > 1:
                pairs = [level[at : at + 2] for at in range(0, len(level), 2)]
                level = [self.submit(merge, pair, priority=1) if pair[1:] else pair[0] for pair in pairs]
                del pairs
            result: Result = self._result(
                level[0], lambda: progress(sum(self._reported.get(key, 0.0) for key in keys) / len(keys))
            )
        finally:
            self._cancel(level)
            self._reported.clear()
        progress(1.0)
        return result

    def wait(self, futures: Sequence[Future], progress: Progress = silent) -> None:
        """Until all are done. Their results stay on the workers."""
        try:
            for future in futures:
                self._wait(future, lambda: progress(sum(map(Future.done, futures)) / len(futures)))
        except BaseException:
            self._cancel(futures)
            raise

    def _result(self, future: Future, tick: Callable[[], None]) -> Any:
        self._wait(future, tick)
        with self._as_weald_errors():
            # Elsewhere, a firewall may let the client reach only the scheduler.
            direct = isinstance(self.client.cluster, LocalCluster) or None
            return self.client.gather(future, direct=direct).content

    def _wait(self, future: Future, tick: Callable[[], None]) -> None:
        """In slices, so as to hear Ctrl-C."""
        with self._as_weald_errors():
            while not future.done() or future.status == "lost":
                with suppress(TimeoutError), self.client.as_current():
                    wait(future, _TICK)
                tick()
                self._check_workers()
            if future.status != "finished":
                future.result()  # raises what the task did

    def _check_workers(self) -> None:
        """Dask itself would wait for ever."""
        if (now := time.monotonic()) < self._looked + _LOOK_AROUND:
            return
        members = self._members()
        if now > self._looked + PATIENCE / 2 or any(one["status"] == "running" for one in members.values()):
            self._worked = now
        self._looked = now
        if now > self._worked + PATIENCE:
            problem = "Every Dask worker is out of memory" if members else "The Dask cluster has no workers"
            remedy = _LESS_MEMORY if members else "Start some, and try again."
            raise WealdError(f"{problem}, and that has not changed in {PATIENCE:.0f} seconds. {remedy}")

    def _members(self) -> dict[str, Any]:
        with self._as_weald_errors():
            return dict(self.client.scheduler_info(n_workers=-1).get("workers", {}))

    def _hear(self, event: tuple[float, tuple[str, float]]) -> None:
        key, done = event[1]
        self._reported[key] = max(done, self._reported.get(key, 0.0))

    def _share_done(self, future: Future) -> float:
        return 1.0 if future.done() else self._reported.get(str(future.key), 0.0)

    def _cancel(self, futures: Iterable[Future]) -> None:
        """A traceback would keep the futures alive, and their tasks running."""
        for future in futures:
            future.release()

    @contextmanager
    def _as_weald_errors(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise WealdError(
                f"Dask workers died {error.allowed_failures + 1} times on the same task, "
                f"most likely for lack of memory. {_LESS_MEMORY}"
            ) from error
        except ModuleNotFoundError as error:
            raise WealdError(
                f"A Dask worker cannot import {error.name}. Install the same packages there as here."
            ) from error
        except Exception as error:
            if isinstance(error, CancelledError | CommClosedError) or self.client.status != "running":
                raise WealdError(
                    "The Dask scheduler went away, or cancelled the work. Check that it is running."
                ) from error
            raise


_LESS_MEMORY = (
    f"Give the workers more, or use fewer {Opt('trees')}, a larger {Opt('leaf_size')} or more "
    f"{Opt('shards')}."
)


def _key(function: Callable[..., Any]) -> str:
    """Dask learns how long tasks take by the start of their keys."""
    while isinstance(function, partial):
        function = function.args[0] if function.func is _with_tuple else function.func
    name = getattr(function, "__name__", "task")
    return f"weald-{name.strip('_').replace('_', '-')}-{uuid.uuid4().hex}"


def _shared(value: object) -> object:
    return value


def _fetched(*values: object) -> None:
    pass


def _with_tuple(task: Callable[[Any, Any], Any], *shared_and_item: Any) -> Any:
    return task(shared_and_item[:-1], shared_and_item[-1])
