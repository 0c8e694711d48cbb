"""The large jobs, through the command line. They write about 20 GB to the temporary folder."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from common import VISWORD, Usage, arrays, duration, heading, measure, row, write_images, write_photographs
from distributed import Client

SHIFTS = [(0, 0), (2, 2), (2, -2), (-2, 2), (-2, -2)]


def train(scratch: Path, data: Path, *flags: object) -> Usage:
    return measure([*VISWORD, "train", data, "-o", scratch / "model", "--json", *flags])


def report(name: str, usage: Usage, base: Usage | None = None) -> None:
    ratio = f" ({usage.seconds / base.seconds:.2f}x)" if base else ""
    accuracy = f"{json.loads(usage.output)['accuracy']:.1%}" if usage.output.startswith("{") else ""
    row(name, duration(usage.seconds) + ratio, f"{usage.anonymous:.2f} GB", f"{usage.resident:.2f} GB", accuracy)


def many_files(scratch: Path) -> None:
    images, labels = arrays("cifar10", "train")
    write_images(scratch / "cifar/test", *arrays("cifar10", "test"))
    write_images(scratch / "cifar/train", images, labels)
    flags = "--preset", "fast", "--memory", "2GB"
    report("50,000 files, `fast`, `--memory 2GB`", base := train(scratch, scratch / "cifar", *flags))
    model = (scratch / "model").read_bytes()

    os.environ["VISWORD_CACHE"] = str(cache := scratch / "resumed")
    with subprocess.Popen([*VISWORD, "train", scratch / "cifar", "-o", scratch / "model", *flags]) as process:
        while sum(path.stat().st_size > 3e6 for path in cache.glob("*/*.arrays")) < 49:  # half of the feature shards
            time.sleep(0.02)
        process.kill()
    again = train(scratch, scratch / "cifar", *flags)
    shards = json.loads(again.output)["shards"]
    same = (scratch / "model").read_bytes() == model
    if not same:
        raise SystemExit("The resumed run gave another model.")
    total = shards["reused"] + shards["made"]
    report(f"The same, resumed with {shards['reused']} of its {total} shards in the cache", again, base)

    os.environ["VISWORD_CACHE"] = str(scratch / "cache500")
    padded = np.pad(images, [(0, 0), (2, 2), (2, 2), (0, 0)], "reflect")
    moved = (
        padded[i, 2 + y : 34 + y, 2 + x : 34 + x][:, ::side]
        for y, x in SHIFTS
        for side in (1, -1)
        for i in range(len(images))
    )
    write_images(scratch / "cifar/train", moved, np.tile(labels, 10))  # the first 50,000 are the ones that were there
    report("500,000 files, `fast`, `--memory 2GB`", train(scratch, scratch / "cifar", *flags), base)


def many_classes(scratch: Path) -> None:
    """Each class is one of CIFAR-10's, turned and with its channels in another order."""
    images, labels = arrays("cifar10", "train")
    order = np.random.default_rng(0).permutation(len(images))
    base = None
    for count in 10, 50, 200:
        chosen = order[: 100 * count]
        kinds = np.arange(len(chosen)) % (count // 10)
        channels = [(0, 1, 2), (1, 2, 0), (2, 0, 1), (0, 2, 1), (1, 0, 2)]
        changed = (
            np.rot90(images[i], kind % 4)[..., channels[kind // 4]] for i, kind in zip(chosen, kinds, strict=True)
        )
        write_images(scratch / str(count), changed, np.char.add(labels[chosen], kinds.astype(str)))
        report(f"{count} classes of 100 images, `default`", usage := train(scratch, scratch / str(count)), base)
        base = base or usage


@contextmanager
def cluster(scratch: Path, workers: int) -> Iterator[str]:
    file = scratch / f"scheduler{workers}.json"
    shared = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        str(file),
    ]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * workers]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *command, *shared], stderr=subprocess.DEVNULL)
        for command in commands
    ]
    try:
        with Client(scheduler_file=str(file), set_as_default=False) as client:
            client.wait_for_workers(workers)
            address = client.scheduler.address
        yield address
    finally:
        for process in processes:
            process.kill()


def photographs(scratch: Path) -> None:
    write_photographs(scratch / "photos", 2000)
    report("2,000 photographs of 12 megapixels, `default`", train(scratch, scratch / "photos"))
    base = None
    for workers in 1, 2:
        with cluster(scratch, workers) as address:
            usage = train(scratch, scratch / "photos", "--no-cache", "--scheduler", address)
        report(f"The same with one-thread Dask workers: {workers}", usage, base)
        base = base or usage


if __name__ == "__main__":
    heading("Large jobs", "Job", "Time", "Anonymous memory", "With mapped shards", "Accuracy")
    for part in many_files, many_classes, photographs:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as temporary:
                os.environ["VISWORD_CACHE"] = str(Path(temporary, "cache"))
                part(Path(temporary))
