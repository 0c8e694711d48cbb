"""The one step that turns any images into 8-bit batches of one size. It is fitted on the training set."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .arrays import resize, to_grey, white_level
from .facts import FACTS, facts_of, fewest_channels
from .inputs import JPEG_FLOOR, Images, load_one
from .support.rules import POSITIVE, enforce, one_of, whole

SHORTEST_SIDE = 16  # the least on which every preset's blocks fit
LONGEST_SIDE = 4096  # so that neither a slip nor a model file can ask for gigabytes an image
WIDEST_ASPECT = 16  # a working size that is worked out is at most this many times as wide as high, or the reverse
SIZE_STEP = 8  # and its sides are multiples of this, so that a few more images seldom change it

# When a deep image's peak contradicts the white level. Each is a ratio between the two.
TOO_BRIGHT = 2  # half of the range would be clipped
TOO_BRIGHT_IF_GUESSED = 1.25  # a white level that was not fitted gets less benefit of the doubt
TOO_DIM = 15  # just under 16, which is 12-bit data on a 16-bit scale
TOO_DIM_IF_GUESSED = 3.9  # just under 4, which is 14-bit data on a 16-bit scale
FRACTIONS_AMONG_COUNTS = 200  # floats up to 1, where white is 255 or more
DARKER_THAN_TRAINING = 4  # a dim image is refused only if it is also this much darker than any training image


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


def darkest_peak(facts: np.ndarray) -> float:
    """The lowest peak among the deep images that are not black; infinite if there are none."""
    counted = (facts["bits"] > 8) & (facts["peak"] > 0)
    return float(facts["peak"][counted].min(initial=np.inf))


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
        uint8 always means 0 to 255. Deeper images are divided by this, the same for all. If the training images were
        all 8-bit there is none, and deep input is taken only where its scale is plain: floats up to 1 or to 255, or
        full 16-bit.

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

    def __post_init__(self) -> None:
        side = whole(1, LONGEST_SIDE)
        rules = {"height": side, "width": side, "channels": whole(1, 1) | whole(3, 3), "white": POSITIVE | one_of(None)}
        enforce(self, rules)

    @classmethod
    def fit(cls, facts: np.ndarray, side: int, size: tuple[int, int] | None = None, white: float | None = None) -> Self:
        """Choose for images with these facts, within side x side pixels, whatever `size` and `white` leave open."""
        deep_peaks = facts["peak"][facts["bits"] > 8]
        if white is None and len(deep_peaks):
            white = white_level(float(deep_peaks.max()))
        height, width = size or working_size(facts, side)
        return cls(height, width, channels=3 if facts["colour"].any() else 1, white=white)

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
            pixels = np.ascontiguousarray(images).reshape(len(images), *self.shape)
            facts = [facts_of(fewest_channels(picture), self.height, self.width) for picture in pixels]
            return Prepared(pixels, np.array(facts, FACTS), errors={}, sources=[])
        pixels = np.zeros((len(images), *self.shape), np.uint8)
        facts = []
        errors = {}
        sources = []
        for position, item in enumerate(images):
            loaded = load_one(item, max(JPEG_FLOOR, min(self.height, self.width)))
            facts.append(loaded.facts)
            sources.append(loaded.source)
            if loaded.pixels is None:
                errors[position] = str(loaded.error)
            else:
                pixels[position] = self._convert(loaded.pixels, self._white(loaded.facts.bits, loaded.facts.peak))
        return Prepared(pixels, np.array(facts, FACTS), errors, sources)

    def _white(self, bits: int, peak: float) -> float:
        """The white level for one image: the fitted one, or else the plain guess for its type."""
        if bits == 8:
            return 255
        if self.white:
            return self.white
        if bits == 16:
            return 65535
        return 1 if peak <= TOO_BRIGHT else 255

    def _convert(self, picture: np.ndarray, white: float) -> np.ndarray:
        picture = resize(picture, self.height, self.width)
        if picture.dtype != np.uint8:
            picture = np.rint(np.minimum(picture * np.float32(255 / white), 255)).astype(np.uint8)
        return to_grey(picture) if self.channels == 1 else picture

    def objections(self, facts: np.ndarray, darkest: float) -> dict[int, str]:
        """Why some deep images would come out white or black. `darkest` is the training set's `darkest_peak`."""
        found = {}
        for position, bits in enumerate(facts["bits"].tolist()):
            if bits <= 8:
                continue
            peak = float(facts["peak"][position])
            white = self._white(bits, peak)
            if self._too_bright(peak, white) or self._too_dim(bits, peak, white, darkest):
                found[position] = (
                    f"its values reach {peak:g}, on a scale where white would be {white:g}. "
                    "Give it on the scale of the other training images, or as 8-bit."
                )
        return found

    def _too_bright(self, peak: float, white: float) -> bool:
        return peak > white * (TOO_BRIGHT if self.white else TOO_BRIGHT_IF_GUESSED)

    def _too_dim(self, bits: int, peak: float, white: float, darkest: float) -> bool:
        if peak == 0:  # black is black on any scale
            return False
        if bits == 32 and peak <= 1 and white > FRACTIONS_AMONG_COUNTS:
            return True
        ratio = TOO_DIM_IF_GUESSED if bits == 16 and not self.white else TOO_DIM
        return peak <= white / ratio and peak < darkest / DARKER_THAN_TRAINING
