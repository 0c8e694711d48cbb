"""Reading files, predicting, starting up, and each command through the API and the command line."""

import json
import os
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import (
    VERSUS,
    VISWORD,
    arrays,
    duration,
    heading,
    measure,
    row,
    seconds,
    tiles,
    tutorial_features,
    versus,
    write_images,
    write_photographs,
)
from PIL import Image
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import visword
from visword import ImageClassifier
from visword.data import Preparation, check, load
from visword.data.support.progress import tracker
from visword.features import HOG, ColorHistogram, FeatureStack
from visword.pipeline.engine.images import PreparedImages
from visword.pipeline.engine.resources import Resources
from visword.pipeline.engine.workspace import Workspace
from visword.pipeline.jobs.extract import extract
from visword.pipeline.report.figures import save_explanation

FAST = "--preset", "fast"


def reading(small: Path, large: Path) -> None:
    heading("Reading a folder: visword on two threads, for one image", *VERSUS)
    for name, folder, side in ("32x32 PNG", small, 32), ("12-megapixel JPEG", large, 128):
        paths = load(folder).images

        def ours(folder: Path = folder, side: int = side) -> None:
            with Workspace(Resources(n_jobs=2), use_cache=False) as workspace:
                PreparedImages.read(workspace, load(folder).images, Preparation(side, side, 3))

        def pillow(paths: list[str] = paths, side: int = side) -> None:
            np.stack([np.asarray(Image.open(path).convert("RGB").resize((side, side))) for path in paths])

        versus(name, seconds(ours, 3) / len(paths), "Pillow loop", seconds(pillow, 3) / len(paths))


def one_image(scratch: Path, small: Path) -> None:
    heading("One image", *VERSUS)
    images = tiles(64, 64, 200)
    labels = np.arange(200) % 10
    ImageClassifier(features=FeatureStack([ColorHistogram(), HOG()])).fit(images, labels).save(scratch / "light")
    model = ImageClassifier.load(scratch / "light")
    peer = LogisticRegression().fit(tutorial_features(images), labels)
    with threadpool_limits(1):
        ours = seconds(lambda: model.predict([images[0]]))
        theirs = seconds(lambda: peer.predict(tutorial_features(images[:1])))
    versus("`predict`, 64x64 array, colour + HOG", ours, "scikit-image, OpenCV, scikit-learn", theirs)
    command = [*VISWORD, "predict", scratch / "sample", load(small).images[0]]
    compiling = {"NUMBA_CACHE_DIR": scratch / "numba"}
    first, second = (
        measure([*VISWORD, "train", "sample", "-o", scratch / "sample", "--no-cache"], **compiling) for _ in range(2)
    )
    ours = min(measure(command).seconds for _ in range(8))
    theirs = min(measure([sys.executable, "-c", "import numba, sklearn.base"]).seconds for _ in range(8))
    row(
        "`visword predict`, default preset",
        duration(ours),
        "`import numba, sklearn.base`",
        duration(theirs),
        f"{ours / theirs:.2f}x as long",
    )
    row("`visword --help`", duration(min(measure([*VISWORD, "--help"]).seconds for _ in range(5))), "", "", "")
    row("Compiling, in the first `visword train`", duration(first.seconds - second.seconds), "", "", "")


def once(function: Callable[[], object]) -> str:
    shutil.rmtree(os.environ["VISWORD_CACHE"], ignore_errors=True)
    start = time.perf_counter()
    function()
    return duration(time.perf_counter() - start)


def both_ways(folder: Path, model: Path, out: Path) -> dict[str, str]:
    """The time of each command, through the API and through the command line."""
    table = out.with_suffix(".csv")
    loaded = partial(ImageClassifier.load, model)
    jobs: dict[str, tuple[Callable[[], Any], list[Any]]] = {
        "train": (lambda: visword.train(ImageClassifier("fast"), folder, output=model), [folder, "-o", model, *FAST]),
        "predict": (lambda: loaded().predict(load(folder).images), [model, folder, "-o", table]),
        "evaluate": (lambda: visword.evaluate(loaded(), folder, include_seen=True), [model, folder, "--include-seen"]),
        "extract": (lambda: extract(loaded(), folder, out), [folder, "--model", model, "-o", out]),
        "check": (lambda: check(folder), [folder]),
    }
    n = len(load(folder))
    first = load(folder).images[0]
    why = out.with_suffix(".png")
    if n == 1:
        del jobs["train"]
    if n < 100:
        jobs["explain"] = lambda: save_explanation(loaded().explain(first), why), [model, first, "-o", why]
    if n == 100:
        jobs["benchmark"] = lambda: visword.benchmark(folder, preset="fast"), [folder, *FAST]
    return {
        command: f"{once(function)} / {once(partial(measure, [*VISWORD, command, *arguments]))}"
        for command, (function, arguments) in jobs.items()
    }


def commands(scratch: Path, folders: dict[str, Path]) -> None:
    heading("Commands, with the `fast` preset and an empty cache: API / command line", "Command", *folders)
    columns = [both_ways(folder, scratch / "model", scratch / "out") for folder in folders.values()]
    for command in dict.fromkeys(command for column in columns for command in column):
        row(f"`{command}`", *(column.get(command, "") for column in columns))


def staged_training(folder: str, output: str) -> dict[str, Any]:
    """Train, and say how long it took to get the features. Run in a process of its own, for its memory."""
    stages: dict[str, float] = defaultdict(float)

    def timed(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
        start = time.perf_counter()
        yield from items
        stages[description] += time.perf_counter() - start

    tracker.set(timed)
    made = visword.train(ImageClassifier(), folder, holdout=0, output=output)["shards"]["made"]
    return {"features": sum(stages.values()) - stages["Training"] - stages["Validating"], "made": made}


def from_the_cache(scratch: Path, folder: Path) -> None:
    title = "Training `default` on CIFAR-10's 50,000 files"
    heading(title, "Run", "Reading and extracting", "In all", "Peak memory", "Shards made", "Model")
    for run in "first", "again":
        usage = measure([sys.executable, __file__, folder, scratch / run], VISWORD_CACHE=scratch / "kept")
        found = json.loads(usage.output)
        same = (scratch / run).read_bytes() == (scratch / "first").read_bytes()
        verdict = "" if run == "first" else "the same bytes" if same else "DIFFERENT"
        row(
            run,
            duration(found["features"]),
            duration(usage.seconds),
            f"{usage.resident:.2f} GB",
            found["made"],
            verdict,
        )


def main() -> None:
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        os.environ["VISWORD_CACHE"] = str(scratch / "cache")
        images, labels = arrays("cifar10", "train")
        folders = {"100 images": scratch / "100", "1 image": scratch / "1", "50,000 images": scratch / "50000"}
        for folder in folders.values():
            step = len(images) // int(folder.name)
            write_images(folder, images[::step], labels[::step])
        folders["40 of 12 megapixels"] = scratch / "large"
        write_photographs(scratch / "large", 40)
        reading(scratch / "50000", scratch / "large")
        one_image(scratch, scratch / "1")
        commands(scratch, folders)
        from_the_cache(scratch, scratch / "50000")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(staged_training(*sys.argv[1:])))
    else:
        main()
