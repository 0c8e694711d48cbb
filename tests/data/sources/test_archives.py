"""Archives and .npz files."""

import io
import os
import shutil
import tarfile
import tempfile
import zipfile

import numpy as np
import pytest
from helpers import cli, noise

from visword import DataError
from visword.data import check, load
from visword.data.sources import archives
from visword.data.sources.loading import load_splits


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "deep/scratch").mkdir(parents=True)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def tar_of(path, *members):
    with tarfile.open(path, "w") as archive:
        for name, kind, text in members:
            member = tarfile.TarInfo(name)
            member.type = kind
            member.size = len(text) if kind == tarfile.REGTYPE else 0
            member.linkname = "" if kind == tarfile.REGTYPE else text
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar", "zstdtar"])
def test_an_archive_is_its_folder_and_leaves_nothing_behind(photos, scratch, kind):
    (photos / "train/bars/bad.png").write_bytes(b"x")
    archive = shutil.make_archive(photos, kind, photos.parent, "photos")
    found = check(archive)
    assert found["counts"] == check(photos)["counts"] and not os.listdir(scratch)
    assert found["unreadable"][0]["path"] == f"{archive}/photos/train/bars/bad.png"
    assert f"{archive}/photos/train/bars/bad.png:" in cli("train", archive, "-o", photos / "m", status=1).stderr
    assert not os.listdir(scratch)
    assert len(load(f"{archive}/photos/test")) == 18


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar", "zstdtar"])
def test_an_archive_that_is_cut_short_is_refused(photos, scratch, kind):
    archive = shutil.make_archive(photos, kind, photos)
    os.truncate(archive, os.path.getsize(archive) // 1024 * 512)
    with pytest.raises(DataError, match="cut short"):
        load(archive)
    assert not os.listdir(scratch)


def test_a_tar_that_ends_between_two_members_is_refused(tmp_path):
    archive = tar_of(tmp_path / "t.tar", ("a/1.png", tarfile.REGTYPE, "x"), ("b/1.png", tarfile.REGTYPE, "y"))
    os.truncate(archive, 1024)
    with pytest.raises(DataError, match="cut short"):
        load(archive)


def test_nothing_is_written_or_read_outside(tmp_path, caplog):
    (secret := tmp_path / "secret.png").write_text("secret")
    archive = tar_of(
        tmp_path / "t.tar",
        ("a/1.png", tarfile.REGTYPE, "x"),
        ("b/same.png", tarfile.LNKTYPE, "a/1.png"),
        ("b/also.png", tarfile.SYMTYPE, "../a/1.png"),
        ("b/secret.png", tarfile.SYMTYPE, str(secret)),
        ("b/secret2.png", tarfile.LNKTYPE, "../../../secret.png"),
        ("b/pipe.png", tarfile.FIFOTYPE, ""),
        ("door", tarfile.SYMTYPE, str(tmp_path)),
        ("door/planted.txt", tarfile.REGTYPE, "x"),
        (f"{tmp_path}/absolute.txt", tarfile.REGTYPE, "x"),
    )
    images = load(archive).images
    assert [os.path.basename(path) for path in images] == ["1.png", "also.png", "same.png"]
    assert "Links that lead to no file" in caplog.text
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as file:
        file.writestr("a\\..\\..\\..\\..\\climbed.txt", "x")
    for climbing in tmp_path / "z.zip", tar_of(tmp_path / "u.tar", ("../../../climbed.txt", tarfile.REGTYPE, "x")):
        with pytest.raises(DataError, match="outside"):
            load(climbing)
    assert sorted(os.listdir(tmp_path)) == ["deep", "secret.png", "t.tar", "u.tar", "z.zip"]


def test_a_damaged_zstandard_member_is_refused(tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "z.zip", "w", zipfile.ZIP_ZSTANDARD) as file:
        file.writestr("a/1.png", "x" * 1000)
    archive.write_bytes(archive.read_bytes().replace(bytes.fromhex("28b52ffd"), b"oops"))  # a frame's first bytes
    with pytest.raises(DataError, match="damaged"):
        load(archive)


def test_the_limit_on_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED", 10**5)
    (tmp_path / "set").mkdir()
    (tmp_path / "set/blank.bmp").write_bytes(bytes(10**6))
    np.savez_compressed(tmp_path / "x.npz", images=np.zeros((10, 999, 999), np.uint8), labels=np.arange(10))
    packed = [shutil.make_archive(tmp_path / "set", kind, tmp_path / "set") for kind in ("zip", "gztar")]
    for archive in *packed, tmp_path / "x.npz":
        with pytest.raises(DataError, match="more than the limit"):
            load(archive)


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"])
def test_accents_in_a_zip_that_does_not_name_its_encoding(tmp_path, encoding):
    stand_in = "Q" * len("café".encode(encoding))
    with zipfile.ZipFile(archive := tmp_path / "z.zip", "w") as file:
        file.writestr(f"{stand_in}/1.png", "x")
    archive.write_bytes(archive.read_bytes().replace(stand_in.encode(), "café".encode(encoding)))
    assert load(archive).labels == ["café"]


IMAGES = noise(4, 8, 8, 3)
LABELS = np.array([0, 1, 2, 1])


@pytest.mark.parametrize(
    ("arrays", "splits"),
    [
        ({"images": IMAGES, "labels": LABELS, "notes": np.array([{}])}, "all"),
        ({"arr_0": IMAGES, "arr_1": np.eye(3)[LABELS]}, "all"),
        ({"X_train": IMAGES, "y_train": LABELS, "X_test": IMAGES, "y_test": LABELS.astype("S")}, "train test"),
        ({"train_images": IMAGES, "train_labels": LABELS[:, None], "val_images": IMAGES}, "train"),
        ({"x": IMAGES, "y": LABELS, "validationX": IMAGES, "validationY": LABELS * 1.0}, "train val"),
    ],
)
def test_npz_files(tmp_path, arrays, splits):
    np.savez(tmp_path / "x.npz", **arrays)
    loaded = load_splits(tmp_path / "x.npz")
    assert sorted(loaded) == sorted(splits.split())
    for part in loaded.values():
        assert part.labels.tolist() == list("0121") and np.array_equal(part.images, IMAGES)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"pixels": IMAGES, "kinds": LABELS}, "holds pixels, kinds.*Name them"),
        ({"x": IMAGES, "y": LABELS[:3]}, "4 images"),
        ({"x": IMAGES, "y": LABELS.astype(object)}, "y cannot be read"),
        ({"x": IMAGES, "y": np.ones((4, 3))}, "one label"),
        ({"x": IMAGES, "y": LABELS / 3}, "measurements"),
        ({"x": IMAGES, "images": IMAGES, "y": LABELS}, "two of"),
        ({"x": np.array(list("abcd")), "y": LABELS}, "must be numbers"),
    ],
)
def test_bad_npz_files_name_the_cause(tmp_path, arrays, cause):
    np.savez(tmp_path / "x.npz", **arrays)
    with pytest.raises(DataError, match=cause):
        load(tmp_path / "x.npz")
