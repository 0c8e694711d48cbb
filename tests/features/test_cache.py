"""The cache and resuming change the time, and never the model."""

import os
import signal
import socket
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from helpers import QUICK, cli, noise, python, quick, shapes, write_folder
from PIL import Image

from visword import ImageClassifier, train
from visword.data import load
from visword.features.cache import cache, keys, store
from visword.features.cache import folder as cache_folder
from visword.features.cache.entries import Entry


@pytest.fixture
def model_bytes(photos, tmp_path):
    def fitted(**parameters):
        train(ImageClassifier("fast", **parameters), photos, output=tmp_path / "m")
        return (tmp_path / "m").read_bytes()

    return fitted


def entries():
    return sorted(cache_folder.folder().glob("*.arrays"))


def test_a_second_run_neither_decodes_nor_learns_nor_extracts(model_bytes, calls):
    first = model_bytes()
    assert 54 <= calls["decode"] < 60 and calls["learn_codebook"] and calls["half_features"]
    calls.clear()
    assert model_bytes() == first != model_bytes(classifier="svm")
    assert not calls
    assert model_bytes(cache=False) == model_bytes(memory="450MB", cache=False) == first


def test_the_key_covers_parameters_and_code(model_bytes, calls, monkeypatch):
    model_bytes()
    for change in lambda: model_bytes(random_state=1), lambda: model_bytes(n_words=32):
        calls.clear()
        change()
        assert calls["half_features"] and not calls["decode"]
    monkeypatch.setattr(keys, "code_version", lambda: b"another")
    model_bytes()
    assert calls["decode"]


def test_a_file_changed_under_the_same_name_size_and_time(photos, model_bytes):
    path = photos / "train/bars/a.bmp"
    Image.fromarray(noise(24, 24, 3)).save(path)
    first, status = model_bytes(), path.stat()
    Image.fromarray(noise(24, 24, 3, seed=1)).save(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.stat().st_size == status.st_size
    assert first != model_bytes() == model_bytes(cache=False)


@pytest.mark.parametrize("damage", ["flip", "cut", "empty", "swap"])
def test_damaged_entries_are_made_again(model_bytes, damage):
    first, contents = model_bytes(), [path.read_bytes() for path in entries()]
    for number, (path, data) in enumerate(zip(entries(), contents, strict=True)):
        flipped = data[:-70] + bytes([data[-70] ^ 1]) + data[-69:]
        path.write_bytes({"flip": flipped, "cut": data[:-64], "empty": b"", "swap": contents[number - 1]}[damage])
    assert model_bytes() == first
    assert [path.read_bytes() for path in entries()] == contents


def test_a_cache_that_cannot_be_used_only_costs_time(model_bytes, monkeypatch, tmp_path):
    first = model_bytes(cache=False)
    assert not cache_folder.folder().exists()
    with monkeypatch.context() as patch:
        patch.setattr(store, "replacing", lambda *arguments, **options: open("/dev/full/x", "wb"))  # noqa: SIM115
        assert model_bytes() == first and not entries()
    (tmp_path / "file").touch()
    monkeypatch.setenv("VISWORD_CACHE", str(tmp_path / "file"))
    assert model_bytes() == first


def test_the_folder_is_private_and_clear_deletes_only_our_files(model_bytes, cache_home):
    model_bytes()
    assert cache_folder.folder().stat().st_mode & 0o777 == 0o700
    others = [cache_home / "thesis.tex", cache_folder.folder() / "notes.arrays"]
    for path in others:
        path.write_text("mine")
    assert f"{len(entries()) - 1} entries" in cli("cache", "info").stdout
    cli("cache", "clear")
    assert sorted(path for path in cache_home.rglob("*") if path.is_file()) == sorted(others)


def test_eviction_takes_the_least_recently_used_and_spares_a_live_run(monkeypatch):
    monkeypatch.setenv("VISWORD_CACHE_SIZE", "25KB")
    entry, first = Entry({"a": np.zeros(10_000, np.uint8)}), cache.Cache(True)
    for age, name in enumerate("ba"):
        known = set(entries())
        first.put(name, entry)
        os.utime(*(set(entries()) - known), (1e9 - age, 1e9 - age))
    first.close()
    live = cache.Cache(True)
    assert live.get("a") and live.put("c", entry) and live.put("d", entry)
    cache.Cache(True).close()
    assert [bool(live.get(name)) for name in "abcd"] == [True, False, True, True]
    live.close()
    assert len(entries()) == 2


def test_two_writers(photos, tmp_path):
    command = [sys.executable, "-m", "visword", "train", photos, *QUICK, "-o"]
    runs = [subprocess.Popen([*command, tmp_path / name], stdout=subprocess.DEVNULL) for name in "ab"]
    assert [run.wait(200) for run in runs] == [0, 0]
    cli("train", photos, *QUICK, "-o", tmp_path / "c")
    assert len({(tmp_path / name).read_bytes() for name in "abc"}) == 1


KILLED_WHILE_WRITING = """
import itertools, os, signal, sys
from visword import ImageClassifier
from visword.data import load
from visword.features.cache import store

real, count = store.write_entry, itertools.count()
def write(file, key, entry):
    if "features" in entry.arrays and next(count) == 2:
        file.write(b"half"), file.flush(), os.kill(os.getpid(), signal.SIGKILL)
    real(file, key, entry)
store.write_entry = write
data = load(sys.argv[1])
ImageClassifier(features="color,hog", symmetry="none", n_jobs=1).fit(data.images, data.labels)
"""


def test_a_killed_run_redoes_only_unfinished_shards(tmp_path, calls):
    write_folder(tmp_path / "set", *shapes(800, size=16))  # five shards
    assert python("-c", KILLED_WHILE_WRITING, tmp_path / "set").returncode == -signal.SIGKILL
    data = load(tmp_path / "set")
    resumed = quick(n_jobs=1).fit(data.images, data.labels)
    assert calls == {"half_features": 3}
    assert sorted(cache_folder.folder().iterdir()) == entries()  # the dead run's lease and draft are gone
    fresh = quick(n_jobs=1, cache=False).fit(data.images, data.labels)
    np.testing.assert_array_equal(resumed.classifier_.coef_, fresh.classifier_.coef_)
    assert resumed.score(*shapes(50, seed=1, size=16)) > 0.98  # although the files are sorted by class


def test_scratch_files_leave_nothing_behind(model_bytes, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    assert model_bytes(cache=False) and not list((tmp_path / "scratch").iterdir())


def test_another_machines_lease_is_honoured_until_it_is_old(monkeypatch):
    monkeypatch.setenv("VISWORD_CACHE_SIZE", "1KB")
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(socket, "gethostname", lambda: "elsewhere")
        elsewhere.setattr(os, "getpid", lambda: 2**22 + 1)  # no process here has that number
        cache.Cache(True).put("a", Entry({"a": np.zeros(10_000, np.uint8)}))
    cache.Cache(True).close()
    (lease,) = cache_folder.folder().glob("lease-*")
    assert len(entries()) == 1
    os.utime(lease, (1e9, 1e9))
    cache.Cache(True).close()
    assert not list(cache_folder.folder().iterdir())
