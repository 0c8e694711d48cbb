"""Lay an image out so that every patch is one contiguous run of memory, and measure each patch's contrast."""

import numpy as np

from ...data.support.compile import kernel
from .simd import copy32

SLACK = 64  # elements after the strips: copies run on for up to 32, and the tile reads whole groups of 4


@kernel
def fill_strips(image: np.ndarray, size: int, stride: int, strips: np.ndarray) -> None:
    """Write `image[:, x : x + size]` for each patch column x, one after the other.

    The patches of one column overlap inside their strip, so this copies `size` times the image, where a matrix of
    patches would be `size**2` times. Copies go 32 values at a time; the next one overwrites the excess.
    """
    height, width, channels = image.shape
    flat = image.reshape(-1)
    run = size * channels
    last = max(flat.size - run - 32, 0)  # copies from here on would run past the image, so they read `tail`
    tail = np.zeros(run + 64, np.uint8)
    for i in range(flat.size - last):
        tail[i] = flat[last + i]
    to = 0
    for x in range(0, width - size + 1, stride):
        for y in range(height):
            start = (y * width + x) * channels
            if start < last:
                for step in range(0, run, 32):
                    copy32(strips, to + step, flat, start + step)
            else:
                for step in range(0, run, 32):
                    copy32(strips, to + step, tail, start - last + step)
            to += run


@kernel
def inverse_contrast(image: np.ndarray, size: int, stride: int, floor: float, out: np.ndarray) -> None:
    """`out[row, column] = 1 / sqrt(variance of that patch + floor)`, from exact running sums."""
    height, width, channels = image.shape
    lines = image.reshape(height, width * channels)
    count = size * size * channels
    sums = np.zeros(width * channels, np.int32)
    squares = np.zeros(width * channels, np.int32)
    left = np.zeros(width + 1, np.int64)
    left_squares = np.zeros(width + 1, np.int64)
    for y in range(height):
        new = lines[y]
        old = lines[max(y - size, 0)]
        keep = np.int32(y >= size)
        for i in range(len(new)):
            a = np.int32(new[i])
            b = np.int32(old[i]) * keep
            sums[i] += a - b
            squares[i] += a * a - b * b
        top = y - size + 1
        if top < 0 or top % stride:
            continue
        running = 0
        running_squares = 0
        for x in range(width):
            for channel in range(channels):
                running += sums[np.uintp(x * channels + channel)]
                running_squares += squares[np.uintp(x * channels + channel)]
            left[x + 1] = running
            left_squares[x + 1] = running_squares
        row = out[top // stride]
        for column in range(len(row)):
            first = np.uintp(column * stride)
            last = np.uintp(column * stride + size)
            inside = left[last] - left[first]
            row[column] = count * (left_squares[last] - left_squares[first]) - inside * inside
        for column in range(len(row)):
            row[column] = np.float32(count) / np.sqrt(row[column] + np.float32(floor * count * count))


@kernel
def lay_out(
    batch: np.ndarray, size: int, stride: int, floor: float, order: np.ndarray, strips: np.ndarray, scales: np.ndarray
) -> None:
    """Fill each image's strips, and the inverse contrast of its patches in `order`; 0 where the order holds -1."""
    contrast = np.empty(((batch.shape[1] - size) // stride + 1, (batch.shape[2] - size) // stride + 1), np.float32)
    flat = contrast.reshape(-1)
    for i in range(len(batch)):
        fill_strips(batch[i], size, stride, strips[i])
        inverse_contrast(batch[i], size, stride, floor, contrast)
        for slot in range(len(order)):
            scales[i, slot] = flat[order[slot]] if order[slot] >= 0 else 0
