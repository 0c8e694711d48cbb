"""A real scheduler and two worker processes, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time

import dask
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from helpers import QUICK, cli, quick, shapes, write_folder

from visword import DataError
from visword.data.support.progress import tracker
from visword.pipeline.engine.cluster import on_cluster


@pytest.fixture
def cluster(tmp_path):
    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", tmp_path / "scheduler.json"]
        return subprocess.Popen(command, cwd="/", stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    try:
        processes += [start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path) for _ in range(2)]
        with Client(scheduler_file=str(tmp_path / "scheduler.json"), set_as_default=False, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_the_same_model_and_features_as_a_local_run(cluster, photos, tmp_path, monkeypatch):
    client, _ = cluster
    monkeypatch.chdir(photos.parent)  # the workers are elsewhere, and the path is relative
    remote = ["--scheduler", client.scheduler.address]
    for name, flags in ("local", []), ("remote", remote):
        cli("train", "photos", "--preset", "fast", "--no-cache", "-o", name, *flags)
        cli("extract", "photos", "--model", name, "--no-cache", "-o", f"{name}.npz", *flags)
    assert (tmp_path / "local").read_bytes() == (tmp_path / "remote").read_bytes()
    np.testing.assert_array_equal(np.load("local.npz")["features"], np.load("remote.npz")["features"])
    assert any(client.run(lambda: "visword.pipeline.engine.encoding" in sys.modules).values())
    assert cli("predict", "local", "photos/test").stdout == cli("predict", "local", "photos/test", *remote).stdout

    flags = [*QUICK, "--json", "-o", "cached"]  # what a cluster made serves a local run
    cli("train", "photos", *flags, *remote)
    assert json.loads(cli("train", "photos", *flags).stdout)["shards"]["made"] == 0


def test_a_worker_is_killed_mid_run(cluster, tmp_path):
    client, workers = cluster
    images, labels = shapes(60)
    paths = write_folder(tmp_path / "set", images, labels)
    local = quick(image_size=256, cache=False).fit(paths, labels)  # 23 shards

    def kill_part_way(items, description, total):
        for number, item in enumerate(items):
            if description == "Extracting features" and number == 1:
                workers[0].kill()
            yield item

    token = tracker.set(kill_part_way)
    try:
        with joblib.parallel_config(backend="dask", client=client):
            remote = quick(image_size=256, cache=False).fit(paths, labels)
            features = remote.transform(paths)
    finally:
        tracker.reset(token)
    assert workers[0].poll() is not None
    np.testing.assert_array_equal(remote.classifier_.coef_, local.classifier_.coef_)
    np.testing.assert_array_equal(features, local.transform(paths))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a path that differs between processes")
def test_a_worker_that_cannot_see_the_files(cluster, photos, monkeypatch):
    monkeypatch.chdir(photos)
    flags = ["--skip-unreadable", "--scheduler", cluster[0].scheduler.address]
    assert "A worker cannot see" in cli("train", "/proc/self/cwd/train", "-o", "m", *flags, status=1).stderr


def test_a_worker_with_other_code_is_refused(cluster, photos, tmp_path):
    client, _ = cluster
    client.run(exec, "import visword.features.cache.keys as keys; keys.code_version = lambda: b'old'", {})
    flags = ["-o", tmp_path / "m", "--scheduler", client.scheduler.address]
    assert "other versions" in cli("train", photos, *flags, status=1).stderr


def test_a_scheduler_that_is_not_there(photos, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert (
            f"No Dask scheduler answers at {address}"
            in cli("train", photos, "-o", tmp_path / "m", "--scheduler", address, status=1).stderr
        )


def test_a_scheduler_with_no_workers(cluster, photos, tmp_path):
    client, workers = cluster
    for worker in workers:
        worker.kill()
    while client.nthreads():
        time.sleep(0.05)
    assert (
        "has no workers"
        in cli("train", photos, "-o", tmp_path / "m", "--scheduler", client.scheduler.address, status=1).stderr
    )


@pytest.fixture
def lone_worker(tmp_path):
    """One worker with one thread, which a nanny starts again when it dies."""
    options = {"dashboard_address": None, "host": "127.0.0.1", "local_directory": tmp_path, "silence_logs": 60}
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


def test_one_thread_does_the_work_through_a_restart_until_a_chunk_kills_it(lone_worker):
    def process_and_sum(shared, task):
        return os.getpid(), shared + task

    results = on_cluster(lone_worker, process_and_sum, 100, range(20))
    found = [next(results)]
    lone_worker.restart()
    found += results
    assert [total for _, total in found] == list(range(100, 120))
    assert len({os.getpid(), *(process for process, _ in found)}) == 3
    with pytest.raises(DataError, match="died"):
        list(on_cluster(lone_worker, lambda shared, task: os._exit(1), None, range(2)))


def test_workers_that_die_for_good_end_the_run(cluster, monkeypatch):
    monkeypatch.setattr("visword.pipeline.engine.cluster.RESTART_PATIENCE", 1)
    with pytest.raises(DataError, match="has no workers"):
        list(on_cluster(cluster[0], lambda shared, task: os._exit(1), None, range(2)))
