"""Which values of deep images are black and white, for a whole set; and which images contradict that."""

from typing import NamedTuple

import numpy as np

from .arrays import white_level
from .facts import Range

CORE = 0.1  # this share of the images, at each end, has no say in the set's core range
# In widths of the core range: how far beyond it an image's extremes still count, and how far its bulk does.
EXTREME_REACH = 1
BULK_REACH = 14
LEAST_USED = 0.5  # of a standard range such as 12 bits; a set that spans less gets levels of its own
CLIPPED_NEGATIVE = 0.01  # of the range; calibration leaves the darkest pixels this far below zero
STEPS_IN_RANGE = 4  # at least. Levels are rounded outwards to such steps, so that a few more images seldom move them

# When an image contradicts the levels. Each is a ratio, measured from black.
SLIGHTLY_NEGATIVE = 0.05  # of the range, for the bulk of an image
TOO_BRIGHT = 2  # half of the range would be clipped
TOO_BRIGHT_IF_GUESSED = 1.25  # a white level that was not fitted gets less benefit of the doubt
TOO_DIM = 15  # just under 16, which is 12-bit data on a 16-bit scale
TOO_DIM_IF_GUESSED = 3.9  # just under 4, which is 14-bit data on a 16-bit scale
FRACTIONS_AMONG_COUNTS = 200  # floats up to 1, where white is 255 or more
DARKER_THAN_TRAINING = 4  # a dim image is refused only if it is also this much darker than any training image


class Levels(NamedTuple):
    """The values that become 0 and 255."""

    black: float
    white: float


def fit_levels(facts: np.ndarray, white: float | None, band: int = 0) -> Levels | None:
    """The levels for a training set's pictures, or for one band. None if it is all 8-bit. A given `white` stays."""
    ranges = facts["ranges"][facts["bits"] > 8, band]
    if not len(ranges):
        return None if white is None else Levels(0.0, white)
    low, high = _robust_range(ranges)
    is_signed = low < -CLIPPED_NEGATIVE * (high - low) or high < 0
    own = _rounded_outwards(low, high)
    if white is not None:
        is_offset = is_signed or white / 2 < own.black < white
        return Levels(own.black if is_offset else 0.0, white)
    standard = Levels(0.0, white_level(max(high, 0)))
    must_match_8_bits = len(ranges) < len(facts) or ranges["was_8_bit"].all()
    fills_standard = high - low >= LEAST_USED * standard.white or high == low
    return standard if (must_match_8_bits or fills_standard) and not is_signed else own


def _robust_range(ranges: np.ndarray) -> tuple[float, float]:
    """The lowest and highest values in a set, but for spots, and whole images, that lie far beyond all the rest."""
    core_low = float(np.quantile(ranges["low"], CORE, method="higher"))
    core_high = float(np.quantile(ranges["high"], 1 - CORE, method="lower"))
    width = core_high - core_low
    if width <= 0:  # most of the images are blank
        return float(ranges["low"].min()), float(ranges["high"].max())
    counted = [np.array([core_low, core_high])]
    for names, reach in (("low", "high"), EXTREME_REACH), (("bulk_low", "bulk_high"), BULK_REACH):
        values = np.concatenate([ranges[name] for name in names])
        counted.append(values[(core_low - reach * width <= values) & (values <= core_high + reach * width)])
    everything = np.concatenate(counted)
    return float(everything.min()), float(everything.max())


def _rounded_outwards(low: float, high: float) -> Levels:
    step = 2 ** np.floor(np.log2((high - low or 1) / STEPS_IN_RANGE))
    black = step * np.floor(low / step - 0.25)  # the darkest of the scene must differ from a blank margin
    black = max(black, 0) if low >= 0 else black
    return Levels(float(black), float(step * np.floor(high / step + 1)))


def guessed_levels(bits: int, peak: float) -> Levels:
    """The plain reading of a deep image, for a model of 8-bit ones."""
    if bits == 16:
        return Levels(0, 65535)
    return Levels(0, 1 if peak <= TOO_BRIGHT else 255)


def darkest_peak(facts: np.ndarray) -> float:
    """The lowest peak among the deep images that are not blank; infinite if there are none."""
    peaks = facts["ranges"]["peak"][facts["bits"] > 8]
    return float(peaks[peaks != 0].min(initial=np.inf))


def objection(bits: int, values: Range, fitted: Levels | None, darkest: float) -> str | None:
    """Why a deep image would come out white or black, if it would. `darkest` is the training set's `darkest_peak`."""
    black, white = fitted or guessed_levels(bits, values.peak)
    span = white - black
    if values.peak == values.low == 0:  # blank is blank on any scale
        return None
    if values.bulk_low < black - span * (1 if black else SLIGHTLY_NEGATIVE):
        fault = f"its values go down to {values.low:g}" if black else f"it has negative values, down to {values.low:g}"
    elif _too_bright(values, black, span, bool(fitted)) or _too_dim(bits, values, black, span, bool(fitted), darkest):
        fault = f"its values reach {values.peak:g}"
    else:
        return None
    scale = f"white would be {white:g}" + (f" and black {black:g}" if black else "")
    return f"{fault}, on a scale where {scale}. Give it on the scale of the other training images."


def _too_bright(values: Range, black: float, span: float, is_fitted: bool) -> bool:
    if not is_fitted:
        return values.peak > span * TOO_BRIGHT_IF_GUESSED
    is_all_white = black != 0 and values.low > black + span
    return is_all_white or values.bulk_high - black > span * TOO_BRIGHT  # a bright spot is only clipped


def _too_dim(bits: int, values: Range, black: float, span: float, is_fitted: bool, darkest: float) -> bool:
    if bits == 32 and values.peak <= 1 and span > FRACTIONS_AMONG_COUNTS and black >= 0 and values.low >= 0:
        return True
    ratio = TOO_DIM_IF_GUESSED if bits == 16 and not is_fitted else TOO_DIM
    above_black = values.peak - black
    return above_black <= span / ratio and above_black < (darkest - black) / DARKER_THAN_TRAINING
