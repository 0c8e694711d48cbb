"""Apply a fitted model to any number of images, holding only a few chunks at a time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..data.inputs import Images
from ..data.prepare import Prepared
from ..data.threads import WINDOW, blas_threads, spans, thread_count
from .cluster import active_client
from .linear.rows import widened
from .pictures import encoding_memory, halves, read_task, reading, refuse
from .run import memory_budget, perform

if TYPE_CHECKING:
    from .classifier import ImageClassifier


class Chunk(NamedTuple):
    """What was asked for about consecutive images; None for the rest. The rows of bad images mean nothing."""

    n: int
    errors: dict[int, str]  # by position in the chunk
    features: Any
    scores: Any  # (n, classes), also for two
    distances: Any  # from the training set; above 1 is unfamiliar


def class_scores(model: "ImageClassifier", features: np.ndarray) -> np.ndarray:
    """`(n, classes)`. Two classes get half the one score each, with opposite signs."""
    scores = features @ model.classifier_.coef_.T + model.classifier_.intercept_
    return scores * np.array([-0.5, 0.5]) if len(model.classes_) == 2 else scores


def apply(model: "ImageClassifier", prepared: Prepared, wanted: tuple[str, ...]) -> Chunk:
    """Everything that follows reading."""
    features = widened(halves(model.features_, prepared.pixels))
    return Chunk(
        len(features),
        prepared.errors | model.preparation_.objections(prepared.facts, model.darkest_),
        features if "features" in wanted else None,
        class_scores(model, features) if "scores" in wanted else None,
        model.familiarity_.distances(features, prepared.facts["grain"]) if "distances" in wanted else None,
    )


def _run_task(shared: tuple["ImageClassifier", tuple[str, ...]], task: Any) -> Chunk:
    model, wanted = shared
    return apply(model, read_task(model.preparation_, task), wanted)


def stream(model: "ImageClassifier", images: Images, wanted: tuple[str, ...], strict: bool) -> Iterator[Chunk]:
    """The chunks in order. If `strict`, bad images are named together at the end."""
    start, errors = 0, dict[int, str]()
    for chunk in _chunks(model, images, wanted):
        errors |= {start + position: error for position, error in chunk.errors.items() if strict}
        start += chunk.n
        yield chunk
    refuse(images, errors)


def _chunks(model: "ImageClassifier", images: Images, wanted: tuple[str, ...]) -> Iterator[Chunk]:
    if len(images) <= 1 and not active_client():
        yield _run_task((model, wanted), (images, []))
        return
    work, width = reading(images, model.preparation_), len(model.features_.mean_)
    rows = max(1, min(work.rows, -(-len(images) // (2 * thread_count(model.n_jobs))), 2**21 // width))
    memory = (
        work.memory + encoding_memory(model.features_, rows) + 4 * rows * width * (1 + WINDOW * ("features" in wanted))
    )
    work = work._replace(description="Applying the model", function=_run_task, shared=(model, wanted), memory=memory)
    with blas_threads(1):  # the chunks have the threads
        yield from perform(work, spans(len(images), rows), model.n_jobs, memory_budget(model.memory))
