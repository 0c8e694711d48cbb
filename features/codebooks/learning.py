"""Learn visual words: sample patches, normalise, whiten, run K-means, and fold it all into int8 filters."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...data.support.libraries import single_threaded_libraries
from ..kernels.cpu import fits_short_sums, largest_short_sum

LARGEST_SUM = 126  # and so the largest weight: one short of int8's limit, since rounding to a sum of zero may add 1
COARSER = 1.03  # for a word whose sums rounding has taken past their limit
TEXTURED = 0.02  # a patch has texture if its variance is above this share of the contrast floor
ENOUGH_TEXTURED = 0.25  # of a sample; with less, patches are sought where the texture is
SYMMETRIC_ROUNDS = 10  # of K-means, for the few words of learned descriptors
KMEANS_BATCH = 2048  # patches in a step; one pass in such steps gives words as good as many do


class Codebook(NamedTuple):
    """For a normalised patch p, the whitened patch is x = whitening @ p, and word k . x = gains[k] * filters[k] . p."""

    whitening: np.ndarray  # (values, values)
    filters: np.ndarray  # (words, values), int8; each row sums to zero
    gains: np.ndarray  # (words,)
    norms: np.ndarray  # (words,) squared lengths of the words


def sample_patches(batch: np.ndarray, size: int, count: int, floor: float, rng: np.random.Generator) -> np.ndarray:
    """`(count, size * size * channels)`, each in the order (row, column, channel).

    They come from anywhere, unless most places are blank, as between small marks: then from where the texture is.
    """
    windows = sliding_window_view(batch, (size, size, batch.shape[3]), axis=(1, 2, 3))
    patches = windows[tuple(rng.integers(length, size=count) for length in windows.shape[:3])].reshape(count, -1)
    looked_at = patches[:KMEANS_BATCH].reshape(-1, size * size, batch.shape[3])
    if np.mean(looked_at.var(axis=1).mean(axis=1) > TEXTURED * floor) >= ENOUGH_TEXTURED:
        return patches
    found = []
    for image, its_windows in zip(batch, windows, strict=True):
        rows, columns = np.nonzero(_variances(image, size) > TEXTURED * floor)
        chosen = rng.permutation(len(rows))[: count // len(batch) + 1]
        found.append(its_windows[rows[chosen], columns[chosen]].reshape(-1, patches.shape[1]))
    textured = np.concatenate(found)
    return textured[rng.integers(len(textured), size=count)] if len(textured) else patches


def _variances(image: np.ndarray, size: int) -> np.ndarray:
    """For the patch at each place, the mean of its channels' variances."""
    total = np.zeros_like(image[..., 0], np.float32)
    for channel in np.moveaxis(image, 2, 0).astype(np.float32, order="C"):
        mean = cv2.blur(channel, (size, size), anchor=(0, 0))
        total += cv2.blur(channel**2, (size, size), anchor=(0, 0)) - mean**2
    return total[: len(total) - size + 1, : total.shape[1] - size + 1] / image.shape[2]


def normalise(patches: np.ndarray, floor: float) -> np.ndarray:
    """Remove each patch's brightness and contrast. The floor keeps the noise in flat patches small."""
    centred = patches - patches.mean(axis=1, keepdims=True, dtype=np.float32)
    centred /= np.sqrt(np.einsum("ij,ij->i", centred, centred) / patches.shape[1] + floor)[:, None]
    return centred


def round_to_int8(filters: np.ndarray, centred: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """Round centred rows to int8 rows that sum to zero; returns those and their gains.

    Such a row gives the same dot product with a patch as with the centred patch, so kernels can use raw pixels. Each is
    as fine as the quickest tile for CPUs without VNNI allows, which is about 6 bits. Unless `centred`, the rows
    are only rounded.
    """
    filters = filters - filters.mean(axis=1, keepdims=True) * centred
    gains = np.maximum(largest_short_sum(filters), 1e-6) / LARGEST_SUM
    rounded = _rounded(filters / gains[:, None])
    while len(coarser := np.flatnonzero(~fits_short_sums(rounded))):
        gains[coarser] *= COARSER
        rounded[coarser] = _rounded(filters[coarser] / gains[coarser, None])
    return rounded, gains.astype(np.float32)


def _rounded(exact: np.ndarray) -> np.ndarray:
    low = np.floor(exact)
    rank = np.argsort(np.argsort(low - exact, axis=1), axis=1)  # round up the values nearest to the next integer
    return (low + (rank < (exact - low).sum(axis=1, keepdims=True).round())).astype(np.int8)


def _whitening(patches: np.ndarray, epsilon: float) -> np.ndarray:
    """ZCA, which keeps each value where it is in the patch."""
    variances, axes = np.linalg.eigh((patches.T @ patches).astype(np.float64) / len(patches))
    return axes / np.sqrt(np.maximum(variances, 0) + epsilon) @ axes.T


def learn_symmetric_words(
    patches: np.ndarray, orders: np.ndarray, n_words: int, floor: float, epsilon: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Int8 filters and gains for unit words, of which every view and its negative is a word too.

    `orders (views, values)` rearranges a patch into each view. This is K-means in which each patch is first turned,
    and given the sign, that suits its nearest word best.
    """
    views = normalise(patches, floor)[:, orders]
    whitening = _whitening(views.reshape(-1, orders.shape[1]), epsilon).astype(np.float32)
    white = views.reshape(-1, orders.shape[1]) @ whitening
    words = rng.standard_normal((n_words, orders.shape[1]), np.float32) / 100  # so that none is zero
    words += white[rng.integers(len(white), size=n_words)]
    each = np.arange(len(patches))
    for _ in range(SYMMETRIC_ROUNDS):
        words /= np.linalg.norm(words, axis=1, keepdims=True)
        responses = (white @ words.T).reshape(len(patches), -1)
        best = np.abs(responses).argmax(axis=1)
        view, word = np.divmod(best, n_words)
        members = np.zeros((n_words, len(patches)), np.float32)
        members[word, each] = np.sign(responses[each, best])
        words += members @ white[each * len(orders) + view]
    return round_to_int8(words / np.linalg.norm(words, axis=1, keepdims=True) @ whitening.astype(np.float64))


def learn_codebook(patches: np.ndarray, n_words: int, floor: float, epsilon: float, unit: bool, seed: int) -> Codebook:
    """Cluster whitened patches into words, of unit length if `unit`. Whitening adds `epsilon` to each variance."""
    from sklearn.cluster import MiniBatchKMeans  # slow to import, and prediction never needs it

    with single_threaded_libraries():  # so that the codebook does not depend on the number of threads
        patches = normalise(patches, floor)
        whitening = _whitening(patches, epsilon)
        white = patches @ whitening.astype(np.float32)
        # Flat patches would all claim the same word, so they are left out unless there is nothing else.
        textured = white[np.einsum("ij,ij->i", white, white) > 0]
        white = textured if len(textured) >= n_words else white
        kmeans = MiniBatchKMeans(
            n_words,
            init="random",
            n_init=1,
            batch_size=min(KMEANS_BATCH, len(white)),
            max_iter=1,
            compute_labels=False,
            random_state=seed,
            max_no_improvement=None,
        )
        words = kmeans.fit(white).cluster_centers_.astype(np.float64)
        if unit:
            words /= np.maximum(np.linalg.norm(words, axis=1, keepdims=True), 1e-6)
        filters, gains = round_to_int8(words @ whitening)
        words = np.linalg.solve(whitening, (filters * gains[:, None]).T).T  # the words that the rounded filters mean
    return Codebook(whitening.astype(np.float32), filters, gains, (words**2).sum(axis=1).astype(np.float32))
