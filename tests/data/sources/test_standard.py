"""Standard and named sets."""

import gzip
import hashlib
import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from helpers import noise

from visword import DataError
from visword.data import load
from visword.data.sources import standard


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
