"""Give each pixel the number of its colour bin. Branch-free loops over flat RGB bytes, so that they vectorise."""

import numpy as np

from ...data.support.compile import kernel
from .simd import as_bits, as_float

GREY_CHROMA = 4  # a pixel whose channels differ by less than this has no hue to speak of
F = np.float32

_ROOTS = np.linspace(0.3, 1, 50)
POWER = tuple(np.polyfit(_ROOTS, _ROOTS**0.8, 5, w=1 / _ROOTS).astype(F))  # within 2e-5
AB_RANGE = 64  # a* and b* are binned over -64..64, where nearly all real colours lie; the outer bins take the rest


@kernel
def rgb_bins(pixels: np.ndarray, bins: tuple[int, int, int], out: np.ndarray) -> None:
    """Equal steps of red, green and blue."""
    reds = np.uint16(bins[0])
    greens = np.uint16(bins[1])
    blues = np.uint16(bins[2])
    for i in range(len(out)):
        r = np.uint16(pixels[3 * i] * reds) >> 8
        g = np.uint16(pixels[3 * i + 1] * greens) >> 8
        out[i] = (r * greens + g) * blues + (np.uint16(pixels[3 * i + 2] * blues) >> 8)


@kernel
def hsv_bins(pixels: np.ndarray, bins: tuple[int, int, int], out: np.ndarray) -> None:
    """Equal steps of hue, saturation and value, then one bin for each value of grey.

    Every quotient is of two small whole numbers, so float32 rounds none of them across a bin edge.
    """
    hues = F(bins[0])
    saturations = F(bins[1])
    values = F(bins[2])
    for i in range(len(out)):
        r = F(pixels[3 * i])
        g = F(pixels[3 * i + 1])
        b = F(pixels[3 * i + 2])
        top = F(max(pixels[3 * i], pixels[3 * i + 1], pixels[3 * i + 2]))
        chroma = top - F(min(pixels[3 * i], pixels[3 * i + 1], pixels[3 * i + 2]))
        turn = g - b if r == top else b - r + F(2) * chroma if g == top else r - g + F(4) * chroma
        turn = turn + F(6) * chroma if turn < 0 else turn
        hue = np.floor(turn * hues / (F(6) * chroma))
        saturation = np.floor(chroma * saturations / top)
        saturation = saturation if saturation < saturations else saturations - F(1)
        tint = hue * saturations + saturation if chroma >= GREY_CHROMA else hues * saturations
        out[i] = np.int32(tint * values + np.floor(top * values * F(1 / 256)))


@kernel
def _linear(coded: np.uint8) -> np.float32:
    """sRGB's curve, u ** 2 * sqrt(u) ** 0.8, with a polynomial for the last power: a table is slower."""
    u = F(coded) * F(1 / 255 / 1.055) + F(0.055 / 1.055)
    s = np.sqrt(u)
    power = (((((POWER[0] * s + POWER[1]) * s + POWER[2]) * s + POWER[3]) * s + POWER[4]) * s) + POWER[5]
    return u * u * power if coded > 10 else F(coded) * F(1 / 255 / 12.92)


@kernel
def _lab_curve(t: np.float32) -> np.float32:
    """CIELAB's cube root, by Newton's method on t ** (-1/3) from a guess made of the exponent's bits."""
    root = as_float(np.int32(F(0x54A21D2A) - F(as_bits(t)) * F(1 / 3)))
    for _ in range(3):
        root *= F(4 / 3) - F(1 / 3) * t * root * root * root
    return t * root * root if t > F(216 / 24389) else t * F(841 / 108) + F(4 / 29)


@kernel
def _step(fraction: np.float32, steps: np.float32) -> np.float32:
    index = np.floor(fraction * steps)
    return F(0) if index < 0 else index if index < steps else steps - F(1)


@kernel
def lab_bins(pixels: np.ndarray, bins: tuple[int, int, int], out: np.ndarray) -> None:
    """Equal steps of L*, a* and b*, under D65."""
    lights = F(bins[0])
    reds = F(bins[1])
    yellows = F(bins[2])
    linear = np.empty(3 * 1024, F)
    for start in range(0, len(out), 1024):
        coded = pixels[3 * start : 3 * start + 3 * 1024]
        target = out[start : start + 1024]
        for i in range(len(coded)):
            linear[i] = _linear(coded[i])
        for i in range(len(target)):
            # In differences from green, so that a grey pixel has a* = b* = 0 exactly.
            g = linear[3 * i + 1]
            r = linear[3 * i] - g
            b = linear[3 * i + 2] - g
            x = _lab_curve(g + F(0.433953) * r + F(0.189828) * b)
            y = _lab_curve(g + F(0.212671) * r + F(0.072169) * b)
            z = _lab_curve(g + F(0.017758) * r + F(0.872766) * b)
            light = _step(F(1.16) * y - F(0.16), lights)
            red = _step((x - y) * F(250 / AB_RANGE) + F(0.5), reds)
            yellow = _step((y - z) * F(100 / AB_RANGE) + F(0.5), yellows)
            target[i] = np.int32((light * reds + red) * yellows + yellow)
