"""The one step that turns any images into 8-bit batches of one size. It is fitted on the training set."""

from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from .arrays import contiguous, every_band, resize, to_grey
from .bands import Bands, Wanted
from .decoders.common import Decoded, from_array
from .facts import Facts, Range, facts_of, facts_type, fewest_channels, is_readable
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
    facts: np.ndarray  # (n,) of `Facts`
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
    channels : int
        1 for grey, 3 for RGB, or the number of `bands`.
    white : float, optional
        uint8 always means 0 to 255. In deeper images this value becomes 255, the same for all. If the training images
        were all 8-bit there is none, and deep input is taken only where its scale is plain: floats up to 1 or to 255,
        or full 16-bit.
    black : float, default=0
        The value of deeper images that becomes 0.
    bands : Bands, optional
        The `numbers` of the bands to take in place of the picture, with `levels` for each in place of those two.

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
    bands: Bands | None = None

    def __post_init__(self) -> None:
        side = whole(1, LONGEST_SIDE)
        n_bands = len(self.bands.numbers) if self.bands else 0
        channels = whole(n_bands, n_bands) if n_bands else whole(1, 1) | whole(3, 3)
        enforce(self, {"height": side, "width": side, "channels": channels, "black": number(-np.inf, ends="()")})
        enforce(self, {"white": number(self.black, ends="()") | one_of(None)})

    @classmethod
    def fit(
        cls,
        facts: np.ndarray,
        side: int,
        size: tuple[int, int] | None = None,
        white: float | None = None,
        bands: Wanted = None,
    ) -> Self:
        """Choose for images with these facts, within side x side pixels, whatever the other arguments leave open."""
        height, width = size or working_size(facts, side)
        if chosen := Bands.fit(facts, bands, white):
            return cls(height, width, len(chosen.numbers), bands=chosen)
        channels = 3 if facts["colour"].any() else 1
        levels = fit_levels(facts, white)
        return cls(height, width, channels, levels.white, levels.black) if levels else cls(height, width, channels)

    @property
    def levels(self) -> tuple[Levels, ...]:
        """Those of deep images, if any were fitted: one pair, or one for each band."""
        if self.bands:
            return self.bands.levels
        return () if self.white is None else (Levels(self.black, self.white),)

    @property
    def facts_type(self) -> np.dtype:
        """That of the facts of the images that it reads."""
        return facts_type(self.channels if self.bands else 1)

    def for_its_own_results(self) -> Self:
        """The preparation that leaves this one's pictures as they are."""
        return replace(
            self, bands=Bands(every_band(self.channels), (self.channels,)) if self.bands and self.channels > 1 else None
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        """The height, width and channels of a prepared image."""
        return self.height, self.width, self.channels

    def keeps(self, images: Images) -> bool:
        """Whether these images are a prepared batch already."""
        if not isinstance(images, np.ndarray) or images.dtype != np.uint8:
            return False
        channels = images.shape[3] if images.ndim == 4 else 1
        has_its_bands = not self.bands or (self.bands.numbers == every_band(channels) and channels in self.bands.counts)
        return (*images.shape[1:3], channels) == self.shape and has_its_bands

    def read(self, images: Images) -> Prepared:
        """Read and prepare a chunk, holding one image at full size at a time."""
        if self.keeps(images):
            pixels = contiguous(images).reshape(len(images), *self.shape)
            facts = list(map(self._facts_of_kept, pixels))
            return Prepared(pixels, np.array(facts, self.facts_type), errors={}, sources=[])
        pixels = np.zeros((len(images), *self.shape), np.uint8)
        facts = []
        errors = {}
        sources = []
        floor = max(JPEG_FLOOR, min(self.height, self.width))
        for position, item in enumerate(images):
            loaded = load_one(item, floor, self.bands.numbers if self.bands else ())
            sources.append(loaded.source)
            facts.append(loaded.facts)
            if loaded.error:
                errors[position] = loaded.error
            if loaded.pixels is None:
                continue
            picture = self._in_8_bits(loaded.pixels, loaded.facts)
            loses_colour = picture.shape[2] > self.channels
            pixels[position] = to_grey(picture) if loses_colour else picture
            if loses_colour:
                facts[-1] = loaded.facts._replace(lost_colour=_colourfulness(picture))
        return Prepared(pixels, np.array(facts, self.facts_type), errors, sources)

    def _facts_of_kept(self, pixels: np.ndarray) -> Facts:
        if self.bands:
            return facts_of(pixels, from_array(pixels), are_bands=True)
        return facts_of(fewest_channels(pixels), Decoded(pixels, pixels))

    def _in_8_bits(self, picture: np.ndarray, facts: Facts) -> np.ndarray:
        """The picture at the working size, as uint8."""
        if picture.dtype == np.uint8:
            return resize(picture, self.height, self.width)
        levels = self.levels or [guessed_levels(facts.bits, max(one.peak for one in facts.ranges))]
        black, white = np.array(levels, float).T
        span = white - black
        if black.any():  # clipped first, since one value far outside a narrow range would swamp its neighbours
            picture = np.clip(picture - black.astype(np.float32), 0, span.astype(np.float32))
        picture = resize(picture, self.height, self.width) * (255 / span).astype(np.float32)
        return np.rint(np.clip(picture, 0, 255)).astype(np.uint8)

    def objections(self, facts: np.ndarray, darkest: float) -> dict[int, str]:
        """Why some images do not suit: they have other bands, or would come out white or black.

        `darkest` is the training set's `darkest_peak`. One band may well lie far off, as that for clouds does. Another
        scale moves most of them.
        """
        found = {}
        for position in np.flatnonzero(facts["bits"] > 8).tolist():
            bits = int(facts["bits"][position])
            pairs = zip(facts["ranges"][position].tolist(), self.levels or repeat(None), strict=False)
            reasons = [why for values, levels in pairs if (why := objection(bits, Range(*values), levels, darkest))]
            if 2 * len(reasons) > facts["ranges"].shape[1]:
                found[position] = reasons[0]
        if self.bands:
            for position in np.flatnonzero(is_readable(facts) & ~self.bands.are_in(facts)).tolist():
                found[position] = self.bands.why_not_in(int(facts["n_bands"][position]))
        return found


def _colourfulness(picture: np.ndarray) -> float:
    """The root mean square of the gap between each pixel's strongest channel and its weakest."""
    return float(np.sqrt(np.mean(np.square(np.ptp(picture, axis=2), dtype=np.float32))))
