"""Decoding and preparing images, as work that threads or a cluster can share."""

import math
import os
from typing import Any, NamedTuple

import numpy as np

from ...data.inputs import Images, content_of, evenly_spaced, is_path, pixel_count
from ...data.prepare import Preparation, Prepared
from ...data.support.errors import DataError
from ...data.support.scratch import as_known
from .cluster import active_client

# A chunk is long enough that handing it out costs little, and short enough to share among threads and to resume.
CHUNK_PIXELS = 2**19  # at the working size
CHUNK_SOURCE_PIXELS = 2**24  # before the images are shrunk
FEWEST_CHUNK_ROWS = 8
MOST_CHUNK_ROWS = 512
MEASURED_IMAGES = 8  # whose headers are taken to speak for all
BYTES_PER_SOURCE_PIXEL = 12  # the copies that decoding holds at once, for three channels


class ReadingTask(NamedTuple):
    """A chunk of images, for this process or for a worker."""

    images: Images
    visible: tuple[str, ...] = ()  # files that the sender can open, so that a worker which cannot is at fault

    def read(self, preparation: Preparation) -> Prepared:
        """Decode and prepare the images."""
        for path in self.visible:
            if not os.access(path, os.R_OK):
                raise DataError(
                    f"A worker cannot see {path}. Every worker needs the images at the same path as this machine."
                )
        return preparation.read(self.images)


def shard_rows(preparation: Preparation) -> int:
    """How many prepared images make a chunk."""
    return int(np.clip(CHUNK_PIXELS // (preparation.height * preparation.width), FEWEST_CHUNK_ROWS, MOST_CHUNK_ROWS))


class ReadingPlan:
    """How to read some images: `chunk_rows` at a time, in `memory` bytes. Large ones come in small chunks."""

    def __init__(self, images: Images, preparation: Preparation) -> None:
        self._images = images
        self._remote = bool(active_client())
        source_pixels = max(map(pixel_count, evenly_spaced(images, MEASURED_IMAGES)), default=1)
        self.chunk_rows = min(shard_rows(preparation), max(FEWEST_CHUNK_ROWS, CHUNK_SOURCE_PIXELS // source_pixels))
        triples = math.ceil(max(preparation.bands.counts) / 3) if preparation.bands else 1
        self.memory = BYTES_PER_SOURCE_PIXEL * triples * source_pixels + self.chunk_rows * math.prod(preparation.shape)

    def task(self, rows: slice) -> ReadingTask:
        """The task for one chunk. A worker has another working folder, so it gets absolute paths."""
        if not self._remote or isinstance(self._images, np.ndarray):
            return ReadingTask(self._images[rows])
        items: list[Any] = list(map(_for_a_worker, self._images[rows]))
        return ReadingTask(items, visible=tuple(item for item in items if is_path(item) and os.access(item, os.R_OK)))


def _for_a_worker(item: Any) -> Any:
    """A worker reads files itself, but for those of an archive, which was unpacked on this machine alone."""
    is_shared = is_path(item) and as_known(os.fspath(item)) == os.fspath(item)
    return os.path.abspath(item) if is_shared else content_of(item)
