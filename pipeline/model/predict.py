"""Put a question to a fitted model about any number of images, holding only a few chunks of them at a time."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from ...data.inputs import Images, as_images, note_unused_parts, refuse, with_unused_parts
from ...data.support.libraries import single_threaded_libraries
from ...data.support.threads import WINDOW, spans
from ..engine.cluster import active_client
from ..engine.encoding import encoding_memory
from ..engine.reading import ReadingPlan, ReadingTask
from ..engine.resources import Resources
from ..engine.work import Work, perform
from .fitted import Encoded, FittedModel

CHUNKS_PER_THREAD = 2  # at least, so that even a few images keep every thread busy
MOST_CHUNK_FEATURES = 2**21  # 8 MB of floats, which stays in the shared cache
FLOAT_BYTES = 4
LITTLE_MEMORY = 50e6  # not worth the time that it takes to find the budget
DESCRIPTION = "Applying the model"

Question = Callable[[FittedModel, Encoded], Any]  # such as FittedModel.labels


class Chunk(NamedTuple):
    """The answer about some consecutive images. Its rows for bad images mean nothing."""

    answer: Any
    n_images: int
    errors: dict[int, str]  # by position in the chunk
    unused: dict[str, list[int]]  # likewise, from `with_unused_parts`


def feature_vectors(model: FittedModel, encoded: Encoded) -> np.ndarray:
    """The question whose answer is the features themselves."""
    return encoded.features


def collect(model: FittedModel, question: Question, images: Any, resources: Resources) -> np.ndarray:
    """The answers for all the images, as one array. If any are bad, one error names them all."""
    images = as_images(images)
    answers = []
    errors: dict[int, str] = {}
    start = 0
    for chunk in stream(model, question, images, resources):
        answers.append(chunk.answer)
        errors |= {start + position: error for position, error in chunk.errors.items()}
        start += chunk.n_images
    refuse(images, errors)
    return answers[0] if len(answers) == 1 else np.concatenate(answers)


def stream(model: FittedModel, question: Question, images: Images, resources: Resources) -> Iterator[Chunk]:
    """The answers, chunk by chunk and in order. A bad image raises nothing, and is listed in its chunk."""
    start = 0
    unused: dict[str, list[int]] = defaultdict(list)
    for chunk in _chunks(model, question, images, resources):
        for field, positions in chunk.unused.items():
            unused[field] += [start + position for position in positions]
        start += chunk.n_images
        yield chunk
    note_unused_parts(images, unused)


def _chunks(model: FittedModel, question: Question, images: Images, resources: Resources) -> Iterator[Chunk]:
    if len(images) <= 1 and not active_client():  # planning would take longer than a small image does
        if model.least_memory > LITTLE_MEMORY:
            resources.require_memory(model.least_memory, DESCRIPTION)
        with single_threaded_libraries(opencv_too=True) if resources.n_jobs == 1 else nullcontext():
            chunk = _answer((model, question), ReadingTask(images))
        yield chunk
        return
    work = _plan(model, question, images, resources)
    with single_threaded_libraries(opencv_too=resources.threads == 1):  # the chunks have the threads
        yield from perform(work, spans(work.n_images, work.chunk_rows), resources)


def _plan(model: FittedModel, question: Question, images: Images, resources: Resources) -> Work:
    reading = ReadingPlan(images, model.preparation)
    width = model.stack.n_features_out_
    fair_share = math.ceil(len(images) / (CHUNKS_PER_THREAD * resources.threads))
    chunk_rows = max(1, min(reading.chunk_rows, fair_share, MOST_CHUNK_FEATURES // width))
    matrices = 1 + WINDOW if question is feature_vectors else 1  # answers wait in line until they are taken
    memory = reading.memory + encoding_memory(model.stack, chunk_rows) + matrices * chunk_rows * width * FLOAT_BYTES
    return Work(DESCRIPTION, _answer, (model, question), reading.task, len(images), chunk_rows, memory)


def _answer(shared: tuple[FittedModel, Question], task: ReadingTask) -> Chunk:
    model, question = shared
    prepared = task.read(model.preparation)
    answer = question(model, model.encode(prepared))
    return Chunk(answer, len(prepared.pixels), model.errors(prepared), with_unused_parts(prepared.facts))
