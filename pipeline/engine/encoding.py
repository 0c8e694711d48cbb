"""From prepared pixels to float16 features. Training and prediction both get theirs here."""

import numpy as np

from ...data.arrays import writable
from ...data.support.threads import spans
from ...features.cache.entries import Entry
from ...features.cache.keys import key
from ...features.kernels.half import narrow
from ...features.stack import FeatureStack
from ...features.state import arrays_of, settings_of
from ..linear.rows import Rows
from .images import PreparedImages
from .reading import shard_rows
from .work import Work

HALF_BYTES = 2
KERNEL_MEMORY = 20e6  # packed codebooks and other scratch arrays
WORKING_BYTES = 5 * 4  # for each feature being made: float32 for a view, the sum, its root, the stack's row, and slack


def half_features(stack: FeatureStack, batch: np.ndarray) -> np.ndarray:
    """A batch's features, rounded to float16."""
    bits = np.empty((len(batch), stack.n_features_out_), np.uint16)
    for rows in spans(len(batch), stack.chunk_rows(batch.shape[1:])):
        narrow(stack.vectors(writable(batch[rows])).reshape(-1), bits[rows].reshape(-1))
    return bits.view(np.float16)


def encoding_memory(stack: FeatureStack, n_images: int) -> float:
    """About the bytes that `half_features` needs."""
    shape = tuple(stack.shape_.tolist())
    at_a_time = min(n_images, stack.chunk_rows(shape))
    for_each = WORKING_BYTES * stack.n_features_out_ + stack.working_memory(shape)
    return KERNEL_MEMORY + HALF_BYTES * stack.n_features_out_ * n_images + for_each * at_a_time


def _encode_shard(stack: FeatureStack, task: tuple[str, np.ndarray]) -> tuple[str, Entry]:
    stack_key, batch = task
    return key(stack_key, batch), Entry({"features": half_features(stack, batch)})


def extract_features(stack: FeatureStack, images: PreparedImages) -> Rows:
    """Every image's features, in float16 shards on disk.

    No key could cover all that a user's own extractor may depend on, so its features are always made afresh.
    """
    reusable = not stack.custom_parts
    stack_key = key(settings_of(stack), *arrays_of(stack, "").values()) if reusable else ""
    chunk_rows = shard_rows(images.preparation)
    work = Work(
        "Extracting features",
        function=_encode_shard,
        shared=stack,
        task=lambda rows: (stack_key, images.take(rows)),
        n_images=len(images),
        chunk_rows=chunk_rows,
        memory=encoding_memory(stack, chunk_rows),
    )
    shards = images.workspace.shards(
        work,
        key=lambda rows: key(stack_key, images.take(rows)),
        row_bytes=HALF_BYTES * stack.n_features_out_,
        reusable=reusable,
    )
    return Rows(*(shard.arrays["features"] for shard in shards))
