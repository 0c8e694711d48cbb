"""A set of images, decoded once, prepared, and kept on disk in shards."""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np

from ...data.facts import is_readable
from ...data.inputs import Images, note_skipped, note_unused_parts, refuse, source_digest, with_unused_parts
from ...data.prepare import Preparation
from ...data.support.threads import spans
from ...features.cache.entries import Entry
from ...features.cache.keys import key
from .reading import ReadingPlan, ReadingTask, shard_rows
from .work import Work
from .workspace import Workspace


def _pixels_key(preparation: Preparation, source_digests: list[bytes]) -> str:
    return key("pixels", astuple(preparation), *source_digests)


def _read_shard(preparation: Preparation, task: ReadingTask) -> tuple[str, Entry]:
    prepared = task.read(preparation)
    entry = Entry({"pixels": prepared.pixels, "facts": prepared.facts.view(np.uint8)}, list(prepared.errors.items()))
    # Keyed by the bytes that were decoded, in case a file has changed since it was looked up.
    return _pixels_key(preparation, prepared.sources), entry


@dataclass(frozen=True)
class PreparedImages:
    """Some of a list of images, as the preparation makes them."""

    workspace: Workspace
    preparation: Preparation
    sources: Images  # the whole list, as it was given
    shards: list[np.ndarray]  # the pixels of all the sources; every shard but the last is as long as the first
    source_facts: np.ndarray
    source_errors: dict[int, str]
    index: np.ndarray  # which of the sources these are

    @classmethod
    def read(cls, workspace: Workspace, images: Images, preparation: Preparation) -> Self:
        """Decode and prepare images, or find them in the cache. A bad one raises nothing until `usable` is asked."""
        plan = ReadingPlan(images, preparation)
        everything = np.arange(len(images))
        if preparation.keeps(images):
            chunks = spans(len(images), plan.chunk_rows)
            facts = np.concatenate([preparation.read(images[rows]).facts for rows in chunks])
            return cls(workspace, preparation, images, [images.reshape(-1, *preparation.shape)], facts, {}, everything)

        work = Work("Reading", _read_shard, preparation, plan.task, len(images), plan.chunk_rows, plan.memory)
        entries = workspace.shards(
            work,
            key=lambda rows: _pixels_key(preparation, [source_digest(item) for item in images[rows]]),
            row_bytes=math.prod(preparation.shape),
        )
        shards = [entry.arrays["pixels"] for entry in entries]
        facts = np.concatenate([entry.arrays["facts"].view(preparation.facts_type) for entry in entries])
        errors = {
            number * len(shards[0]) + row: error for number, entry in enumerate(entries) for row, error in entry.notes
        }
        return cls(workspace, preparation, images, shards, facts, errors, everything)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def facts(self) -> np.ndarray:
        """The `Facts` of each image, as one array."""
        return self.source_facts[self.index]

    def subset(self, index: np.ndarray | slice) -> Self:
        """Some of the images, without a copy."""
        return replace(self, index=self.index[index])

    def prepared_by(self, preparation: Preparation) -> PreparedImages:
        """The same images with this preparation. They are read again only if it is another."""
        if preparation == self.preparation:
            return self
        again = PreparedImages.read(self.workspace, self.sources, preparation).subset(self.index)
        again.usable(skip=False)
        return again

    def usable(self, skip: bool, darkest: float | None = None) -> np.ndarray:
        """The positions of the images that could be read. Given `darkest`, their range must suit the model too.

        The others are named in an error or, if `skip`, in warnings.
        """
        facts = self.facts
        errors = {source: self.source_errors[source] for source in self.index[~is_readable(facts)].tolist()}
        if darkest is not None:
            objections = self.preparation.objections(facts, darkest)
            errors |= {int(self.index[position]): why for position, why in objections.items()}
        advice = "Replace it" if len(errors) == 1 else "Replace them"
        if len(errors) == len(self):
            refuse(self.sources, errors, f"{advice}.")
        if not skip:
            refuse(self.sources, errors, f"{advice}, or pass --skip-unreadable.")
        note_skipped(self.sources, errors)
        if darkest is not None:
            unused = with_unused_parts(facts)
            note_unused_parts(self.sources, {field: self.index[some].tolist() for field, some in unused.items()})
        return np.flatnonzero(~np.isin(self.index, list(errors)))

    def batches(self) -> Iterator[np.ndarray]:
        """The prepared pixels of all the images, a few megabytes at a time."""
        return map(self.take, spans(len(self), shard_rows(self.preparation)))

    def are_all_the_same(self) -> bool:
        """Whether every image has become the same picture."""
        first = self.take(slice(1))
        return all((batch == first).all() for batch in self.batches())

    def take(self, index: np.ndarray | slice) -> np.ndarray:
        """The prepared pixels of some of the images, as a batch."""
        shard, row = np.divmod(self.index[index], len(self.shards[0]))
        batch = np.empty((len(row), *self.preparation.shape), np.uint8)
        for number in np.unique(shard):
            batch[shard == number] = self.shards[number][row[shard == number]]
        return batch
