"""Maps of 8-bit spots, for descriptors of colour and of learned words."""

import numpy as np

from ...data.support.compile import kernel
from .words import respond

DEVIATION_GAIN = 22  # the root of the largest deviation, 127.5, becomes nearly the largest byte
CODE_GAIN = 80  # few roots of codes pass 3, and those are clipped
F = np.float32


@kernel
def cell_moments(batch: np.ndarray, step: int, gains: np.ndarray, out: np.ndarray) -> None:
    """For each step x step cell, write the channels' means, and then the roots of their deviations, into uint8 `out`.

    Each channel is first stretched about mid-grey by its gain.
    """
    n, height, width, channels = batch.shape
    lines = batch.reshape(n, height, width * channels)
    sums = np.empty((2, width * channels), F)  # of whole numbers, and of their squares
    cells = np.empty((2, (width - step + 1) * channels), F)  # the same for a cell that starts at each pixel
    rounded = np.empty(cells.shape, np.uint8)
    share = F(1 / step**2)
    stretch = np.empty(width * channels, F)
    for x in range(width):
        for channel in range(channels):
            stretch[x * channels + channel] = gains[channel]
    for i in range(n):
        for row in range(height // step):
            sums.fill(0)
            for y in range(row * step, (row + 1) * step):
                for x in range(width * channels):
                    value = (F(lines[i, y, x]) - F(128)) * stretch[x]
                    sums[0, x] += value
                    sums[1, x] += value * value
            cells.fill(0)
            for power in range(2):
                for tap in range(step):
                    shifted = sums[power, tap * channels :]
                    for x in range(cells.shape[1]):
                        cells[power, x] += shifted[x]
            for x in range(cells.shape[1]):
                mean = cells[0, x] * share
                variance = max(cells[1, x] * share - mean * mean, F(0))
                rounded[0, x] = np.int32(min(max(mean + F(128.5), F(0)), F(255)))
                rounded[1, x] = np.int32(min(np.sqrt(np.sqrt(variance)) * F(DEVIATION_GAIN) + F(0.5), F(255)))
            for column in range(width // step):
                for channel in range(channels):
                    at = np.uintp(column * step * channels + channel)
                    out[i, row, column, channel] = rounded[0, at]
                    out[i, row, column, np.uintp(channels + channel)] = rounded[1, at]


@kernel
def code_spots(
    strips: np.ndarray,
    scales: np.ndarray,
    offsets: np.ndarray,
    filters: tuple[np.ndarray, np.ndarray, int],
    cut: float,
    out: np.ndarray,
) -> None:
    """Write the roots of mean threshold codes into the first channels of uint8 `out (n, rows, columns, channels)`.

    A spot is 4 x 4 patches, and one starts at every other patch. So the codes are summed in squares of 2 x 2, and each
    spot is four such squares. Both sums go by diagonals, so that every view of the image adds the same pairs, and
    rounds alike. The slots are in bands of two rows of patches, each padded to whole tiles.
    """
    bank, gains, words = filters
    _, rows, columns, _ = out.shape
    band_length = len(offsets) // (rows + 1)
    across = 2 * (columns + 1)
    z = np.empty((band_length, len(gains)), F)
    squares = np.zeros((2, columns + 1, 2 * words), F)
    for i in range(len(strips)):
        for band in range(rows + 1):
            slots = slice(band * band_length, (band + 1) * band_length)
            respond(strips[i], scales[i, slots], offsets[slots], bank, gains, z)
            new = band % 2
            for square in range(columns + 1):
                for sign in range(2):
                    turn = F(1 - 2 * sign)
                    for word in range(words):
                        left = max(turn * z[2 * square, word] - F(cut), F(0))
                        right = max(turn * z[2 * square + 1, word] - F(cut), F(0))
                        lower_left = max(turn * z[across + 2 * square, word] - F(cut), F(0))
                        lower_right = max(turn * z[across + 2 * square + 1, word] - F(cut), F(0))
                        total = (left + lower_right) + (right + lower_left)
                        squares[new, square, np.uintp(sign * words + word)] = total
            for column in range(columns if band else 0):
                for code in range(2 * words):
                    total = squares[0, column, code] + squares[1, column + 1, code]
                    total += squares[1, column, code] + squares[0, column + 1, code]
                    out[i, band - 1, column, code] = np.int32(min(np.sqrt(total) * F(CODE_GAIN / 4) + F(0.5), F(255)))
