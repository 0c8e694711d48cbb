"""Each preset's test accuracy and cost, calibration, and unfamiliar images. Rewrites the figures in docs/accuracy.md.

SETS names a folder with cifar10, fashion-mnist, eurosat3k, kth-tips, flowers1k and ucmerced. The first two download
if absent.
"""

import contextlib
import io
import json
import re
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import arrays, heading, measure, prediction_times, row, seconds, tutorial_features
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from visword import ImageClassifier
from visword.data.inputs import pick
from visword.data.split import spread_sample
from visword.pipeline.scoring.metrics import calibration_error

DOCS = Path(__file__).parent.parent / "docs"
SEEDS = {"cifar10": 1, "fashion-mnist": 1, "eurosat3k": 3, "kth-tips": 3, "flowers1k": 3, "ucmerced": 3}
SMALL_SETS = ("eurosat3k", "kth-tips", "flowers1k", "ucmerced")
PRESETS = ("fast", "default", "best")
PUBLISHED = {"Coates et al., 4,000 words": 79.6, "Recht et al., 256,000 filters": 84.2, "Thiry et al., four GPUs": 86.7}


def tutorial(train: Any, labels: np.ndarray, test: Any, answers: np.ndarray) -> tuple[float, float]:
    """The tutorial stack's accuracy and seconds, on one thread. Images larger than 64x64 are resized to that."""
    cv2.setNumThreads(1)
    start = time.perf_counter()
    with threadpool_limits(1):
        seen, unseen = (
            tutorial_features(
                image
                if len(image) <= 64 and isinstance(part, np.ndarray)
                else cv2.resize(image, (64, 64), interpolation=cv2.INTER_AREA)
                for image in part
            )
            for part in (train, test)
        )
        accuracy = LogisticRegression(max_iter=1000).fit(seen, labels).score(unseen, answers)
    return accuracy, time.perf_counter() - start


def one_run(name: str, preset: str, seed: int) -> dict[str, Any]:
    """In a process of its own, for its memory."""
    train, labels = arrays(name, "train")
    test, answers = arrays(name, "test")
    few = spread_sample(np.unique(labels, return_inverse=True)[1], 20, np.random.default_rng(0))
    warm = ImageClassifier(preset, n_words=64, symmetry="mirror", cache=False)
    warm.fit([train[i] for i in few], labels[few]).predict(test[:2])  # loads the kernels
    start = time.perf_counter()
    model = ImageClassifier(preset, n_jobs=2, random_state=seed).fit(train, labels)
    training = time.perf_counter() - start
    chances = model.predict_proba(test)
    right = model.classes_[chances.argmax(axis=1)] == answers
    result = {
        "seconds": time.perf_counter() - start,
        "training": training,
        "accuracy": right.mean(),
        "ece": calibration_error(right, chances.max(axis=1)),
    }
    if name in SMALL_SETS:
        result |= prediction_times(model.set_params(n_jobs=1).predict, test)
    if preset == "default" and name in ("eurosat3k", "kth-tips"):
        rng = np.random.default_rng(0)
        sizes = [(64, 64, 3), (200, 200, 3), (64, 64), (200, 200), (480, 640, 3)]
        others = {
            "own": test,
            "flowers": arrays("flowers1k", "test")[0],
            "blank": [np.full(size, level, np.uint8) for size in sizes for level in (0, 255)],
            "noise": [rng.integers(0, 256, size, np.uint8) for size in sizes * 4],
        }
        result |= {kind: model.unfamiliar(images).mean() for kind, images in others.items()}
        fitted = model.model_
        encoded = fitted.encode(fitted.preparation.read(test[:128]))
        with threadpool_limits(1):
            extra = seconds(lambda: fitted.unfamiliar(encoded))
            result["extra"] = extra / seconds(lambda: model.set_params(n_jobs=1).predict(test[:128]))
    return result


def runs(name: str, preset: str, scratch: Path) -> dict[str, float]:
    results = []
    for seed in range(SEEDS[name]):
        usage = measure(
            [sys.executable, __file__, name, preset, seed],
            VISWORD_CACHE=scratch / f"{name}{preset}{seed}",
            VISWORD_CACHE_SIZE=0,
        )
        results.append(json.loads(usage.output) | {"memory": usage.resident})
        print(name, preset, results[-1], file=sys.stderr, flush=True)
    return {key: float(np.mean([result[key] for result in results])) for key in results[0]}


def few_images(name: str, count: int) -> str:
    train, labels = arrays(name, "train")
    test, answers = arrays(name, "test")
    scored = np.random.default_rng(0).permutation(len(test))[:400]
    test = pick(test, scored)
    answers = answers[scored]
    accuracies = []
    for seed in range(3):
        classes, numbers = np.unique(labels, return_inverse=True)
        few = spread_sample(numbers, count * len(classes), np.random.default_rng(seed))
        data = pick(train, few), labels[few], test, answers
        accuracies.append(
            (ImageClassifier(cache=False, random_state=seed).fit(*data[:2]).score(*data[2:]), tutorial(*data)[0])
        )
    return "{:.1%} / {:.1%}".format(*np.mean(accuracies, axis=0))


def beside_networks(results: dict[tuple[str, str], dict[str, float]]) -> None:
    import networks

    methods = {preset: f"`{preset}`" for preset in PRESETS} | {name: name for name in networks.NETWORKS}
    heading("Beside pretrained networks: test accuracy", "Set", *methods.values())
    for name in SMALL_SETS:
        for network in networks.NETWORKS:
            results[name, network] = networks.one_run(network, name)
            print(name, network, results[name, network], file=sys.stderr, flush=True)
        row(name, *(f"{results[name, method]['accuracy']:.1%}" for method in methods))
    heading("Milliseconds to predict an image on one thread: in a batch / alone", "Set", *methods.values())
    for name in SMALL_SETS:
        found = (results[name, method] for method in methods)
        row(name, *(f"{1e3 * one['in_batch']:.1f} / {1e3 * one['alone']:.1f}" for one in found))
    heading("The same in a batch, for models of 50 images", "Set", "`fast`", "`default`")
    for name in SMALL_SETS:
        train, labels = arrays(name, "train")
        few = spread_sample(np.unique(labels, return_inverse=True)[1], 50, np.random.default_rng(0))
        models = (ImageClassifier(one, n_jobs=1, cache=False).fit(pick(train, few), labels[few]) for one in PRESETS[:2])
        row(name, *(f"{1e3 * prediction_times(model.predict, train)['in_batch']:.1f}" for model in models))
    heading("Seconds to train on two threads", "Set", *methods.values())
    for name in SMALL_SETS:
        row(name, *(f"{results[name, method]['training']:.1f}" for method in methods))
    row("all four", *(f"{sum(results[name, method]['training'] for name in SMALL_SETS):.1f}" for method in methods))


def plot(results: dict[tuple[str, str], dict[str, float]], baselines: dict[str, tuple[float, float]]) -> None:
    figure = Figure((8, 4.6), dpi=110, layout="constrained")
    ax = figure.add_subplot(xscale="log", xlabel="seconds to fit and score", ylabel="test accuracy, %")
    for name in SEEDS:
        times, accuracies = np.transpose(
            [(results[name, p]["seconds"], 100 * results[name, p]["accuracy"]) for p in PRESETS]
        )
        colour = ax.plot(times, accuracies, "o-", label=name)[0].get_color()
        ax.plot(baselines[name][1], 100 * baselines[name][0], "x", color=colour)
    for name, accuracy in PUBLISHED.items():
        ax.axhline(accuracy, color="C0", linestyle=":", linewidth=0.8)
        ax.text(0.01, accuracy, name, transform=ax.get_yaxis_transform(), color="C0", fontsize=7, va="bottom")
    ax.set_title(
        "Dots: fast, default and best. Crosses: the tutorial stack. Dotted: published, on cifar10.", fontsize=10
    )
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower right", frameon=False)
    figure.savefig(DOCS / "accuracy.png")


def tables(scratch: Path) -> None:
    baselines = {name: tutorial(*arrays(name, "train"), *arrays(name, "test")) for name in SEEDS}
    unit = baselines["cifar10"][1]
    results = {(name, preset): runs(name, preset, scratch) for name in SEEDS for preset in PRESETS}
    heading(
        f"Test accuracy, time and peak memory (T = {unit:.1f} s)", "Set", "Tutorial stack", *(f"`{p}`" for p in PRESETS)
    )
    for name in SEEDS:
        found = (results[name, preset] for preset in PRESETS)
        row(
            name,
            f"{baselines[name][0]:.1%}",
            *(f"**{r['accuracy']:.1%}**, {r['seconds'] / unit:.2f} T, {r['memory']:.1f} GB" for r in found),
        )
    beside_networks(results)
    heading("A few images a class: `default` / the tutorial stack", "Set", "5 images", "10 images")
    for name in SEEDS:
        row(name, few_images(name, 5), few_images(name, 10))
    heading("Expected calibration error of `default`", *SEEDS)
    row(*(f"{results[name, 'default']['ece']:.3f}" for name in SEEDS))
    heading(
        "Flagged as unfamiliar by `default`",
        "Model of",
        "Its test images",
        "flowers1k",
        "Black, white",
        "Noise",
        "Added time",
    )
    for name in "eurosat3k", "kth-tips":
        row(name, *(f"{results[name, 'default'][key]:.1%}" for key in ("own", "flowers", "blank", "noise", "extra")))
    plot(results, baselines)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(one_run(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
    else:
        with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()) as text:
            tables(Path(scratch))
        print(text.getvalue())
        page = DOCS / "accuracy.md"
        measured = re.compile(r"(?<=<!-- measured -->\n).*(?=<!-- end -->)", re.DOTALL)
        page.write_text(measured.sub(lambda _: text.getvalue() + "\n", page.read_text()))
