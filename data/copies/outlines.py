"""Thumbnails, and their outlines: a few dozen numbers that propose which pictures may be copies."""

from functools import cache

import cv2
import numpy as np

from ..arrays import resize, to_grey

SMALL_SIDE = 32  # of the thumbnails of images that have no more detail than this
LARGE_SIDE = 64
SHORTEST_SIDE = 16  # smaller images have too little detail to show that two are one
WAVES = 7  # cosines along each axis. A shift of 4% moves the finest by an eighth of its period
LENGTH = WAVES**2 - 1  # the mean brightness is left out
FREQUENCIES = np.hypot(*np.divmod(np.arange(1, WAVES**2), WAVES))  # of each number in an outline
BORDER = 0.04  # of each side is ignored, since a shifted copy is filled with anything there
WHITENING = 0.5  # waves are weighted by this power of their frequency; more tells pictures apart, less survives shifts
N_VIEWS = 8  # bit 0 mirrors left to right, bit 1 turns upside down, and bit 2 first swaps the axes


def thumbnail_side(height: int, width: int) -> int:
    """The side of the thumbnails of images of this size."""
    return SMALL_SIDE if min(height, width) < (SMALL_SIDE + LARGE_SIDE) / 2 else LARGE_SIDE


def thumbnails(batch: np.ndarray, side: int) -> np.ndarray:
    """A uint8 batch as grey squares, `(n, side, side)`."""
    grey = to_grey(batch)[..., 0]
    if grey.shape[1:] == (side, side):
        return grey
    down, across = (_resizing(length, side) for length in grey.shape[1:])  # quicker than a call for each image
    return np.rint(down @ grey.astype(np.float32) @ across.T).astype(np.uint8)


@cache
def _resizing(length: int, side: int) -> np.ndarray:
    """`(side, length)`: the matrix that resizes one axis."""
    return resize(np.eye(length, dtype=np.float32)[..., None], side, length)[..., 0]


def thumbnail(picture: np.ndarray, side: int) -> np.ndarray:
    """One picture of any depth as such a square. Brightness is of no account here, so a deep one is stretched."""
    small = to_grey(resize(picture, side, side))[..., 0]
    return small if small.dtype == np.uint8 else cv2.normalize(small, np.empty(0), 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


@cache
def _basis(side: int) -> np.ndarray:
    """`(side * side, LENGTH)`: products of cosines that fade out at the border, and each sum to zero."""
    places = (np.arange(side) + 0.5) / side
    inside = np.clip((places - BORDER) / (1 - 2 * BORDER), 0, 1)
    fade = np.sin(np.pi * inside)
    waves = fade * np.cos(np.pi * np.arange(WAVES)[:, None] * inside)
    waves = np.linalg.qr(waves.T)[0].T  # fading makes neighbouring waves alike
    products = np.kron(waves, waves)
    products -= products.sum(axis=1, keepdims=True) * products[0] / products[0].sum()
    return (products[1:].T * FREQUENCIES**WHITENING).astype(np.float32)


def outlines_of(squares: np.ndarray) -> np.ndarray:
    """The outlines of thumbnails, as float16 `(n, LENGTH)` of unit length. That of a blank one is zero."""
    values = squares.reshape(len(squares), -1).astype(np.float32)
    values -= values[:, :1].copy()  # so that a blank one gives exact zeros
    return unit_length(values @ _basis(squares.shape[1])).astype(np.float16)


def as_bytes(outlines: np.ndarray) -> np.ndarray:
    """Outlines as int8, each scaled to fill that range."""
    largest = np.maximum(np.abs(outlines).max(axis=1, keepdims=True), np.float16(1e-2))
    return np.rint(outlines * (127 / largest)).astype(np.int8)


def unit_length(outlines: np.ndarray) -> np.ndarray:
    """The rows as float32, scaled to a length of 1 unless they are zero."""
    outlines = outlines.astype(np.float32)
    return outlines / np.maximum(np.linalg.norm(outlines, axis=1, keepdims=True), 1e-6)


@cache
def view_matrices() -> np.ndarray:
    """`outline @ view_matrices()[view]` is the outline of that view of the picture."""
    down, across = np.divmod(np.arange(1, WAVES**2), WAVES)
    matrices = np.zeros((N_VIEWS, LENGTH, LENGTH), np.float32)
    for view in range(N_VIEWS):
        source = across * WAVES + down - 1 if view & 4 else np.arange(LENGTH)
        odd_waves_flipped = across * (view & 1) + down * (view >> 1 & 1)
        matrices[view, source, np.arange(LENGTH)] = (-1.0) ** odd_waves_flipped
    return matrices


@cache
def relative_views() -> np.ndarray:
    """If view a of one picture is view b of another, the first is view `relative_views()[a, b]` of the second."""
    views = view_matrices()
    return np.einsum("bij,akj,vik->abv", views, views, views, optimize=True).argmax(axis=2)
