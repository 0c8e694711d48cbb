"""Standard sets: CIFAR-10's binary batches and IDX files, by path or downloaded by name."""

import gzip
import math
import os
import re
import tarfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from ..dataset import WHOLE, Dataset
from ..support.errors import DataError
from ..support.files import cache_home
from ..support.progress import log

CIFAR_CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
FASHION_CLASSES = (
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
)
CIFAR_ARCHIVE = "cifar-10-binary.tar.gz"
DOWNLOADS = {
    "cifar10": (
        "https://www.cs.toronto.edu/~kriz/",
        {CIFAR_ARCHIVE: "sha256:c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"},
    ),
    "fashion-mnist": (
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        {
            "train-images-idx3-ubyte.gz": "md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "train-labels-idx1-ubyte.gz": "md5:25c81989df183df01b3e8a0aad5dffbe",
            "t10k-images-idx3-ubyte.gz": "md5:bef4ecab320f06d8554ea6380940ec79",
            "t10k-labels-idx1-ubyte.gz": "md5:bb300cfdad3c16e7a12a480ee83cd310",
        },
    ),
}
CIFAR_BATCH = re.compile(r"(data_batch_\d|test_batch)\.bin")
CIFAR_RECORD = 1 + 3 * 32 * 32  # a label, then the red, green and blue planes
IDX_IMAGES = re.compile(r"[^.].*images[-.]idx3-ubyte(\.gz)?")


def download(name: str) -> dict[str, Dataset]:
    """A named set, fetched unless a copy with the right checksum is there already."""
    import pooch

    address, checksums = DOWNLOADS[name]
    folder = cache_home() / "datasets" / name
    pooch.get_logger().setLevel("WARNING")
    for file, checksum in checksums.items():
        if not (folder / file).exists():
            log.info(f"Downloading {address}{file} to {folder}")
        try:
            pooch.retrieve(address + file, checksum, fname=file, path=folder)
        except (OSError, ValueError) as error:
            raise DataError(
                f"{name} could not be downloaded from {address}{file}: {error} "
                "Fetch the files another way, and pass their folder."
            ) from None
    if name == "cifar10":
        return _cifar_archive(folder / next(iter(checksums)))
    names = np.array(FASHION_CLASSES)
    return {
        split: Dataset(part.images, names[part.labels.astype(int)]) for split, part in read_standard(folder).items()
    }


def read_standard(path: Path) -> dict[str, Dataset]:
    """The splits in a file, or a folder of files, with the standard names; none if it has other names."""
    if not path.is_dir() and not path.is_file():  # a pipe would never end
        return {}
    if path.name == CIFAR_ARCHIVE:
        return _cifar_archive(path)
    if (path / "cifar-10-batches-bin").is_dir():
        path = path / "cifar-10-batches-bin"
    files = {name: path / name for name in sorted(os.listdir(path))} if path.is_dir() else {path.name: path}
    if batches := {name: file.read_bytes for name, file in files.items() if _is_batch(file)}:
        return _cifar(path, batches)
    splits = {}
    for name, file in files.items():
        if not IDX_IMAGES.fullmatch(name) or not file.is_file():
            continue
        split = "train" if "train" in file.name else "test" if re.search("t10k|test", file.name) else WHOLE
        labels = file.with_name(re.sub("images([-.])idx3", r"labels\1idx1", file.name))
        part = Dataset(_idx(file, axes=3)[..., None], _idx(labels, axes=1).astype(str))
        if len(part.images) != len(part.labels):
            raise DataError(f"{file} has {len(part.images):,} images, but {labels} has {len(part.labels):,} labels.")
        splits[split] = part
    return splits


def _is_batch(file: Path) -> bool:
    return bool(CIFAR_BATCH.fullmatch(file.name)) and file.is_file()


def _cifar_archive(path: Path) -> dict[str, Dataset]:
    try:
        with tarfile.open(path) as archive:
            members = {os.path.basename(member.name): archive.extractfile(member) for member in archive}
            return _cifar(
                path, {name: file.read for name, file in members.items() if file and CIFAR_BATCH.fullmatch(name)}
            )
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise DataError(f"{path} is damaged ({error}). Download it again.") from None


def _cifar(where: Path, batches: Mapping[str, Callable[[], bytes]]) -> dict[str, Dataset]:
    records = {}
    for name, read in batches.items():
        data = np.frombuffer(read(), np.uint8)
        if not len(data) or len(data) % CIFAR_RECORD or data[::CIFAR_RECORD].max() >= len(CIFAR_CLASSES):
            raise DataError(f"{where}: {name} is cut short, or is not a binary batch of CIFAR-10. Download it again.")
        records[name] = data.reshape(-1, CIFAR_RECORD)
    splits = {}
    for split, prefix in ("train", "data"), ("test", "test"):
        if parts := [records[name] for name in sorted(records) if name.startswith(prefix)]:
            rows = np.concatenate(parts)
            images = np.ascontiguousarray(rows[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1))
            splits[split] = Dataset(images, np.array(CIFAR_CLASSES)[rows[:, 0]])
    return splits


def _idx(path: Path, axes: int) -> np.ndarray:
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path} cannot be read ({error}).") from None
    magic = bytes([0, 0, 8, axes])  # 8 stands for unsigned bytes
    header = 4 + 4 * axes  # that, and four bytes for the length of each axis
    shape = [int.from_bytes(data[at : at + 4]) for at in range(4, header, 4)]
    if not data.startswith(magic) or len(data) != header + math.prod(shape):
        raise DataError(f"{path} is cut short, or is not an IDX file of bytes with {axes} axes.")
    return np.frombuffer(data, np.uint8, offset=header).reshape(shape)
