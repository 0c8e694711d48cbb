"""The one step that turns any images into 8-bit batches of one size. It is fitted on the training set."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .arrays import contiguous, resize, to_grey
from .decoders.common import Decoded
from .facts import FACTS, Facts, Range, facts_of, fewest_channels
from .inputs import JPEG_FLOOR, Images, load_one
from .levels import Levels, fit_levels, guessed_levels, objection
from .support.rules import enforce, number, one_of, whole

SHORTEST_SIDE = 16  # the least on which every preset's blocks fit
LONGEST_SIDE = 4096  # so that neither a slip nor a model file can ask for gigabytes an image
WIDEST_ASPECT = 16  # a working size that is worked out is at most this many times as wide as high, or the reverse
SIZE_STEP = 8  # and its sides are multiples of this, so that a few more images seldom change it


class Prepared(NamedTuple):
    """A chunk of images. The pixels of a bad one are black."""

    pixels: np.ndarray  # uint8 (n, height, width, channels)
    facts: np.ndarray  # FACTS (n,)
    errors: dict[int, str]  # by position in the chunk
    sources: list[bytes]  # a digest of what each image was decoded from


def working_size(facts: np.ndarray, side: int) -> tuple[int, int]:
    """The images' own size, if most agree on one of at most side x side pixels; or else a typical shape within that."""
    heights = facts["height"].astype(float)
    widths = facts["width"].astype(float)
    height = np.median(heights)
    width = np.median(widths)
    most_agree = np.mean((heights == height) & (widths == width)) > 0.5
    if height * width > side**2 or not most_agree:
        half_octaves = np.trunc(np.median(np.log2(widths / heights)) * 2)  # a coarse step, as SIZE_STEP is
        aspect = np.clip(2 ** (half_octaves / 2), 1 / WIDEST_ASPECT, WIDEST_ASPECT)
        length = min(side, np.sqrt(np.median(heights * widths)))
        height = SIZE_STEP * np.round(length / aspect**0.5 / SIZE_STEP)
        width = SIZE_STEP * np.round(length * aspect**0.5 / SIZE_STEP)
    return int(np.clip(height, SHORTEST_SIDE, LONGEST_SIDE)), int(np.clip(width, SHORTEST_SIDE, LONGEST_SIDE))


@dataclass(frozen=True)
class Preparation:
    """How any image becomes 8-bit pixels of one size.

    Parameters
    ----------
    height, width : int
        The working size. Images are stretched to it.
    channels : {1, 3}
        Grey or RGB.
    white : float, optional
        uint8 always means 0 to 255. In deeper images this value becomes 255, the same for all. If the training images
        were all 8-bit there is none, and deep input is taken only where its scale is plain: floats up to 1 or to 255,
        or full 16-bit.
    black : float, default=0
        The value of deeper images that becomes 0.

    Examples
    --------
    >>> import numpy as np
    >>> from visword.data import Preparation
    >>> Preparation(16, 24, 3).read([np.zeros((50, 70), np.uint8)]).pixels.shape
    (1, 16, 24, 3)
    """

    height: int
    width: int
    channels: int
    white: float | None = None
    black: float = 0.0

    def __post_init__(self) -> None:
        side = whole(1, LONGEST_SIDE)
        channels = whole(1, 1) | whole(3, 3)
        enforce(self, {"height": side, "width": side, "channels": channels, "black": number(-np.inf, ends="()")})
        enforce(self, {"white": number(self.black, ends="()") | one_of(None)})

    @classmethod
    def fit(cls, facts: np.ndarray, side: int, size: tuple[int, int] | None = None, white: float | None = None) -> Self:
        """Choose for images with these facts, within side x side pixels, whatever `size` and `white` leave open."""
        height, width = size or working_size(facts, side)
        channels = 3 if facts["colour"].any() else 1
        levels = fit_levels(facts, white)
        return cls(height, width, channels, levels.white, levels.black) if levels else cls(height, width, channels)

    @property
    def levels(self) -> Levels | None:
        """Those of deep images, if any were fitted."""
        return None if self.white is None else Levels(self.black, self.white)

    @property
    def shape(self) -> tuple[int, int, int]:
        """The height, width and channels of a prepared image."""
        return self.height, self.width, self.channels

    def keeps(self, images: Images) -> bool:
        """Whether these images are a prepared batch already."""
        if not isinstance(images, np.ndarray) or images.dtype != np.uint8:
            return False
        channels = images.shape[3] if images.ndim == 4 else 1
        return (*images.shape[1:3], channels) == self.shape

    def read(self, images: Images) -> Prepared:
        """Read and prepare a chunk, holding one image at full size at a time."""
        if self.keeps(images):
            pixels = contiguous(images).reshape(len(images), *self.shape)
            facts = [facts_of(fewest_channels(picture), Decoded(picture)) for picture in pixels]
            return Prepared(pixels, np.array(facts, FACTS), errors={}, sources=[])
        pixels = np.zeros((len(images), *self.shape), np.uint8)
        facts = []
        errors = {}
        sources = []
        for position, item in enumerate(images):
            loaded = load_one(item, max(JPEG_FLOOR, min(self.height, self.width)))
            sources.append(loaded.source)
            if loaded.pixels is None:
                errors[position] = str(loaded.error)
                facts.append(loaded.facts)
                continue
            picture = self._in_8_bits(loaded.pixels, loaded.facts)
            loses_colour = picture.shape[2] > self.channels
            pixels[position] = to_grey(picture) if loses_colour else picture
            facts.append(loaded.facts._replace(lost_colour=_colourfulness(picture)) if loses_colour else loaded.facts)
        return Prepared(pixels, np.array(facts, FACTS), errors, sources)

    def _in_8_bits(self, picture: np.ndarray, facts: Facts) -> np.ndarray:
        """The picture at the working size, as uint8."""
        if picture.dtype == np.uint8:
            return resize(picture, self.height, self.width)
        black, white = self.levels or guessed_levels(facts.bits, facts.range.peak)
        if black:  # clipped first, since one value far outside a narrow band would swamp its neighbours
            picture = np.clip(picture - np.float32(black), 0, white - black)
        picture = resize(picture, self.height, self.width) * np.float32(255 / (white - black))
        return np.rint(np.clip(picture, 0, 255)).astype(np.uint8)

    def objections(self, facts: np.ndarray, darkest: float) -> dict[int, str]:
        """Why some deep images would come out white or black. `darkest` is the training set's `darkest_peak`."""
        found = {}
        for position, bits in enumerate(facts["bits"].tolist()):
            if bits > 8 and (why := objection(bits, Range(*facts["range"][position].tolist()), self.levels, darkest)):
                found[position] = why
        return found


def _colourfulness(picture: np.ndarray) -> float:
    """The root mean square of the gap between each pixel's strongest channel and its weakest."""
    return float(np.sqrt(np.mean(np.square(np.ptp(picture, axis=2), dtype=np.float32))))
