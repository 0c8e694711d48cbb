"""Memory and disk."""

import shutil
import tracemalloc

import numpy as np
import pytest
from helpers import quick, shapes, write_folder

from visword import DataError, train
from visword.pipeline.engine import machine
from visword.pipeline.engine.resources import Resources


def test_each_further_image_costs_under_a_kilobyte(tmp_path):
    paths, peaks = write_folder(tmp_path, *(made := shapes(1500, size=32))), []
    for step in 3, 3, 1:  # the first run compiles
        tracemalloc.start()
        model = quick(features="raw", cache=False, n_jobs=1).fit(paths[::step] * 3, np.tile(made[1][::step], 3))
        model.predict(paths[::step] * 3)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 9000 * 1000  # an image is 3,072 bytes, and its features 6,144


def test_too_little_memory_or_disk_is_found_before_the_work(photos, calls, monkeypatch):
    with pytest.raises(DataError, match="Raise --memory"):
        train(quick(memory="100MB"), photos)
    usage = shutil.disk_usage(photos)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=20_000))
    with pytest.raises(DataError, match="of disk space"):
        train(quick(), photos)
    assert calls["decode"] < 10 and not calls["half_features"]


@pytest.mark.parametrize("file", ["memory.max", "memory/memory.limit_in_bytes"])
def test_the_default_budget_follows_the_container(tmp_path, monkeypatch, file):
    (tmp_path / "memory").mkdir()
    (tmp_path / file).write_text("1000000000\n")
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    assert Resources().budget == 750_000_000
