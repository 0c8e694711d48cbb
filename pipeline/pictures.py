"""A set of images, decoded once, prepared, and kept on disk in shards; and their features, likewise."""

import os
from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np

from ..data.arrays import writable
from ..data.errors import DataError
from ..data.inputs import FACTS, Images, is_path, name_of, pick, pixel_count, source_digest
from ..data.prepare import Preparation, Prepared
from ..data.progress import log
from ..data.threads import spans
from ..features.cache import key
from ..features.entries import Entry
from ..features.kernels.half import narrow
from ..features.stack import FeatureStack
from ..features.state import arrays_of, settings_of
from .cluster import active_client
from .linear.rows import Rows
from .run import Run, Work

CHUNK_PIXELS = 2**19  # at the working size
CHUNK_SOURCE_PIXELS = 2**24
BYTES_PER_SOURCE_PIXEL = 12  # the copies that decoding holds at once


def sample_of(images: Images, count: int) -> Images:
    """Up to `count` images, evenly spaced."""
    return (
        pick(images, np.unique(np.linspace(0, len(images) - 1, count).astype(int))) if len(images) > count else images
    )


def chunk_rows(shape: tuple[int, ...]) -> int:
    """Images in a shard of features."""
    return int(np.clip(CHUNK_PIXELS // (shape[0] * shape[1]), 8, 512))


def reading(images: Images, preparation: Preparation) -> Work:
    """The work of decoding images. Large ones come in small chunks, so that the work can be shared and resumed."""
    pixels, remote = max(map(pixel_count, sample_of(images, 8)), default=1), bool(active_client())
    rows = min(chunk_rows(preparation.shape), max(8, CHUNK_SOURCE_PIXELS // pixels))

    def task(rows: slice) -> tuple[Images, list[int]]:
        if not remote or isinstance(images, np.ndarray):
            return images[rows], []
        items = [os.path.abspath(item) if is_path(item) else item for item in images[rows]]
        return items, [i for i, item in enumerate(items) if is_path(item) and os.access(item, os.R_OK)]

    memory = BYTES_PER_SOURCE_PIXEL * pixels + rows * np.prod(preparation.shape)
    return Work("Reading", _read_shard, preparation, task, len(images), rows, float(memory))


def read_task(preparation: Preparation, task: tuple[Images, list[int]]) -> Prepared:
    """Read a chunk, given the positions of the files that the machine which sent it can see."""
    images, visible = task
    for path in (images[position] for position in visible if not os.access(images[position], os.R_OK)):
        raise DataError(f"A worker cannot see {path}. Every worker needs the images at the same path as this machine.")
    return preparation.read(images)


def _read_key(preparation: Preparation, sources: list[bytes]) -> str:
    return key("pixels", astuple(preparation), *sources)


def _read_shard(preparation: Preparation, task: tuple[Images, list[int]]) -> tuple[str, Entry]:
    pixels, facts, errors, sources = read_task(preparation, task)
    # Keyed by the bytes that were decoded, in case a file has changed since it was looked up.
    return _read_key(preparation, sources), Entry(
        {"pixels": pixels, "facts": facts.view(np.uint8)}, list(errors.items())
    )


def halves(stack: FeatureStack, batch: np.ndarray) -> np.ndarray:
    """A batch's features, rounded to float16. Every path through `ImageClassifier` gets them here."""
    out = np.empty((len(batch), len(stack.mean_)), np.uint16)
    for rows in spans(len(batch), stack.chunk_rows(batch.shape[1:])):
        vectors = np.empty(out[rows].shape, np.float32)
        stack.encode(writable(batch[rows]), vectors)
        narrow(vectors.reshape(-1), out[rows].reshape(-1))
    return out.view(np.float16)


def _encode_shard(stack: FeatureStack, task: tuple[str, np.ndarray]) -> tuple[str, Entry]:
    return key(*task), Entry({"features": halves(stack, task[1])})


def encoding_memory(stack: FeatureStack, rows: int) -> float:
    """About the bytes that encoding a chunk needs."""
    return 30e6 + len(stack.mean_) * (2 * rows + 20 * stack.chunk_rows(tuple(stack.shape_)))


def refuse(images: Images, errors: dict[int, str], way_out: str = "") -> None:
    """Raise one error that names every bad image."""
    if errors:
        lines = [f"{name_of(images, position)}: {error}" for position, error in sorted(errors.items())]
        lead = [f"{len(lines):,} images cannot be used:"] if len(lines) > 1 else []
        raise DataError("\n".join([*lead, *lines, way_out]).strip())


@dataclass(frozen=True)
class Pictures:
    """Some of a list of images: `index` says which."""

    run: Run
    sources: Images
    preparation: Preparation
    parts: list[np.ndarray]  # the prepared pixels of all the sources
    all_facts: np.ndarray
    all_errors: dict[int, str]
    index: np.ndarray

    @classmethod
    def read(cls, run: Run, images: Images, preparation: Preparation) -> Self:
        """Decode and prepare images, or find them in the cache."""
        work, index = reading(images, preparation), np.arange(len(images))
        if preparation.keeps(images):
            facts = np.concatenate([preparation.read(images[rows]).facts for rows in spans(len(images), work.rows)])
            return cls(run, images, preparation, [images.reshape(-1, *preparation.shape)], facts, {}, index)
        shards = run.shards(
            work,
            lambda rows: _read_key(preparation, [source_digest(item) for item in images[rows]]),
            int(np.prod(preparation.shape)),
        )
        parts = [shard.arrays["pixels"] for shard in shards]
        errors = {n * len(parts[0]) + i: error for n, shard in enumerate(shards) for i, error in shard.notes}
        facts = np.concatenate([shard.arrays["facts"].view(FACTS) for shard in shards])
        return cls(run, images, preparation, parts, facts, errors, index)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def facts(self) -> np.ndarray:
        return self.all_facts[self.index]

    @property
    def images(self) -> Images:
        """The images as they were given."""
        return pick(self.sources, self.index)

    def subset(self, index: np.ndarray) -> Self:
        """Some of the pictures, without a copy."""
        return replace(self, index=self.index[index])

    def under(self, preparation: Preparation) -> "Pictures":
        """The same pictures with this preparation. They are read again only if it is another."""
        if preparation == self.preparation:
            return self
        again = Pictures.read(self.run, self.sources, preparation).subset(self.index)
        again.usable(skip=False)
        return again

    def usable(self, skip: bool, darkest: float | None = None) -> np.ndarray:
        """The positions of the pictures that could be read. Given `darkest`, their range must suit the model too."""
        errors = {i: self.all_errors[i] for i in self.index[self.facts["bits"] == 0].tolist()}
        if darkest is not None:
            errors |= {int(self.index[i]): why for i, why in self.preparation.objections(self.facts, darkest).items()}
        if not skip or len(errors) == len(self):
            it = "it" if len(errors) == 1 else "them"
            refuse(
                self.sources,
                errors,
                f"Replace {it}{'' if len(errors) == len(self) else ', or pass --skip-unreadable'}.",
            )
        for position, error in errors.items():
            log.warning(f"Skipped {name_of(self.sources, position)}: {error}")
        return np.flatnonzero(~np.isin(self.index, list(errors)))

    def take(self, index: np.ndarray | slice) -> np.ndarray:
        """The prepared pixels of some of the pictures, as a batch."""
        part, row = np.divmod(self.index[index], len(self.parts[0]))
        batch = np.empty((len(row), *self.preparation.shape), np.uint8)
        for number in np.unique(part):
            batch[part == number] = self.parts[number][row[part == number]]
        return batch

    def features(self, stack: FeatureStack) -> Rows:
        """Every picture's features, in float16 shards on disk."""
        fitted, rows = key(settings_of(stack), *arrays_of(stack, "").values()), chunk_rows(self.preparation.shape)

        def task(rows: slice) -> tuple[str, np.ndarray]:
            return fitted, self.take(rows)

        work = Work("Extracting features", _encode_shard, stack, task, len(self), rows, encoding_memory(stack, rows))
        shards = self.run.shards(work, lambda rows: key(*task(rows)), 2 * len(stack.mean_))
        return Rows(*(shard.arrays["features"] for shard in shards))
