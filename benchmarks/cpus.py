"""CIFAR-10 from start to end on this CPU, or with CPU=avx2 on a plainer one; and two trainings side by side."""

import json
import math
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import accuracy
from common import VISWORD, arrays, duration, heading, measure, row, seconds, source, tiles

from visword.features import BagOfVisualWords
from visword.features.kernels import cpu


def whole_runs(scratch: str) -> None:
    _, unit = accuracy.tutorial(*arrays("cifar10", "train"), *arrays("cifar10", "test"))
    title = f"CIFAR-10 on two threads, with `{cpu.chosen()}` (T = {unit:.1f} s)"
    heading(title, "Preset", "Test accuracy", "Fit and score", "Again, from the cache")
    for preset in "fast", "default":
        command = [sys.executable, accuracy.__file__, "cifar10", preset, 0]
        first, again = (json.loads(measure(command, VISWORD_CACHE=scratch).output) for _ in range(2))
        times = (f"{duration(run['seconds'])}, {run['seconds'] / unit:.2f} T" for run in (first, again))
        row(f"`{preset}`", f"{first['accuracy']:.1%}", *times)


def encoders(scratch: str) -> None:
    heading("1,024 words of 6x6 on a 32x32 RGB image, on one thread", "Path", "Time", "Over float32 of that width")
    batch = tiles(32, 32, 128)
    words = BagOfVisualWords(1024).fit(batch)
    times = dict.fromkeys((name for name in cpu.available() if "avx" in name), math.inf)
    for name in list(times) * 3:  # in turns, so that a busy moment does not fall on one alone
        with mock.patch.dict(os.environ, VISWORD_ENCODER=name):
            times[name] = min(times[name], seconds(lambda: words.transform(batch)) / len(batch))
    for name, time in times.items():
        row(f"`{name}`", duration(time), f"{times['float32-' + name.split('-')[1]] / time:.2f}x")


def side_by_side(scratch: str) -> None:
    heading("`visword train --preset fast` on all cores", "Set", "Alone", "The slower of two at once")
    for name in "sample", "cifar10":
        command = [*VISWORD, "train", source(name), "--preset", "fast", "--no-cache", "-o"]
        alone = min(measure([*command, f"{scratch}/alone"]).seconds for _ in range(2))
        with ThreadPoolExecutor(2) as pool:
            both = max(run.seconds for run in pool.map(measure, [[*command, f"{scratch}/{one}"] for one in "ab"]))
        row(name, duration(alone), f"{duration(both)} ({both / alone:.2f}x)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in whole_runs, encoders, side_by_side:
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part(folder)
