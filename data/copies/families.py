"""Decide which pictures are one picture, and gather them in families.

Different parts that were photographed in one fixture look alike too. So it is not enough that two pictures' aligned
detail matches: it must match far better than each of them matches the other pictures of its class, or its own
mirror image.
"""

import math
import tempfile
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..split import numbered
from ..support.libraries import single_threaded_libraries
from ..support.threads import in_threads, spans
from .align import DIFFERENT, Comparison, compare
from .outlines import LENGTH, N_VIEWS, outlines_of, unit_length, view_matrices
from .search import Links, Pairs, have_common_look, link

# Mismatches, at half of the thumbnails' size and at their full size. Saving a picture again, or shrinking it, spoils
# its finest detail and leaves the rest. Another photograph of the same thing differs at both sizes.
CLOSE = np.array([0.01, 0.025])  # a copy is within one of these...
RELATED = 0.5  # ...and within this at the full size
CLOSE_SHARE = 0.15  # likewise, as shares of the mismatch that is usual in the class
RELATED_SHARE = 0.5
UNMOVED = 0.98  # outlines this similar were not shifted...
FAINT = 0.6  # ...and a residual below this many grey levels is what even a JPEG of quality 30 leaves...
CLOSE_IF_COMPRESSED = np.array([0.15, 0.025])  # ...so such a pair gets more room
IF_COMMON_LOOK = 0.4  # times those limits: among many plain shapes of one kind, some come close by chance
RIFE = 0.1  # where this share of a class plainly has copies, a doubtful pair is far likelier to be one too...
CLOSE_IF_RIFE = np.array([0.06, 0.12])  # ...and these take the place of CLOSE
MOST_OPPOSED = 0.15  # of the pixels. Two different pictures of one straight edge have about twice that
SAME = 0.002  # at the full size: so near that nothing else need be asked

# The usual mismatch of a picture is that of one of its best matches in a sample of its class.
SAMPLE = 16
ALIKE = 0.6  # outlines that are less similar do not share a look, and are not worth aligning
USUAL_RANK = 3  # so a look that a fifth of the class has is usual...
FEWEST_LOOKALIKES = 10  # ...unless fewer pictures than this have it
# Asking that is the costly step. Once a class has shown that it has no common look, only some pairs are asked.
TRUSTED_AFTER = 100
TRUSTED_SHARE = 0.03
SPOT_CHECK = 16
LARGEST_SHARE = 0.5  # of its class. A larger family is a chain through what that class simply looks like

CHUNK_PIXELS = 2**19  # of thumbnails, made at a time
MOST_HELD_BYTES = 2**23  # of thumbnails; more go to a scratch file


def empty_squares(count: int, side: int) -> np.ndarray:
    """Blank thumbnails: in memory if they are few, and else in a scratch file."""
    shape = count, side, side
    if math.prod(shape) <= MOST_HELD_BYTES:
        return np.zeros(shape, np.uint8)
    with tempfile.TemporaryFile(prefix="visword-") as file:
        return np.asarray(np.memmap(file, np.uint8, "w+", shape=shape))


class Thumbnails(NamedTuple):
    """All that is needed of some pictures to find their copies."""

    squares: np.ndarray  # uint8 (n, side, side)
    outlines: np.ndarray

    @classmethod
    def fill(cls, squares: np.ndarray, make_squares: Callable[[slice], np.ndarray], n_jobs: int | None) -> Thumbnails:
        """Fill `squares` by a function that gives the thumbnails of a run of the pictures, and find their outlines."""
        count, side, _ = squares.shape
        outlines = np.empty((count, LENGTH), np.float16)

        def fill(rows: slice) -> None:
            squares[rows] = made = make_squares(rows)
            outlines[rows] = outlines_of(made)

        with single_threaded_libraries():
            list(in_threads(fill, spans(count, CHUNK_PIXELS // side**2), n_jobs))
        return cls(squares, outlines)


class _CopyTest:
    """Tests pairs among the pictures of one class."""

    def __init__(self, thumbnails: Thumbnails, members: np.ndarray, n_asked: int) -> None:
        self._thumbnails = thumbnails
        self._members = members
        self._usual = np.full((len(members), 2), np.nan)  # found when it is first needed
        self._plain_pairs_until_rife = max(RIFE * n_asked, 2)
        self._strictness = IF_COMMON_LOOK if have_common_look(thumbnails.outlines[members]) else 1
        self._n_questioned = 0  # close pairs that were held against what is usual...
        self._n_usual = 0  # ...and those of them that were no closer than that

    def __call__(self, pairs: Pairs) -> np.ndarray:
        comparison = self._compare(pairs.first, pairs.second, pairs.view)
        may_be_compressed = (pairs.similarity > UNMOVED) & (comparison.residuals < FAINT)
        limits = np.where(may_be_compressed[:, None], CLOSE_IF_COMPRESSED, CLOSE) * self._strictness
        if self._plain_pairs_until_rife >= 0:
            passed = self._within(limits, pairs, comparison)
            self._plain_pairs_until_rife -= passed.sum()
            if self._plain_pairs_until_rife >= 0:
                return passed
        return self._within(np.maximum(limits, CLOSE_IF_RIFE), pairs, comparison)

    def _within(self, limits: np.ndarray, pairs: Pairs, comparison: Comparison) -> np.ndarray:
        found, opposed, _ = comparison
        close = found < limits
        passed = found[:, 1] < SAME
        doubtful = np.flatnonzero(~passed & close.any(axis=1) & (found[:, 1] < RELATED) & (opposed < MOST_OPPOSED))
        passed[doubtful] = True
        is_trusted = self._n_questioned > TRUSTED_AFTER and self._n_usual < TRUSTED_SHARE * self._n_questioned
        questioned = doubtful[::SPOT_CHECK] if is_trusted else doubtful
        for side in pairs.first, pairs.second:
            left = questioned[passed[questioned]]
            shares = found[left] / np.maximum(self._usual_of(side[left]), SAME)
            passed[left] = (close[left] & (shares < CLOSE_SHARE)).any(axis=1) & (shares[:, 1] < RELATED_SHARE)
        self._n_questioned += len(questioned)
        self._n_usual += int(np.sum(~passed[questioned]))
        return passed

    def _compare(self, first: np.ndarray, second: np.ndarray, views: np.ndarray) -> Comparison:
        return compare(self._thumbnails.squares, self._members[first], self._members[second], views)

    def _usual_of(self, pictures: np.ndarray) -> np.ndarray:
        new = np.unique(pictures[np.isnan(self._usual[pictures, 0])])
        if len(new):
            self._usual[new] = np.minimum(self._usual_in_class(new), self._with_itself(new))
        return self._usual[pictures]

    def _with_itself(self, pictures: np.ndarray) -> np.ndarray:
        """Stripes, rings and straight edges match their own mirror images as well as they match each other."""
        each = pictures.repeat(N_VIEWS - 1)
        found = self._compare(each, each, np.tile(np.arange(1, N_VIEWS), len(pictures))).mismatches
        return found.reshape(len(pictures), -1, 2).min(axis=1)

    def _usual_in_class(self, pictures: np.ndarray) -> np.ndarray:
        n_others = len(self._members) - 1
        if n_others < 2:
            return np.full((len(pictures), 2), DIFFERENT)
        count = min(SAMPLE, n_others)
        offsets = 1 + (np.arange(count) * 2 + 1) * n_others // (2 * count)  # evenly round the class, from each picture
        first = pictures.repeat(count)
        second = (first + np.tile(offsets, len(pictures))) % len(self._members)

        # Each is tried as it is, and in the view that its outline suggests, if it is at all alike in that view.
        similarities = self._similarities(pictures, second.reshape(-1, count)).reshape(-1, N_VIEWS)
        found = np.full((len(first), 2), DIFFERENT)
        for views in np.zeros_like(first), 1 + similarities[:, 1:].argmax(axis=1):
            alike = np.flatnonzero(similarities[np.arange(len(first)), views] > ALIKE)
            found[alike] = np.minimum(found[alike], self._compare(first[alike], second[alike], views[alike]).mismatches)
        rank = min(count, max(USUAL_RANK, math.ceil(count * FEWEST_LOOKALIKES / n_others)))
        return np.sort(found.reshape(len(pictures), count, 2), axis=1)[:, rank - 1]

    def _similarities(self, pictures: np.ndarray, others: np.ndarray) -> np.ndarray:
        """`(pictures, others, views)`, by their outlines."""
        outlines = self._thumbnails.outlines
        probes = view_matrices() @ unit_length(outlines[self._members[pictures]]).T  # (views, LENGTH, pictures)
        return outlines[self._members[others]].astype(np.float32) @ probes.T


def by_class(labels: np.ndarray) -> list[np.ndarray]:
    """The positions of each class's images, in rising order."""
    numbers = numbered(labels)
    return np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])


def find_families(thumbnails: Thumbnails, labels: np.ndarray, n_jobs: int | None, n_known: int = 0) -> Links:
    """Join each picture to its near-copies in its own class. A family's number is the position of one of its members.

    Copies among the first `n_known` pictures are not looked for. Pictures of two classes are never joined: a left arrow
    is no copy of a right one, and a copy under another label cannot flatter a score.
    """
    families = np.arange(len(labels))
    nearest_other = np.zeros(len(labels), np.float32)

    def search(members: np.ndarray) -> None:
        known = int(np.sum(members < n_known))
        links = link(thumbnails.outlines[members], _CopyTest(thumbnails, members, len(members) - known), known)
        _, first, family, sizes = np.unique(links.families, return_index=True, return_inverse=True, return_counts=True)
        is_whole_look = sizes[family] > max(FEWEST_LOOKALIKES, LARGEST_SHARE * len(members))
        families[members] = np.where(is_whole_look, members, members[first][family])
        nearest_other[members] = np.where(is_whole_look, 1, links.nearest_other)

    classes = [members for members in by_class(labels) if len(members) > 1 and members[-1] >= n_known]
    with single_threaded_libraries():  # so that no pair depends on the number of threads
        list(in_threads(search, classes, n_jobs))
    return Links(families, nearest_other)
