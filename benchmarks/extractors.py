"""Every extractor beside its peers, on one thread. Times are for one image."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial

import cv2
import fasthog
import numpy as np
import torch
from common import VERSUS, duration, heading, row, seconds, tiles, versus
from skimage.feature import fisher_vector, hog, learn_gmm, local_binary_pattern
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.image import extract_patches_2d
from threadpoolctl import threadpool_limits

from visword.features import (
    HOG,
    LBP,
    BagOfVisualWords,
    ColorHistogram,
    DenseSIFT,
    FisherVector,
    RawPixels,
    VisualPhrases,
)
from visword.features.base import Extractor
from visword.features.codebooks.learning import normalise
from visword.features.kernels import cpu

PIXELS = 2**22  # in a batch
MULTIPLY_ADDS = 27 * 27 * 108 * 1024  # for one 32x32 image and 1,024 words
# OpenBLAS reads its setting once, so each width gets a process.
SGEMM = """import numpy, timeit
a = numpy.ones((2048, 2048), "f4")
print(2048**3 / min(timeit.repeat(lambda: a @ a, number=1)))
"""


def batch_of(side: int, channels: int) -> np.ndarray:
    return tiles(side, side, PIXELS // side**2, channels)


def ours(extractor: Extractor, batch: np.ndarray) -> float:
    extractor.transform(batch[:1])
    return seconds(lambda: extractor.transform(batch)) / len(batch)


def each(function: Callable[[np.ndarray], object], images: np.ndarray) -> float:
    return seconds(lambda: [function(image) for image in images]) / len(images)


def hogs() -> None:
    heading("HOG", *VERSUS)
    for side in 32, 128, 512, 2048:
        batch = batch_of(side, 1)
        grey = batch[..., 0]
        time = ours(HOG(), batch)
        slow = each(partial(hog, cells_per_block=(2, 2)), grey[: len(grey) // 8 + 1])
        versus(f"grey, {side}x{side}", time, "scikit-image", slow)
        opencv = each(cv2.HOGDescriptor((side, side), (16, 16), (8, 8), (8, 8), 9).compute, grey)
        fast = each(partial(fasthog.hog, signed=False), grey.astype(float))
        versus("", time, *min(("OpenCV", opencv), ("fasthog", fast), key=lambda peer: peer[1]))
    for name, channels, options in [
        ("colour", 3, {}),
        ("grey, cells of 4, 12 bins", 1, {"pixels_per_cell": (4, 4), "orientations": 12}),
        ("colour, cells of 16, 18 bins", 3, {"pixels_per_cell": (16, 16), "orientations": 18}),
        ("grey, cells of 5x7, L1", 1, {"pixels_per_cell": (5, 7), "block_norm": "L1"}),
        ("grey, `transform_sqrt`", 1, {"transform_sqrt": True}),
    ]:
        batch = batch_of(128, channels)
        slow = each(
            partial(hog, cells_per_block=(2, 2), channel_axis=-1 if channels == 3 else None, **options),
            batch[:32].squeeze(),
        )
        versus(f"{name}, 128x128", ours(HOG(**options), batch), "scikit-image", slow)


def histograms() -> None:
    heading("Histograms", *VERSUS)
    for space, code, bins, ranges in [
        ("hue", cv2.COLOR_RGB2HSV, [12], [0, 180]),
        ("hsv", cv2.COLOR_RGB2HSV, [12, 4, 4], [0, 180, 0, 256, 0, 256]),
        ("rgb", None, [6, 6, 6], [0, 256] * 3),
        ("lab", cv2.COLOR_RGB2Lab, [4, 8, 8], [0, 256] * 3),
    ]:

        def opencv(
            image: np.ndarray, code: int | None = code, bins: list[int] = bins, ranges: list[int] = ranges
        ) -> object:
            return cv2.calcHist([cv2.cvtColor(image, code) if code else image], range(len(bins)), None, bins, ranges)

        for side in 32, 200, 440, 2048:
            batch = batch_of(side, 3)
            versus(f"{space}, {side}x{side}", ours(ColorHistogram(space), batch), "OpenCV", each(opencv, batch))
    for side, *options in (
        (32, 8, 1, "nri_uniform"),
        (512, 8, 1, "default"),
        (128, 16, 2, "uniform"),
        (128, 24, 3, "uniform"),
    ):
        batch = batch_of(side, 1)
        slow = each(
            lambda image, options=options: np.bincount(local_binary_pattern(image, *options).astype(int).ravel()),
            batch[: len(batch) // 8, ..., 0],
        )
        versus(
            f"LBP, {options[0]} points, {options[2]}, {side}x{side}",
            ours(LBP(*options), batch),
            "scikit-image",
            slow,
        )


def pytorch(batch: np.ndarray, same_codes: bool) -> float:
    """The best of six layouts and batch sizes: for our codes, or for one bare convolution, ReLU and pooling."""
    pool = torch.nn.functional.avg_pool2d
    weights = torch.randn(1024, 3, 6, 6)

    def encode(parts: list[torch.Tensor], weights: torch.Tensor) -> None:
        for part in parts:
            z = torch.conv2d(part, weights)
            if same_codes:
                mean, square = (pool(values.mean(1, keepdim=True), 6, 1) for values in (part, part * part))
                z *= (square - mean * mean + 50).rsqrt_()
                pool((-0.5 - z).relu_(), 9)
                z -= 0.5
            pool(z.relu_(), 9)

    times = []
    images = torch.tensor(batch[:64]).permute(0, 3, 1, 2).float()
    for layout in torch.contiguous_format, torch.channels_last:
        for size in 1, 4, 32:
            parts = [part.contiguous(memory_format=layout) for part in images.split(size)]
            with torch.inference_mode():
                times.append(seconds(partial(encode, parts, weights.contiguous(memory_format=layout))) / 64)
    return min(times)


def sgemm(**environment: str) -> float:
    """The time that numpy's best matrix product would take for one image's multiply-adds."""
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | environment
    return MULTIPLY_ADDS / float(subprocess.check_output([sys.executable, "-c", SGEMM], env=variables))


def words() -> None:
    heading("Visual words: 1,024 of 6x6, on 32x32 RGB", *VERSUS)
    batch = batch_of(32, 3)[:1024]
    threshold, hard = (BagOfVisualWords(1024, encoding=encoding).fit(batch) for encoding in ("threshold", "hard"))
    for peer, same_codes in ("PyTorch, the same codes", True), ("PyTorch, one code a word, not normalised", False):
        versus(f"`threshold`, {cpu.chosen()}", ours(threshold, batch), peer, pytorch(batch, same_codes))
    for path in cpu.available():
        if "avx" in path:
            os.environ["VISWORD_ENCODER"] = path
            peak = sgemm() if "512" in path else sgemm(OPENBLAS_CORETYPE="Haswell")
            versus(
                f"`threshold`, {path}",
                ours(threshold, batch),
                "sgemm, same width",
                peak,
            )
            del os.environ["VISWORD_ENCODER"]
    kmeans = KMeans(1024, init=hard.words_, n_init=1, max_iter=1).fit(hard.words_.astype(np.float32))

    def counts(image: np.ndarray) -> np.ndarray:
        return np.bincount(
            kmeans.predict(normalise(extract_patches_2d(image, (6, 6)).reshape(-1, 108), 50) @ hard.whitening_)
        )

    versus("`hard`", ours(hard, batch), "patches, `KMeans.predict`", each(counts, batch[:128]))
    versus("`triangle`", ours(BagOfVisualWords(1024, encoding="triangle").fit(batch), batch), "sgemm", sgemm())


def fishers() -> None:
    heading("Fisher vectors of dense SIFT: 64 Gaussians, a descriptor every 4 pixels at one scale", *VERSUS)
    sift = cv2.SIFT_create()
    for side in 64, 256:
        batch = batch_of(side, 1)[:64]
        fisher = FisherVector(DenseSIFT(4, (1,)), 64, 62).fit(batch)
        centres = range(10, side - 9, 4)
        grid = [cv2.KeyPoint(x, y, 4 / 1.5, 0) for y in centres for x in centres]  # a cell is 1.5 times the size
        described = np.vstack([sift.compute(image, grid)[1] for image in batch])
        reduce = PCA(64).fit(described[:: len(described) // 8000])
        sample = reduce.transform(described[:: len(described) // 4000]).astype(float)
        mixture = learn_gmm(sample, n_modes=64, gm_args={"covariance_type": "diag", "reg_covar": 1.0})

        def peer(image: np.ndarray, grid: list = grid, reduce: PCA = reduce, mixture: object = mixture) -> object:
            return fisher_vector(reduce.transform(sift.compute(image, grid)[1]), mixture, improved=True)

        versus(f"{side}x{side}", ours(fisher, batch), "OpenCV's SIFT, PCA, scikit-image", each(peer, batch[:16]))


def sizes() -> None:
    heading("Batch sizes and threads", "Extractor", "1 image", "100", "50,000", "Two threads, 50,000", "12 megapixels")
    small = tiles(32, 32, 50_000)
    large = tiles(3000, 4000, 1)
    for name, extractor in {
        "raw": RawPixels(),
        "color": ColorHistogram(),
        "hog": HOG(),
        "lbp": LBP(),
        "512 words": BagOfVisualWords(grid=2),
        "512 phrases": VisualPhrases(),
    }.items():
        extractor.fit(small[:500])
        times = [ours(extractor, small[:count]) for count in (1, 100, 50_000)]
        photograph = ours(extractor, large)
        both = ours(extractor.set_params(n_jobs=2), small)
        row(name, *map(duration, times), f"{times[2] / both:.2f}x one", duration(photograph))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for part in hogs, histograms, words, fishers, sizes:
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part()
