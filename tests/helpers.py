"""Made-up images, and ways to run the command line."""

import subprocess
import sys

import cv2
import numpy as np
from PIL import Image
from typer.testing import CliRunner

from visword import ImageClassifier
from visword.pipeline.cli.app import app

QUICK = ["--features", "color,hog", "--symmetry", "none"]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def shapes(count, seed=0, size=24):
    """`count` images each of a disc, of upright stripes and of level stripes, in any colour, with noise."""
    rng, (y, x) = np.random.default_rng(seed), np.mgrid[:size, :size]
    masks = {
        "bars": lambda: (x + rng.integers(6)) % 6 < 3,
        "disc": lambda: np.hypot(*(np.array([y, x]) - size / 2 + rng.normal(size=(2, 1, 1)))) < size / 3,
        "rows": lambda: (y + rng.integers(6)) % 6 < 3,
    }
    images = [
        40 + mask()[..., None] * rng.uniform(80, 180, 3) + rng.normal(0, 6, (size, size, 3))
        for mask in masks.values()
        for _ in range(count)
    ]
    return np.clip(images, 0, 255).astype(np.uint8), np.repeat(list(masks), count)


def scenes(count, seed=0, size=64):
    """Random pictures with detail at every scale, as photographs have."""
    rng = np.random.default_rng(seed)
    frequencies = np.hypot(np.fft.fftfreq(size)[:, None], np.fft.rfftfreq(size)) + 1 / size
    fields = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(count, size, size))) / frequencies**1.4)
    fields = (fields - fields.mean(axis=(1, 2), keepdims=True)) / fields.std(axis=(1, 2), keepdims=True)
    return np.clip(120 + fields[..., None] * [36, 32, 28], 0, 255).astype(np.uint8)


CHANGES = {  # that make a near-copy
    "saved again": lambda image: cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 1),
    "resized": lambda image: cv2.resize(image, None, fx=0.7, fy=0.7, interpolation=cv2.INTER_AREA),
    "mirrored and brightened": lambda image: np.minimum(image[:, ::-1] * 1.2, 255).astype(np.uint8),
    "turned": np.rot90,
    "shifted": lambda image: np.pad(image, [(1, 0), (0, 1), (0, 0)])[:-1, 1:],
    "cropped": lambda image: image[len(image) // 25 :, : -(len(image) // 25)],
}


def write_folder(folder, images, labels):
    paths = [folder / str(label) / f"{number:04}.png" for number, label in enumerate(labels)]
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return paths


def touch(folder, *names):
    """Empty files, which do for whatever reads no image."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [str(folder / name) for name in names]


def quick(**parameters):
    return ImageClassifier(**{"features": "color,hog", "symmetry": "none"} | parameters)


def cli(*arguments, status=0):
    """Run a command in this process."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def python(*arguments, **options):
    """Run Python in a process of its own."""
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
