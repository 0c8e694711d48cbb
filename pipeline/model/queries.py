"""Choose the images whose labels would teach a model most: it is unsure of them, and they are unlike each other.

The least sure ones alone would be much alike. So from a shortlist of those, each next one is the image that most
shortens the distances from the shortlist to the nearest training image or earlier choice. A distance counts by the
square of the doubt about its image.
"""

import heapq
from collections.abc import Iterator

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from .fitted import Encoded, FittedModel

MOST = 500  # images at a time; a model should be trained again long before that many are labelled
SHORTLIST = 10  # times as many as are wanted. From 5 to 30 did about as well, and fewer did worse
HELD = 2000  # at least, in case most of the least sure are near-copies
SAME = 0.02  # the squared distance between near-copies, as a share of that between typical training images


def describe(model: FittedModel, encoded: Encoded) -> np.ndarray:
    """The question whose answer is a record of what `choose` needs of each image."""
    predictions = model.predictions(encoded)
    second, first = np.sort(predictions.probabilities, axis=1)[:, -2:].T
    fields = {
        "position": np.arange(len(first)),
        "picture": encoded.facts["picture"],
        "doubt": 1 - (first - second),
        "class_number": predictions.class_numbers,
        "confidence": predictions.confidence,
        "sketch": model.familiarity.sketches(encoded.features),
    }
    records = np.empty(len(first), [(name, values.dtype, values.shape[1:]) for name, values in fields.items()])
    for name, values in fields.items():
        records[name] = values
    return records


def least_sure(chunks: Iterator[np.ndarray], count: int) -> np.ndarray:
    """Enough records to choose `count` from, once for each picture, and the least sure first. No more are ever held."""
    enough = max(HELD, 2 * SHORTLIST * count)

    def best_of(parts: list[np.ndarray]) -> np.ndarray:
        records = np.concatenate(parts)
        firsts = np.sort(np.unique(records["picture"], return_index=True)[1])
        return records[firsts[np.argsort(-records["doubt"][firsts], kind="stable")[:enough]]]

    held: list[np.ndarray] = []
    for chunk in chunks:
        held.append(chunk)
        if sum(map(len, held)) > 2 * enough:
            held = [best_of(held)]
    return best_of(held)


def _squares(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return euclidean_distances(first, second, squared=True)


def choose(records: np.ndarray, references: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` of the records from `least_sure`, the best first. `references` are sketches of training images."""
    shortlist = records[_without_near_copies(records["sketch"], references, count)]
    sketches = shortlist["sketch"]
    distances = euclidean_distances(sketches)
    to_nearest = euclidean_distances(sketches, references).min(axis=1)
    weights = shortlist["doubt"] ** 2 + np.finfo(np.float32).eps

    # What an image would add can only fall as others are chosen, so most need not be worked out again.
    queue = [(-np.inf, row) for row in range(len(shortlist))]
    chosen: list[int] = []
    while queue and len(chosen) < count:
        _, row = heapq.heappop(queue)
        gain = weights @ np.maximum(to_nearest - distances[row], 0)
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, row))
        else:
            chosen.append(row)
            to_nearest = np.minimum(to_nearest, distances[row])
    return shortlist[chosen]


def _without_near_copies(sketches: np.ndarray, references: np.ndarray, count: int) -> list[int]:
    """The first rows that repeat neither a reference nor an earlier row; and others, if those are too few."""
    same = SAME * np.median(_squares(references, references))
    is_new = _squares(sketches, references).min(axis=1) > same
    lengths = np.einsum("ij,ij->i", sketches, sketches)
    kept: list[int] = []
    for row in range(len(sketches)):
        if is_new[row] and len(kept) < SHORTLIST * count:
            kept.append(row)
            is_new[row:] &= lengths[row:] + lengths[row] - 2 * (sketches[row:] @ sketches[row]) > same
    return kept + np.setdiff1d(np.arange(len(sketches)), kept)[: max(count - len(kept), 0)].tolist()
