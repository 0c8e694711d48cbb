"""Local binary patterns, one neighbour of a whole row at a time, so that the loops vectorise.

Whether an interpolated neighbour in a flat region is "at least" the centre depends on rounding. To agree with
scikit-image there too, the interpolation is in float64, along the row first, with no fused multiply-add.
"""

import math

import numpy as np

from ...data.support.compile import kernel


@kernel
def patterns(batch: np.ndarray, dy: np.ndarray, dx: np.ndarray, reach: int, table: np.ndarray, out: np.ndarray) -> None:
    """Write the label of each pixel of `batch (n, height, width)`, whose neighbours lie at offsets (dy, dx).

    The label is `table[pattern]`, or with an empty table the number of ones in a uniform pattern, and one more than
    the most for any other. Pixels outside the image are 0, and no offset is longer than `reach`.
    """
    n, height, width = batch.shape
    points = len(dy)
    span = 2 * reach + 2
    pitch = width + span
    abreast = max(1, min(n, 512 // pitch))  # small images go side by side, to make the loops long
    length = abreast * pitch - span
    ring = np.zeros((span, abreast * pitch), np.float64)  # the rows near the current one, padded
    weights = np.empty((points, length), np.float64)
    codes = np.empty(length, np.uint32)
    for p in range(points):
        for x in range(length):
            weights[p, x] = (x % pitch + dx[p]) - math.floor(x % pitch + dx[p])
    for first in range(0, n, abreast):
        images = min(abreast, n - first)
        ring.fill(0)
        for y in range(-reach - 1, height):
            ahead = y + reach + 1
            incoming = ring[ahead % span]
            source = min(ahead, height - 1)
            inside = ahead < height
            for i in range(images):
                for x in range(width):
                    incoming[np.uintp(i * pitch + reach + x)] = batch[first + i, source, x] * inside
            if y < 0:
                continue
            centre = ring[y % span, reach:]
            codes.fill(0)
            for p in range(points):
                top = math.floor(y + dy[p])
                left = reach + math.floor(dx[p])
                bit = np.uint32(1 << p)
                upper = ring[top % span, left:]
                lower = ring[(top + 1) % span, left:]
                down = (y + dy[p]) - top
                right = weights[p]
                if down == 0 and right[0] == 0:
                    for x in range(length):
                        codes[x] |= bit if upper[x] >= centre[x] else np.uint32(0)
                    continue
                for x in range(length):
                    above = (1 - right[x]) * upper[x] + right[x] * upper[x + 1]
                    below = (1 - right[x]) * lower[x] + right[x] * lower[x + 1]
                    codes[x] |= bit if (1 - down) * above + down * below >= centre[x] else np.uint32(0)
            pairs = np.uint32((1 << (points - 1)) - 1)
            if len(table) == 0:
                for x in range(length):
                    changes = _ones((codes[x] ^ (codes[x] >> 1)) & pairs)
                    codes[x] = _ones(codes[x]) if changes <= 2 else points + 1
            for i in range(images):
                for x in range(width):
                    code = codes[np.uintp(i * pitch + x)]
                    out[first + i, y, x] = table[code] if len(table) else code


@kernel
def _ones(bits: int) -> int:
    bits = (bits & 0x55555555) + ((bits >> 1) & 0x55555555)
    bits = (bits & 0x33333333) + ((bits >> 2) & 0x33333333)
    bits = (bits + (bits >> 4)) & 0x0F0F0F0F
    return (bits + (bits >> 8) + (bits >> 16) + (bits >> 24)) & 0x3F
