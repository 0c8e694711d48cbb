"""Class folders and split folders."""

import shutil

import numpy as np
import pytest
from helpers import noise, write_folder

from visword import DataError
from visword.data import load
from visword.data.sources.loading import load_splits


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


def classes_by_split(folder, **options):
    return {split: sorted(set(part.labels.tolist())) for split, part in load_splits(folder, **options).items()}


PETS = ["cat", "dog"]


def under(*tops):
    return [f"{top}/{name}" for top in tops for name in PETS]


@pytest.mark.parametrize(
    ("folders", "splits"),
    [
        (under("training_set", "test_set"), "train test"),
        ([*under("seg_train/seg_train", "seg_test/seg_test"), "seg_pred/seg_pred"], "train test"),
        (under("TrainData", "ValData", "Testing Images"), "train val test"),
        (under("train", "test_2"), "train test"),
        (under("train/train", "test/test"), "train test"),
        ([*under("train"), "test/images"], "train"),
        ([*under("train"), "test/test"], "train"),
        (under("pets"), "all"),
        (under("pets/pets"), "all"),
        (["cat/train", "cat/test", "dog/train", "dog/test"], "train test"),
        (["cat/2020", "cat/2021", "dog/2020", "dog/2021"], "all"),
        (["cat/images", "cat/masks", "dog/images", "dog/masks"], "all"),
    ],
)
def test_plain_layouts_give_the_classes(tmp_path, folders, splits):
    make(tmp_path, folders)
    assert classes_by_split(tmp_path) == dict.fromkeys(splits.split(), PETS)
    assert not any("masks/" in path for part in load_splits(tmp_path).values() for path in part.images)


@pytest.mark.parametrize("classes", [["mask", "no_mask"], ["train_station", "test_tube", "bus"], ["images", "text"]])
def test_classes_with_suspicious_names(tmp_path, classes):
    make(tmp_path, classes)
    assert classes_by_split(tmp_path) == {"all": sorted(classes)}


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        (["images", "masks"], "beside masks"),
        (["train/JPEGImages", "train/Annotations", "val/JPEGImages"], "beside Annotations"),
        (under("monday", "tuesday"), "--class-depth 2"),
        (under("batch1", "batch2"), "--class-depth 2"),
        (["p10/0", "p10/1", "p11/0", "p11/1"], "--class-depth 2"),
        (PETS + under("more"), "more of those classes"),
        (["training_set", "test_set"], "no class folders"),
        ([*under("train"), "test/Cats", "test/Dogs"], "Name them alike"),
        (["cat", "nan"], "missing value"),
        (["cat", "dog/" + "a/" * 120], "more than 100 deep"),
    ],
)
def test_layouts_with_doubtful_classes_are_refused(tmp_path, folders, cause):
    make(tmp_path, folders)
    with pytest.raises(DataError, match=cause):
        load_splits(tmp_path)


def test_the_class_depth_settles_it(tmp_path):
    make(tmp_path, under("monday", "tuesday"))
    assert classes_by_split(tmp_path, class_depth=1) == {"all": ["monday", "tuesday"]}
    assert classes_by_split(tmp_path, class_depth=2) == {"all": PETS}


def test_a_nested_copy_is_left_out(tmp_path):
    make(tmp_path / "pets", PETS)
    make(tmp_path / "pets/pets", PETS)
    assert load(tmp_path / "pets").labels.tolist() == PETS


@pytest.mark.parametrize(
    ("tables", "splits"),
    [({"": "part0 part1"}, "all"), ({"": "train test"}, "train test"), ({"train": ".", "test": "."}, "train test")],
)
def test_a_folders_own_table_gives_the_labels(tmp_path, tables, splits):
    for top, parts in tables.items():
        paths = make(tmp_path / top, np.repeat(parts.split(), 2))
        lines = [f"{path.relative_to(tmp_path / top)},{PETS[number % 2]}" for number, path in enumerate(paths)]
        (tmp_path / top / "metadata.csv").write_text("\n".join(["file_name,label", *lines]))
    assert classes_by_split(tmp_path) == dict.fromkeys(splits.split(), PETS)


def test_only_a_table_that_cuts_across_the_folders_is_a_rival(tmp_path):
    make(tmp_path, ["a", "a", "b", "b"])
    (tmp_path / "metadata.csv").write_text("file_name,caption\na/0000.png,a cat\n")
    (tmp_path / "agrees.csv").write_text("file,label\n0000.png,0\n0001.png,0\n0002.png,1\n")
    across = "0000.png,cat,1,false\n0001.png,dog,1,false\n"
    (tmp_path / "predicted.csv").write_text("path,label,confidence,unfamiliar\n" + across)
    assert classes_by_split(tmp_path) == {"all": ["a", "b"]}
    (tmp_path / "labels.csv").write_text("path,label,x,y\n" + across)
    with pytest.raises(DataError, match=r"labels\.csv labels the images in another way"):
        load(tmp_path)
