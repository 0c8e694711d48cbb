"""Class folders and split folders."""

import shutil

import pytest
from helpers import noise, write_folder

from visword import DataError
from visword.data import load


def make(folder, labels):
    return write_folder(folder, noise(len(labels), 8, 8, 3), labels)


def test_clutter_is_neither_image_nor_class(tmp_path):
    paths = make(tmp_path, ["cat", "dog"])
    for name in ".DS_Store", "README.md", "cat/Thumbs.db", "cat/._a.jpg", "cat/notes.txt", "docs/a.txt":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    for folder in "__MACOSX", ".ipynb_checkpoints", "dog/.ipynb_checkpoints":
        make(tmp_path, [folder])
    data = load(tmp_path)
    assert (data.images, data.labels.tolist()) == (list(map(str, paths)), ["cat", "dog"])


def test_nesting_links_loops_and_odd_endings(tmp_path):
    root = tmp_path / "set"
    first = make(root, ["cat", "cat/2020/may", "dog"])[0]
    shutil.copy(first, root / "dog/no-ending")
    make(tmp_path, ["elsewhere", "birds"])
    links = {"cat/more": tmp_path / "elsewhere", "bird": tmp_path / "birds", "cat/up": root, "cat/top": tmp_path}
    for name, target in (
        links | {"cat/2020/back": root / "cat", "cat/dogs": root / "dog", "me": root, "dog/x": "x"}
    ).items():
        (root / name).symlink_to(target)
    assert load(root).labels.tolist() == ["bird", "cat", "cat", "cat", "dog", "dog"]


def test_splits(tmp_path):
    for folder, labels in {"Train": "ab", "valid": "b", "TEST": "bc"}.items():
        make(tmp_path / "unzipped" / folder, labels)
    assert ["".join(load(tmp_path, split).labels) for split in ("train", "val", "test")] == ["ab", "b", "bc"]
    with pytest.raises(DataError, match="Say which"):
        load(tmp_path)


@pytest.mark.parametrize("classes", [["bus", "train"], ["invalid", "valid"], ["control", "test"]])
def test_classes_with_the_names_of_splits(tmp_path, classes):
    make(tmp_path, classes)
    assert load(tmp_path).labels.tolist() == classes


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        (["train/steam", "bus/red"], "could be a split"),
        (["train", "test"], "no class folders"),
        (["."], "no class folders"),
    ],
)
def test_ambiguous_folders_are_refused(tmp_path, folders, cause):
    make(tmp_path, folders)
    with pytest.raises(DataError, match=cause):
        load(tmp_path)


def test_a_path_beats_a_name(tmp_path, monkeypatch):
    make(tmp_path / "sample", "xy")
    monkeypatch.chdir(tmp_path)
    assert len(load("sample")) == 2
