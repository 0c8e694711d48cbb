"""How visword does on data that can mislead it. Give the names of some parts to run only those."""

import logging
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import arrays, duration, heading, row, source

import visword
from visword import ImageClassifier
from visword.data import Dataset, check
from visword.data.support.progress import tracker

SEEDS = range(5)
WHOLE_SETS = [
    "cifar10",
    "fashion-mnist",
    "eurosat3k",
    "kth-tips",
    "flowers1k",
    "ucmerced",
    "bottle",
    "fabric2",
    "magnetic",
]
COPY_SEEDS = range(40)  # a score on 30 held-out families is itself uncertain by 7 points
Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def fast(seed: int = 0, **parameters: Any) -> ImageClassifier:
    return ImageClassifier("fast", cache=False, random_state=seed, **parameters)


def percents(*shares: Any) -> list[str]:
    return [f"{np.mean(share):.1%}" for share in shares]


def drawn(name: str, each: int, seed: int) -> Dataset:
    """This many of each class's training images."""
    data = Dataset(*arrays(name, "train"))
    rng = np.random.default_rng(seed)
    chosen = [rng.permutation(np.flatnonzero(data.labels == label))[:each] for label in np.unique(data.labels)]
    return data.subset(np.concatenate(chosen))


def augmented(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mirrored = image[:: rng.choice([-1, 1]), ::-1]
    return np.minimum(mirrored * rng.uniform(0.8, 1.25), 255).astype(np.uint8)


def saved_again(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    file = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 96))])[1]
    return cv2.imdecode(file, cv2.IMREAD_COLOR)[..., ::-1]


def shifted(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    top, left = divmod(rng.choice([0, 1, 2, 3, 5, 6, 7, 8]), 3)
    return np.pad(image, [(1, 1), (1, 1), (0, 0)], "reflect")[top:, left:][: image.shape[0], : image.shape[1]]


def cropped(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    top, left = rng.integers(4, size=2)
    return cv2.resize(image[top:, left:][: len(image) - 3, : len(image) - 3], image.shape[:2])


def near_copies() -> None:
    title = "150 tiles of eurosat3k, with three copies of each"
    heading(title, "Copies", "Printed", "On new images", "Trained on all", "On the originals", "Unfamiliar")
    test = arrays("eurosat3k", "test")
    changes: dict[str, Change] = {
        "Mirrored and brightened": augmented,
        "Saved again": saved_again,
        "Shifted a pixel": shifted,
        "Cropped by 5%": cropped,
    }
    originals = [drawn("eurosat3k", 15, seed) for seed in COPY_SEEDS]
    plain = [fast(seed).fit(data.images, data.labels).score(*test) for seed, data in enumerate(originals)]
    for name, change in changes.items():
        results = []
        for seed, data in enumerate(originals):
            rng = np.random.default_rng(seed)
            copies = [change(image, rng) for _ in range(3) for image in data.images]
            everything = Dataset(np.stack([*data.images, *copies]), np.tile(data.labels, 4))
            printed = visword.train(model := fast(seed), everything)["accuracy"]
            whole = fast(seed).fit(everything.images, everything.labels)
            results.append(
                (printed, model.score(*test), whole.score(*test), plain[seed], whole.unfamiliar(test[0]).mean())
            )
        row(name, *percents(*np.transpose(results)))


def timed_training(model: ImageClassifier, folder: str) -> tuple[float, float]:
    """The seconds that `train` takes, and those of them that go into looking for copies."""
    looking = 0.0

    def timed(items: Any, description: str, total: int) -> Any:
        nonlocal looking
        start = time.perf_counter()
        yield from items
        looking += (time.perf_counter() - start) * (description == "Looking for copies")

    token = tracker.set(timed)
    start = time.perf_counter()
    visword.train(model, folder)
    tracker.reset(token)
    return time.perf_counter() - start, looking


def joined() -> None:
    times = ["`train`", "Of that, the search", "`train --preset fast`", "Of that, the search"]
    heading("Whole sets", "Set", "Images", "In a family of near-copies", *times)
    models = [ImageClassifier(cache=False), fast()]
    for model in models:
        visword.train(model, "sample")  # so that loading the kernels is not counted
    for name in WHOLE_SETS:
        if not Path(source(name)).exists():
            continue
        found = check(source(name))
        share = sum(map(len, found["near_copies"])) / found["n_images"]
        times = [""] * len(times)
        if len(found["counts"]["train"]) > 1:
            runs = [timed_training(model, source(name)) for model in models]
            times = [cell for total, looking in runs for cell in (duration(total), f"{looking / total:.1%}")]
        row(name, f"{found['n_images']:,}", *percents(share), *times)


def with_a_spot(images: np.ndarray) -> np.ndarray:
    images = images * np.uint16(16)
    images[0, 20:28, 20:28] = 65535
    return images


def depths() -> None:
    heading("eurosat3k in other depths, with 50 images a class", "Values", "Accuracy")
    images, labels = arrays("eurosat3k", "test")
    forms: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "8-bit": lambda batch: batch,
        "29,300 + 2x": lambda batch: 29_300 + 2 * batch.astype(np.uint16),
        "12-bit, with one saturated spot": with_a_spot,
        "Signed: 4x - 1,000": lambda batch: 4 * batch.astype(np.int16) - 1000,
    }
    sets = [drawn("eurosat3k", 50, seed) for seed in SEEDS]
    for name, form in forms.items():
        row(name, *percents([fast().fit(form(data.images), data.labels).score(form(images), labels) for data in sets]))


def confidence() -> None:
    heading("Confidence", "Job", "Mean confidence", "Right")
    train = Dataset(*arrays("cifar10", "train"))
    images, labels = arrays("cifar10", "test")

    def one_in_twenty(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(np.flatnonzero((labels != "cat") | (rng.random(len(labels)) < 9 / 19)))

    calls = []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        data = train.subset(one_in_twenty(train.labels, rng)[:2000])
        model = fast(seed).fit(data.images, data.labels == "cat")
        new = one_in_twenty(labels, rng)
        called = new[model.predict(images[new])]
        calls.append((model.predict_proba(images[called])[:, 1].mean(), np.mean(labels[called] == "cat")))
    row("cifar10: calls of `cat`, which is 5% of 2,000 images", *percents(*np.transpose(calls)))

    for name in "cifar10", "eurosat3k", "kth-tips", "flowers1k":
        images, labels = arrays(name, "test")
        step = max(1, len(labels) // 400)
        for each in 3, 5:
            models = [fast().fit(data.images, data.labels) for data in (drawn(name, each, seed) for seed in SEEDS)]
            stated = [model.predict_proba(images[::step]).max(axis=1) for model in models]
            right = [model.score(images[::step], labels[::step]) for model in models]
            row(f"{name}: {each} images a class", *percents(stated, right))


def unfamiliar() -> None:
    columns = "Good images", "The worst seed", "Noise of sigma 4", "Twice the size"
    heading("Flagged as unfamiliar", "Set", "Trained on", *columns)
    rng = np.random.default_rng(0)
    for name in "cifar10", "eurosat3k", "kth-tips", "flowers1k":
        images = arrays(name, "test")[0]
        images = images[:: max(1, len(images) // 400)]
        noisy = [np.rint(image + rng.normal(0, 4, image.shape)).clip(0, 255).astype(np.uint8) for image in images[::4]]
        large = [np.pad(image, [(0, len(image)), (0, image.shape[1]), (0, 0)], "reflect") for image in images[::4]]
        for each in 3, 30:
            sets = [drawn(name, each, seed) for seed in SEEDS]
            models = [fast().fit(data.images, data.labels) for data in sets]
            good, *strange = ([model.unfamiliar(some).mean() for model in models] for some in (images, noisy, large))
            row(name, len(sets[0]), *percents(good, max(good), *strange))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for part in near_copies, joined, depths, confidence, unfamiliar:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
