"""How much of an image's detail lies at the very finest scale, as sensor noise does."""

import numpy as np

from ...data.support.compile import kernel


@kernel
def checker_means(batch: np.ndarray, pitch: int, out: np.ndarray) -> None:
    """The mean size of a + d - b - c over squares of four pixels that lie `pitch` apart, in `out (n, 2)`.

    The first column is for the sum of the channels, and the second for red less blue. Level and upright edges cancel.
    """
    n, height, width, channels = batch.shape
    run = (width - pitch) * channels
    checkers = np.empty(run, np.int16)
    for i in range(n):
        lines = batch[i].reshape(height, width * channels)
        brightness = 0
        colour = 0
        for y in range(height - pitch):
            a = lines[y]
            b = lines[y, pitch * channels :]
            c = lines[y + pitch]
            d = lines[y + pitch, pitch * channels :]
            for x in range(run):
                checkers[x] = np.int16(a[x]) + np.int16(d[x]) - np.int16(b[x]) - np.int16(c[x])
            if channels == 3:
                for x in range(run // 3):
                    brightness += abs(checkers[3 * x] + checkers[3 * x + 1] + checkers[3 * x + 2])
                    colour += abs(checkers[3 * x] - checkers[3 * x + 2])
            else:
                for x in range(run):
                    brightness += abs(checkers[x])
        out[i, 0] = brightness / ((height - pitch) * run)
        out[i, 1] = colour / ((height - pitch) * run)
