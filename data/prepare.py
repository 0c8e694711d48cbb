"""The one step that turns any images into 8-bit batches of one size. It is fitted on the training set."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .arrays import resize, to_grey, white_level
from .inputs import FACTS, JPEG_FLOOR, Images, facts_of, fewest_channels, load_one
from .rules import POSITIVE, enforce, one_of, whole

SHORTEST_SIDE, LONGEST_SIDE = 16, 4096


class Prepared(NamedTuple):
    """A chunk of images. The pixels of a bad one are black."""

    pixels: np.ndarray  # uint8 (n, height, width, channels)
    facts: np.ndarray  # FACTS (n,)
    errors: dict[int, str]
    sources: list[bytes]


def working_size(facts: np.ndarray, side: int) -> tuple[int, int]:
    """The images' own size, if they agree on one of at most side x side pixels; or else a typical shape within that.

    Sizes that are worked out come in coarse steps, so that a few more images seldom change them.
    """
    heights, widths = facts["height"].astype(float), facts["width"].astype(float)
    height, width = np.median(heights), np.median(widths)
    if height * width > side**2 or np.mean((heights == height) & (widths == width)) <= 0.5:
        aspect = np.clip(2 ** (np.trunc(np.median(np.log2(widths / heights)) * 2) / 2), 1 / 16, 16)
        length = min(side, np.sqrt(np.median(heights * widths)))
        height, width = 8 * np.round(length / aspect**0.5 / 8), 8 * np.round(length * aspect**0.5 / 8)
    return int(np.clip(height, SHORTEST_SIDE, LONGEST_SIDE)), int(np.clip(width, SHORTEST_SIDE, LONGEST_SIDE))


@dataclass(frozen=True)
class Preparation:
    """Images are stretched to height x width, and made grey or RGB.

    uint8 always means 0 to 255. Deeper images are divided by `white`, the same for all. If the training images were
    all 8-bit there is none, and deep input is taken only where its scale is plain: floats to 1 or 255, or full 16-bit.
    """

    height: int
    width: int
    channels: int
    white: float | None = None

    def __post_init__(self) -> None:
        side = whole(1, LONGEST_SIDE)
        rules = {"height": side, "width": side, "channels": whole(1, 1) | whole(3, 3), "white": POSITIVE | one_of(None)}
        enforce(self, rules)

    @classmethod
    def fit(cls, facts: np.ndarray, side: int, size: tuple[int, int] | None = None, white: float | None = None) -> Self:
        """Choose for images with these facts, within side x side pixels, whatever `size` and `white` leave open."""
        deep = facts["peak"][facts["bits"] > 8]
        if white is None and len(deep):
            white = white_level(float(deep.max()))
        return cls(*(size or working_size(facts, side)), 3 if facts["colour"].any() else 1, white)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    def keeps(self, images: Images) -> bool:
        """Whether these images are a prepared batch already."""
        return isinstance(images, np.ndarray) and images.dtype == np.uint8 and (*images.shape[1:], 1)[:3] == self.shape

    def read(self, images: Images) -> Prepared:
        """Read and prepare a chunk, holding one image at full size at a time."""
        if self.keeps(images):
            pixels = np.ascontiguousarray(images).reshape(len(images), *self.shape)
            rows = [facts_of(fewest_channels(picture), self.height, self.width) for picture in pixels]
            return Prepared(pixels, np.array(rows, FACTS), {}, [])
        pixels, rows, errors, sources = np.zeros((len(images), *self.shape), np.uint8), [], {}, []
        for position, item in enumerate(images):
            picture, facts, source, error = load_one(item, max(JPEG_FLOOR, min(self.height, self.width)))
            rows.append(facts)
            sources.append(source)
            if picture is None:
                errors[position] = str(error)
            else:
                pixels[position] = self._convert(picture, self._white(*facts[3:5]))
        return Prepared(pixels, np.array(rows, FACTS), errors, sources)

    def _white(self, bits: int, peak: float) -> float:
        return 255 if bits == 8 else self.white or (65535 if bits == 16 else 1 if peak <= 2 else 255)

    def _convert(self, picture: np.ndarray, white: float) -> np.ndarray:
        picture = resize(picture, self.height, self.width)
        if picture.dtype != np.uint8:
            picture = np.rint(np.minimum(picture * np.float32(255 / white), 255)).astype(np.uint8)
        return to_grey(picture) if self.channels == 1 else picture

    def objections(self, facts: np.ndarray, darkest: float) -> dict[int, str]:
        """Why some deep images would come out white or black. `darkest` is the least peak in the training set."""
        found = {}
        for position in np.flatnonzero(facts["bits"] > 8).tolist():
            bits, peak = int(facts["bits"][position]), float(facts["peak"][position])
            white = self._white(bits, peak)
            dim = peak <= white / (3.9 if bits == 16 and not self.white else 15) and peak < darkest / 4
            if peak > (2 if self.white else 1.25) * white or (
                peak > 0 and (dim or (bits == 32 and peak <= 1 < white / 200))
            ):
                found[position] = (
                    f"its values reach {peak:g}, on a scale where white would be {white:g}. "
                    "Give it on the scale of the other training images, or as 8-bit."
                )
        return found
