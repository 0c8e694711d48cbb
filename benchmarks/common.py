"""Timing, tables and data for the benchmarks."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import psutil
from PIL import Image
from skimage import data as photographs
from skimage.feature import hog
from threadpoolctl import threadpool_limits

from visword.data import load, read_image

VISWORD = [str(Path(sys.executable).with_name("visword"))]


def seconds(function: Callable[[], object], budget: float = 0.4) -> float:
    """The best time of as many calls as fit in the budget. A quick function gets a call to warm up first."""
    times: list[float] = []
    while sum(times[1:]) < budget and (len(times) < 2 or times[-1] < budget):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
        if times[0] > 5 * budget:
            break
    return min(times)


def prediction_times(predict: Callable[[Any], object], images: Any) -> dict[str, float]:
    """Seconds for an image on one thread: in a batch, and in a call of its own."""
    some = images[:: len(images) // 32][:32]
    with threadpool_limits(1):
        return {
            "in_batch": seconds(lambda: predict(some), 1) / len(some),
            "alone": seconds(lambda: [predict(some[at : at + 1]) for at in range(len(some))], 1) / len(some),
        }


def duration(value: float) -> str:
    """Seconds, in a unit that suits them."""
    unit, factor = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{value * factor:.3g} {unit}"


def heading(title: str, *columns: str) -> None:
    """Start a Markdown table."""
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def versus(what: str, ours: float, peer: str, theirs: float) -> None:
    """A row of a table that has the columns of VERSUS."""
    row(what, duration(ours), peer, duration(theirs), f"{theirs / ours:.1f}x")


VERSUS = ("Work", "visword", "Peer", "Its time", "Ratio")


def source(name: str) -> str:
    """A set's folder in SETS, or else its name, which downloads it."""
    folder = Path(os.environ.get("SETS") or ".", name)
    return str(folder) if folder.exists() else name


@cache
def arrays(name: str, split: str) -> tuple[Any, np.ndarray]:
    """A set's images in memory, as one array if they have one size, and its labels."""
    part = load(source(name), split)
    if isinstance(part.images, np.ndarray):
        return part.images, part.labels
    images = list(map(read_image, part.images))
    return np.stack(images) if len({image.shape for image in images}) == 1 else images, part.labels


def tiles(height: int, width: int, count: int, channels: int = 3) -> np.ndarray:
    """Pieces of a real photograph, repeated to fill any size."""
    rng = np.random.default_rng(0)
    sheet = np.pad(photographs.astronaut(), [(0, height), (0, width), (0, 0)], "symmetric")
    sheet = sheet if channels == 3 else sheet[..., 1:2]
    return np.stack([sheet[y : y + height, x : x + width] for y, x in rng.integers(512, size=(count, 2))])


def write_images(
    folder: Path, images: Iterable[np.ndarray], labels: Iterable[object], ending: str = "png"
) -> list[str]:
    """Write a folder of class folders."""
    paths = []
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / str(label)).mkdir(parents=True, exist_ok=True)
        paths.append(str(folder / str(label) / f"{number:06}.{ending}"))
        Image.fromarray(image).save(paths[-1], quality=90, compress_level=3)
    return paths


def write_photographs(folder: Path, count: int) -> list[str]:
    """12-megapixel JPEGs of about 3 MB: enlarged photographs with sensor noise, each cut at its own place."""
    rng = np.random.default_rng(0)
    sheets = {}
    for name in "astronaut", "coffee", "chelsea", "rocket":
        large = cv2.resize(getattr(photographs, name)(), (4400, 3400), interpolation=cv2.INTER_CUBIC)
        sheets[name] = np.clip(large + rng.normal(0, 4, (3400, 4400, 1)), 0, 255).astype(np.uint8)
    labels = np.resize(list(sheets), count)
    corners = rng.integers(400, size=(count, 2))
    cuts = (sheets[name][y : y + 3000, x : x + 4000] for name, (y, x) in zip(labels, corners, strict=True))
    return write_images(folder, cuts, labels, "jpg")


def tutorial_features(images: Iterable[np.ndarray]) -> np.ndarray:
    """The usual tutorial's features: scikit-image's HOG with 2x2 blocks, and OpenCV's hue histogram."""
    rows = []
    for image in images:
        image = image if image.shape[2] == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
        hues = cv2.calcHist([cv2.cvtColor(image, cv2.COLOR_RGB2HSV)], [0], None, [10], [0, 180]).ravel()
        rows.append(np.concatenate([hog(image, cells_per_block=(2, 2), channel_axis=-1), hues / hues.sum()]))
    return np.array(rows)


class Usage(NamedTuple):
    """What a command took. Resident memory includes mapped shards, which the system can drop; anonymous does not."""

    seconds: float
    resident: float  # GB, at the peak
    anonymous: float
    output: str


def measure(command: Sequence[object], **environment: object) -> Usage:
    """Run a command, and watch its memory."""
    start = time.perf_counter()
    resident = 0
    anonymous = 0
    variables = os.environ | {name: str(value) for name, value in environment.items()}
    with psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=variables, text=True) as process:
        while True:
            with suppress(psutil.Error):
                memory = process.memory_info()
                resident = max(resident, memory.rss)
                anonymous = max(anonymous, memory.rss - getattr(memory, "shared", 0))
            with suppress(subprocess.TimeoutExpired):
                output = process.communicate(timeout=0.05)[0]
                break
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return Usage(time.perf_counter() - start, resident / 1e9, anonymous / 1e9, output)
