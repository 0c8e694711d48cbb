"""Large tables, images with many bands, and `suggest`. Give the names of some parts to run only those."""

import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import arrays, duration, heading, measure, row
from pitfalls import SEEDS, fast, percents
from scipy import ndimage

import visword
from visword import ImageClassifier

ROWS = 10**6
START = 3  # images of each class
STEP = 30
MOST_SUGGESTED = 220
RANDOM = 300


def tables() -> None:
    heading(f"`load` on a table of {ROWS:,} rows, in a process of its own", "Rows such as", "Time", "Peak memory")
    forms = {
        "csv": ("file,label,patient,split", "images/{0:03}/{1:07}.jpg,class {2},P{3},train"),
        "ids.csv": ("id,label", "{1:07},class {2}"),
        "moved.csv": ("image,label", "D:\\photos\\{0:03}\\{1:07}.jpg,class {2}"),
        "txt": ("", "images/{0:03}/{1:07}.jpg {2}"),
        "jsonl": ("", '{{"file_name": "images/{0:03}/{1:07}.jpg", "label": {2}}}'),
    }
    with tempfile.TemporaryDirectory() as folder:
        for number in range(ROWS):
            path = Path(folder, "images", f"{number % 1000:03}", f"{number:07}.jpg")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        for ending, (header, form) in forms.items():
            lines = [form.format(number % 1000, number, number % 97, number // 5) for number in range(ROWS)]
            (table := Path(folder, f"table.{ending}")).write_text("\n".join([header, *lines]))
            code = "import os, sys, visword; assert os.path.exists(visword.data.load(sys.argv[1]).images[-1])"
            run = measure([sys.executable, "-c", code, str(table)])
            row(f"`{lines[7]}`", duration(run.seconds), f"{run.resident * 1000:,.0f} MB")


def other_bands(images: np.ndarray, count: int, rng: np.random.Generator, blur: float = 0) -> np.ndarray:
    """The images with bands of noise after their own."""
    noise = rng.standard_normal((*images.shape[:3], count), np.float32)
    noise = ndimage.gaussian_filter(noise, (0, blur, blur, 0))
    return np.concatenate([images, (128 + 50 / noise.std() * noise).clip(0, 255).astype(np.uint8)], axis=3)


def bands() -> None:
    (images, labels), (new, new_labels) = arrays("eurosat3k", "train"), arrays("eurosat3k", "test")
    heading("eurosat3k with more bands", "Bands", "`fast`", "`default`")
    forms = {
        "Its own three": lambda batch, rng: batch,
        "And ten of white noise": lambda batch, rng: other_bands(batch, 10, rng),
        "And ten of smooth noise": lambda batch, rng: other_bands(batch, 10, rng, blur=2),
        "Only band 4 is a tile, in grey": lambda batch, rng: other_bands(batch[..., 1:2], 3, rng, 2)[..., ::-1],
        "Only band 13 is": lambda batch, rng: other_bands(batch[..., 1:2], 12, rng, 2)[..., ::-1],
        "That grey tile alone": lambda batch, rng: batch[..., 1:2],
    }
    for name, form in forms.items():
        scores = []
        for seed in range(3):
            rng = np.random.default_rng(seed)
            train, test = (form(batch, rng).astype(np.uint16) for batch in (images, new))
            models = fast(seed), ImageClassifier(cache=False, random_state=seed)
            scores.append([model.fit(train, labels).score(test, new_labels) for model in models])
        row(name, *percents(*np.transpose(scores)))


def band_times() -> None:
    images, labels = arrays("eurosat3k", "train")
    heading("2,000 tiles of 64x64 in 16 bits, with every band of use", "Bands", "`fit`", "`predict`")
    rng = np.random.default_rng(0)
    ImageClassifier(cache=False, bands="all").fit(images[::20].astype(np.uint16), labels[::20])  # loads the kernels
    for count in 2, 4, 8, 16, 32:
        mixed = (images @ rng.uniform(0, 9, (3, count)).astype(np.float32)).astype(np.uint16)
        start = time.perf_counter()
        model = ImageClassifier(cache=False, symmetry="none").fit(mixed, labels)
        fitted = time.perf_counter()
        model.predict(mixed)
        row(count, duration(fitted - start), duration(time.perf_counter() - fitted))


def labelling(name: str, seed: int) -> list[float]:
    """The accuracy at the start, with random labels, and with suggested ones."""
    (images, labels), test = arrays(name, "train"), arrays(name, "test")
    rng = np.random.default_rng(seed)

    def trained(rows: list[int]) -> ImageClassifier:
        return fast(seed).fit([images[i] for i in rows], labels[rows])

    known = [i for label in np.unique(labels) for i in rng.permutation(np.flatnonzero(labels == label))[:START]]
    at_random = [*known, *rng.permutation(np.setdiff1d(np.arange(len(labels)), known))]
    model = trained(known)
    scores = [one.score(*test) for one in (model, trained(at_random[:MOST_SUGGESTED]), trained(at_random[:RANDOM]))]
    while len(known) < MOST_SUGGESTED:
        known += [one["position"] for one in visword.suggest(model, images, min(STEP, MOST_SUGGESTED - len(known)))]
        model = trained(known)
    return [*scores, model.score(*test)]


def suggestions() -> None:
    columns = f"{MOST_SUGGESTED} at random", f"{RANDOM} at random", f"{MOST_SUGGESTED} by `suggest`"
    heading(f"Labelling {STEP} at a time", "Set", f"{START} a class", *columns)
    for name in "eurosat3k", "ucmerced":
        row(name, *percents(*np.transpose([labelling(name, seed) for seed in SEEDS])))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for part in tables, bands, band_times, suggestions:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
