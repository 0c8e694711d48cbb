"""`Softmax` and `LinearSVM` beside scikit-learn, on one thread, on two matrices of CIFAR-10 features."""

import multiprocessing
import os
import sys
import time
from typing import Any

import numpy as np
from common import arrays, duration, heading, row
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from visword import LinearSVM, Softmax
from visword.features import HOG, BagOfVisualWords, ColorHistogram, FeatureStack

CAP = float(os.environ.get("PEER_SECONDS", 600))
MOST_EPOCHS = 20


def fit_and_score(model: Any, data: tuple[np.ndarray, ...]) -> tuple[float, float]:
    start = time.perf_counter()
    model.fit(*data[:2])
    return time.perf_counter() - start, model.score(*data[2:])


def capped(model: Any, data: tuple[np.ndarray, ...]) -> tuple[float, float]:
    """In a process of its own, so that it can be stopped."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=lambda: results.put(fit_and_score(model, data)))
    process.start()
    process.join(CAP)
    process.kill()
    return (CAP, np.nan) if results.empty() else results.get()


def as_accurate(alpha: float, wanted: float, theirs: float, data: tuple[np.ndarray, ...]) -> None:
    """A peer that stops early is quick but less accurate. So stop ours where it first does as well."""
    for epochs in range(1, MOST_EPOCHS):
        ours, accuracy = min(fit_and_score(Softmax(alpha=alpha, max_iter=epochs), data) for _ in range(3))
        if accuracy >= wanted:
            title = f"`Softmax(max_iter={epochs})`, the first that is as accurate"
            row(title, f"{accuracy:.2%}", duration(ours), f"{theirs / ours:.0f}x as fast as that")
            return


def compare(title: str, data: tuple[np.ndarray, ...]) -> None:
    heading(
        f"{title}: {data[0].shape[0]:,} x {data[0].shape[1]:,}",
        "Model",
        "Test accuracy",
        "Time",
        "Over ours with alpha given",
    )
    n = len(data[0])
    for kind in Softmax, LinearSVM:
        kind(max_iter=1).fit(data[0][::50], data[1][::50])
        searched, found = fit_and_score(automatic := kind(), data)
        alpha = automatic.alpha_
        ours, accuracy = min(fit_and_score(kind(alpha=alpha), data) for _ in range(3))
        row(f"`{kind.__name__}(alpha={alpha:.2g})`", f"{accuracy:.2%}", duration(ours), "")
        row('the same, `alpha="auto"`', f"{found:.2%}", duration(searched), f"{searched / ours:.1f}x")
        best = max(fit_and_score(clone(automatic).set_params(alpha=alpha * 3.0**k), data)[1] for k in range(-3, 4))
        row("the best of seven alphas, by test accuracy", f"{best:.2%}", "", "")
        peers = {
            "`LogisticRegression()`": LogisticRegression(),
            "`LogisticRegression`, converged": LogisticRegression(alpha=2 * alpha * n, max_iter=10_000),
        }
        if kind is LinearSVM:
            peers = {
                "`LinearSVC`": LinearSVC(C=1 / (2 * alpha * n)),
                "`SGDClassifier`": SGDClassifier(alpha=2 * alpha, random_state=0),
            }
        for name, peer in peers.items():
            theirs, accuracy = capped(peer, data)
            row(
                name,
                "stopped" if theirs == CAP else f"{accuracy:.2%}",
                duration(theirs),
                f"{theirs / ours:.0f}x",
            )
            if name == "`LogisticRegression()`":
                as_accurate(alpha, accuracy, theirs, data)


if __name__ == "__main__":
    train, labels = arrays("cifar10", "train")
    test, answers = arrays("cifar10", "test")
    order = np.random.default_rng(0).permutation(len(train))
    train = train[order]
    labels = labels[order]
    words = FeatureStack([BagOfVisualWords(256)], n_jobs=-1).fit(train[:2000])
    features = {  # fewer rows of the wide one, so that the peers finish
        "HOG + hue": (
            lambda batch: np.hstack([HOG().transform(batch), ColorHistogram("hue").transform(batch)]),
            50_000,
        ),
        "Words": (words.transform, 12_000),
    }
    with threadpool_limits(1):
        for title, (extract, n) in features.items():
            if title in sys.argv or len(sys.argv) == 1:
                compare(title, (extract(train[:n]), labels[:n], extract(test), answers))
