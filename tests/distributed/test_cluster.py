import itertools
import math
import operator
import os
import pickle
import socket
import sys
import time

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster, SchedulerPlugin

import weald
from tests.distributed.conftest import LOOPBACK
from weald.core.matrix import FeatureMatrix
from weald.core.target import Target
from weald.core.tasks import Threads
from weald.distributed import cluster as clusters
from weald.distributed import connection, payloads
from weald.distributed.connection import connect
from weald.trees.forest import Forest
from weald.trees.settings import Bagging, TreeSettings
from weald.trees.training import ForestTrainer


@pytest.fixture
def remote(client):
    with connect(client, 1) as cluster:
        yield cluster


class Graph(SchedulerPlugin):
    """The inputs of each task that the scheduler is given."""

    def __init__(self):
        self.inputs = {}

    def transition(self, key, start, finish, *_, **__):
        if finish == "processing":
            self.inputs[key] = [one.key for one in self.scheduler.tasks[key].dependencies]

    def depth(self, key):
        return 1 + max(map(self.depth, self.inputs[key])) if key.startswith("weald-gathered") else 0


def test_a_forest_travels_as_its_arrays_and_not_compressed(monkeypatch):
    X = np.random.default_rng(0).random((50, 3))
    trainer = ForestTrainer.prepare(FeatureMatrix.numeric(X), Target(X[:, 0]), Bagging(), 0)
    forest = trainer.grow_forest(TreeSettings(2), range(2))
    monkeypatch.setattr(Forest, "__reduce__", lambda _: pytest.fail("the forest was packed"))
    assert np.array_equal(pickle.loads(pickle.dumps(payloads.Payload(forest))).content.nodes, forest.nodes)


@pytest.mark.parametrize("n_parts", [1, 2, 5, 8, 13])
def test_forests_merge_in_log2_rounds_and_the_client_receives_one(cluster, remote, monkeypatch, n_parts):
    X = np.random.default_rng(0).random((200, 3))
    trainer = ForestTrainer.prepare(FeatureMatrix.numeric(X), Target(X[:, 0]), Bagging(), 0)
    monkeypatch.setattr(ForestTrainer, "remote_batches", lambda *_: [range(k, k + 1) for k in range(n_parts)])
    graph, received, check = Graph(), [], Forest.__post_init__
    monkeypatch.setattr(
        Forest, "__post_init__", lambda self, sound: received.append(self) or check(self, sound)
    )
    graph.scheduler = cluster.scheduler
    cluster.scheduler.add_plugin(graph, name="graph")
    forest = trainer.grow_forest(TreeSettings(2), range(n_parts), Threads(1, remote))
    cluster.scheduler.remove_plugin("graph")
    assert max(map(graph.depth, graph.inputs)) == math.ceil(math.log2(n_parts))
    assert received == [forest]
    assert forest.n_trees == n_parts


def test_what_is_shared_is_opened_once_on_each_worker(remote, tmp_path):
    def opened(log):
        with log.open("a") as lines:
            print(os.getpid(), file=lines)
        return Shared()

    log = tmp_path / "log"

    class Shared:
        def __reduce__(self):
            return opened, (log,)

    shared = Shared()
    workers = {*remote.map(lambda *_: time.sleep(0.02) or os.getpid(), shared, range(8))}
    assert remote.reduce(lambda _, item: [item], (shared, 1), range(7), operator.add) == list(range(7))
    assert sorted(map(int, log.read_text().split())) == sorted(workers)
    assert len(workers) == 2


def test_arrays_arrive_as_the_kernels_were_compiled_for(remote):
    def arrays(*_):
        return np.ones(70_001, np.uint8), np.asfortranarray(np.arange(30_000.0).reshape(3, -1))

    [received] = remote.map(arrays, None, [0])
    for ours, theirs in zip(arrays(), received, strict=True):
        assert np.array_equal(ours, theirs)
        assert (theirs.flags.aligned, theirs.flags.writeable, theirs.strides) == (True, True, ours.strides)


def test_items_are_taken_only_a_little_ahead(remote):
    items = itertools.count()
    assert list(itertools.islice(remote.map(operator.add, 10, items), 3)) == [10, 11, 12]
    assert next(items) <= 3 + 2 * remote.workers


def test_progress_comes_from_inside_a_task_and_ctrl_c_ends_it(remote, tmp_path):
    def endless(relay, path):
        try:
            for _ in range(3_000):
                relay(0.5)
                time.sleep(0.01)
        except payloads.Abandoned:
            path.touch()

    def interrupt(done):
        if done == 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(remote.map(endless, remote.relay, [tmp_path / "ended"], interrupt))
    deadline = time.monotonic() + 20
    while not (tmp_path / "ended").exists():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_task_takes_one_thread_whatever_n_jobs_says(remote):
    assert list(remote.map(lambda forest, _: forest._threads(), weald.ForestClassifier(n_jobs=8), [0])) == [
        Threads(1)
    ]


def test_an_unreachable_scheduler_is_an_error(monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.3)
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{spare.getsockname()[1]}"
    with pytest.raises(weald.WealdError, match=f"Cannot reach a Dask scheduler at '{address}'"):
        weald.dask.fit(address, weald.ForestClassifier(), [[0], [1]], [0, 1])


@pytest.mark.parametrize(("value", "message"), [("locl", "dask is local, or an address"), (True, "not bool")])
def test_other_values_are_refused(value, message):
    with pytest.raises(weald.WealdError, match=message), connect(value, 1):
        pass


@pytest.mark.parametrize(("version", "message"), [(None, "has no weald"), ("0.0.1", "has weald 0.0.1")])
def test_a_worker_without_this_weald_is_named(client, version, message):
    def replace_weald():
        sys.real_weald = sys.modules.get("weald") or __import__("weald")
        sys.modules["weald"] = version and type("weald", (), {"__version__": version})

    odd = next(iter(client.nthreads()))
    client.run(replace_weald, workers=[odd])
    try:
        with pytest.raises(weald.WealdError, match=f"worker {odd} {message}"), connect(client, 1):
            pass
    finally:
        client.run(lambda: sys.modules.update(weald=sys.real_weald), workers=[odd])


def test_a_cluster_with_no_workers_or_no_scheduler_is_an_error(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_WORKER_SECONDS", 0.2)
    monkeypatch.setattr(clusters, "PATIENCE", 1.0)
    monkeypatch.setattr(clusters, "_LOOK_AROUND", 0.1)
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),  # closing looks for the scheduler
        LocalCluster(n_workers=0, **LOOPBACK) as empty,
        Client(empty.scheduler_address, set_as_default=False, timeout=2) as client,
    ):
        with pytest.raises(weald.WealdError, match="no workers"), connect(client, 1):
            pass
        remote = clusters.Cluster(client)
        with pytest.raises(weald.WealdError, match="no workers"):
            list(remote.map(operator.add, 1, [1]))
        with pytest.raises(weald.WealdError, match="scheduler went away"):
            list(remote.map(operator.add, 1, [1], lambda _: empty.sync(empty.scheduler.close)))
