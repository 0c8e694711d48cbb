"""Folders, tables and standard sets."""

import gzip
import hashlib
import io
import shutil
import tarfile
import threading
import unicodedata
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from helpers import noise, write_folder

from visword import DataError
from visword.data import check, load, standard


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


CLEAN = "file,label\nimages/a.png,007\nimages/b.png,NA\nimages/é.png,7\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace("/", "\\"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("\n", "\n,\n\n"),
        "Birds; seen in May, by us\n\n" + CLEAN.replace("file,label", "File Name,LABEL"),
        CLEAN.replace("file,label\n", ""),
        CLEAN + CLEAN,
        unicodedata.normalize("NFD", CLEAN),
        ',class,image\n0,7,./images/é.png\n1,"NA",images/b.png\n2,007,images/a.png',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "images").mkdir()
    (tmp_path / "images/é.png").touch()
    (tmp_path / "labels.csv").write_bytes(text.encode())
    data = load(tmp_path / "labels.csv")
    assert data.images == [str(tmp_path / f"images/{name}.png") for name in "abé"]
    assert data.labels.tolist() == ["007", "NA", "7"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,label\na.png,\n", "line 2: the label is empty"),
        ("file,label\na.png,x\na.png,y\n", "lines 2 and 3 disagree"),
        ("file,label\na.png,red, big\n", "more cells"),
        ('file,label\na.png,"x\nb.png,y\n', "Close its quote"),
        ("file,class,category\na.png,x,y\n", "--label-column"),
        ("file,label,slide,patient\na.png,x,1,2\n", "--group-column"),
        ("file,label\na.png,cat\nb.png,Cat\n", "letter case"),
        ("what,kind\na.png,x\n", "no header"),
        ("file,label\n", "no rows"),
        ("file,label\ncaf\udce9.png,x\n", "UTF-8"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, text, cause):
    (tmp_path / "labels.csv").write_bytes(text.encode(errors="surrogateescape"))
    with pytest.raises(DataError, match=cause):
        load(tmp_path / "labels.csv")


def test_columns_groups_and_splits(tmp_path):
    table = tmp_path / "labels.csv"
    table.write_text("scan,finding,Patient ID,site,split\nx/p1_a.png,u,1,k,train\nx/p2_a.png,v,2,k,Test\n")
    columns = {"file_column": "scan", "label_column": "finding"}
    assert load(table, "test", **columns).groups == ["2"]
    assert load(table, "test", group_column="site", **columns).groups == ["k"]
    assert load(table, "train", group_regex="^([^_]+)_", **columns).groups == ["p1"]
    assert load(table, "train", group_regex="^(.*)/", **columns).groups == ["x"]
    with pytest.raises(DataError, match="does not match"):
        load(table, "train", group_regex="slide", **columns)


def test_sample_tiles_come_from_different_regions():
    train, test = load("sample", "train"), load("sample", "test")
    assert (train.images.shape, test.images.shape) == ((1200, 32, 32, 3), (400, 32, 32, 3))
    grass = [
        part.images[part.labels == "grass"].reshape(-1, 4, 8, 4, 8, 3).swapaxes(2, 3).reshape(-1, 192)
        for part in (train, test)
    ]
    assert not set(map(bytes, grass[0])) & set(map(bytes, grass[1]))


IMAGES, LABELS = noise(4, 32, 32, 3), np.uint8([3, 0, 9, 3])


def cifar_files():
    records = np.hstack([LABELS[:, None], IMAGES.transpose(0, 3, 1, 2).reshape(4, -1)])
    return {
        "data_batch_1.bin": records[:2].tobytes(),
        "data_batch_2.bin": records[2:].tobytes(),
        "test_batch.bin": records[:1].tobytes(),
    }


def idx_files():
    arrays = {"images-idx3": IMAGES[..., 0], "labels-idx1": LABELS}
    return {
        f"{split}-{name}-ubyte.gz": gzip.compress(
            bytes([0, 0, 8, a.ndim]) + np.array(a.shape, ">u4").tobytes() + a.tobytes()
        )
        for split in ("train", "t10k")
        for name, a in arrays.items()
    }


def test_standard_files_by_path(tmp_path):
    for folder, files in {"cifar": cifar_files(), "idx": idx_files()}.items():
        (tmp_path / folder).mkdir()
        for name, data in files.items():
            (tmp_path / folder / name).write_bytes(data)
    np.testing.assert_array_equal(load(tmp_path / "cifar", "train").images, IMAGES)
    assert load(tmp_path / "cifar/test_batch.bin").labels == ["cat"]
    np.testing.assert_array_equal(load(tmp_path / "idx", "test").images, IMAGES[..., :1])
    for path in tmp_path / "cifar/test_batch.bin", tmp_path / "idx/t10k-images-idx3-ubyte.gz":
        path.write_bytes(path.read_bytes()[:-9])
        with pytest.raises(DataError, match=path.name):
            load(path.parent, "test")


@pytest.fixture
def server(tmp_path):
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as http:
        threading.Thread(target=http.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}/", requests
        http.shutdown()


def cifar_archive():
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for name, data in cifar_files().items():
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return {"cifar-10-binary.tar.gz": packed.getvalue()}


@pytest.mark.parametrize(
    ("name", "files", "first"),
    [("cifar10", cifar_archive(), "cat"), ("fashion-mnist", idx_files(), "Dress")],
    ids=["cifar10", "fashion"],
)
def test_named_sets_download_once(tmp_path, server, monkeypatch, name, files, first):
    address, requests = server
    assert set(files) == set(standard.DOWNLOADS[name][1])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setitem(
        standard.DOWNLOADS, name, (address, {f: hashlib.sha256(data).hexdigest() for f, data in files.items()})
    )
    for file, data in files.items():
        (tmp_path / file).write_bytes(data + b"!")
    with pytest.raises(DataError, match="does not match"):
        load(name, "train")
    for file, data in files.items():
        (tmp_path / file).write_bytes(data)
    requests.clear()
    assert load(name, "train").labels[0] == load(name, "test").labels[0] == first
    assert len(requests) == len(files)


def test_check(photos):
    from PIL import Image

    first, second = sorted((photos / "train/bars").iterdir())[:2]
    Image.open(first).save(photos / "test/bars/same.bmp")
    shutil.copy(second, photos / "train/disc/twin.png")
    Image.fromarray(np.full((5, 9), 900, np.uint16)).save(photos / "train/rows/deep.png")
    (photos / "train/rows/bad.jpg").touch()
    found = check(photos)
    assert found["counts"]["train"] == {"bars": 12, "disc": 13, "rows": 14}
    assert (found["sizes"], found["depths"]) == ({"24x24": 56, "9x5": 1}, {"8-bit": 56, "16-bit": 1})
    assert [Path(bad["path"]).name for bad in found["unreadable"]] == ["bad.jpg"]
    assert len(found["duplicates"]) == 2
    assert found["label_conflicts"] == [[str(second), str(photos / "train/disc/twin.png")]]
    assert found["in_train_and_test"] == [[str(photos / "test/bars/same.bmp"), str(first)]]
