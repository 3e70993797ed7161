"""One real cluster of worker processes on loopback, which the tests share."""

import logging
import os
import time
from contextlib import contextmanager

import dask
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

# The memory manager drops idle copies at times of its own, which would upset the counting of transfers.
SETTINGS = {
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
}
LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    "threads_per_worker": 1,
    "silence_logs": logging.CRITICAL,
}


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """Until it closes, Dask silences pytest's log handlers with its own. `caplog.at_level` undoes that."""
    environment = dict(os.environ)
    with (
        dask.config.set(SETTINGS),
        LocalCluster(n_workers=1, local_directory=tmp_path_factory.mktemp("dask"), **LOOPBACK) as cluster,
    ):
        yield cluster
    os.environ.clear()  # Dask leaves its workers' variables here
    os.environ.update(environment)


@pytest.fixture(scope="package")
def with_workers(cluster):
    with Client(cluster, set_as_default=False) as client:

        def scaled(count):
            cluster.scale(count)
            deadline = time.monotonic() + 120
            while len(client.nthreads()) != count:
                assert time.monotonic() < deadline, "the workers did not start"
                time.sleep(0.05)
            return client

        yield scaled


@pytest.fixture
def client(with_workers):
    return with_workers(2)


@pytest.fixture
def killing(tmp_path):
    """In this block, the first worker to finish a task whose key starts so dies on the spot."""

    class Kill(WorkerPlugin):
        def __init__(self, prefix, marker):
            self.prefix, self.marker = prefix, marker

        def transition(self, key, start, finish, **_):
            if str(key).startswith(self.prefix) and (start, finish) == ("executing", "memory"):
                try:
                    self.marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), 9)

    @contextmanager
    def killing(client, prefix):
        marker = tmp_path / f"killed-{prefix}"
        client.register_plugin(Kill(prefix, marker), name="kill")
        yield
        assert marker.exists(), "no worker was killed"
        client.unregister_worker_plugin("kill")

    return killing
