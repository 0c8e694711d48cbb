"""Give each pixel the number of its colour bin. The loops have no branches, so that they vectorise.

Each works on a run of pixels that has been split into its channels. AVX2 splits bytes quickly only in a loop that does
nothing else. `bins` has the steps along the three axes, as uint16.
"""

import numpy as np

from ...data.support.compile import inlined, kernel
from .simd import as_bits, as_float

GREY_CHROMA = 4  # a pixel whose channels differ by less than this has no hue to speak of
F = np.float32
U = np.uint16

RUN = 512  # pixels; all that is made of them stays in the nearest cache

AB_RANGE = 64  # a* and b* are binned over -64..64, where nearly all real colours lie; the outer bins take the rest


def _linear_light() -> np.ndarray:
    """sRGB's curve for each byte, as u ** 2 * sqrt(u) ** 0.8.

    The last power is a polynomial within 2e-5 of it, which decides the bins of stored models at their very edges.
    """
    roots = np.linspace(0.3, 1, 50)
    power = np.polyfit(roots, roots**0.8, 5, w=1 / roots).astype(F)
    coded = np.arange(256, dtype=F)
    u = coded * F(1 / 255 / 1.055) + F(0.055 / 1.055)
    return np.where(coded > 10, u * u * np.polyval(power, np.sqrt(u)), coded * F(1 / 255 / 12.92))


LINEAR = _linear_light()


@kernel
def _channels(pixels: np.ndarray, start: int, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The reds, greens and blues of a run, which are kept in `planes`."""
    run = pixels[3 * start : 3 * (start + RUN)]
    for i in range(len(run) // 3):
        planes[i] = run[3 * i]
        planes[RUN + i] = run[3 * i + 1]
        planes[2 * RUN + i] = run[3 * i + 2]
    return planes[:RUN], planes[RUN : 2 * RUN], planes[2 * RUN :]


@kernel
def rgb_bins(pixels: np.ndarray, bins: np.ndarray, out: np.ndarray) -> None:
    """Equal steps of red, green and blue."""
    reds = bins[0]
    greens = bins[1]
    blues = bins[2]
    planes = np.empty(3 * RUN, np.uint8)
    for start in range(0, len(out), RUN):
        red, green, blue = _channels(pixels, start, planes)
        target = out[start : start + RUN]
        for i in range(len(target)):
            r = U(U(red[i] * reds) >> 8)  # each U keeps a sum in 16 bits, which numba would widen to 64
            g = U(U(green[i] * greens) >> 8)
            b = U(U(blue[i] * blues) >> 8)
            target[i] = U(U(U(r * greens) + g) * blues) + b


@kernel
def hsv_bins(pixels: np.ndarray, bins: np.ndarray, out: np.ndarray) -> None:
    """Equal steps of hue, saturation and value, then one bin for each value of grey.

    Every quotient is of two small whole numbers, so float32 rounds none of them across a bin edge.
    """
    hues = F(bins[0])
    saturations = F(bins[1])
    values = F(bins[2])
    planes = np.empty(3 * RUN, np.uint8)
    for start in range(0, len(out), RUN):
        red, green, blue = _channels(pixels, start, planes)
        target = out[start : start + RUN]
        for i in range(len(target)):
            r = F(red[i])
            g = F(green[i])
            b = F(blue[i])
            top = F(max(red[i], green[i], blue[i]))
            chroma = top - F(min(red[i], green[i], blue[i]))
            turn = g - b if r == top else b - r + F(2) * chroma if g == top else r - g + F(4) * chroma
            turn = turn + F(6) * chroma if turn < 0 else turn
            hue = np.floor(turn * hues / (F(6) * chroma))
            if saturations * values == 1:  # the compiler makes a loop of its own for this
                target[i] = np.int32(hue if chroma >= GREY_CHROMA else hues)
                continue
            saturation = np.floor(chroma * saturations / top)
            saturation = saturation if saturation < saturations else saturations - F(1)
            tint = hue * saturations + saturation if chroma >= GREY_CHROMA else hues * saturations
            target[i] = np.int32(tint * values + np.floor(top * values * F(1 / 256)))


@kernel
def _lab_curve(values: np.ndarray, roots: np.ndarray) -> None:
    """CIELAB's cube root, in place, by Newton's method on t ** (-1/3) from a guess made of the exponent's bits."""
    for i in range(len(values)):
        guess = as_float(np.int32(F(0x54A21D2A) - F(as_bits(values[i])) * F(1 / 3)))
        roots[i] = _nearer(_nearer(guess, values[i]), values[i])
    for i in range(len(values)):
        t = values[i]
        root = _nearer(roots[i], t)
        values[i] = t * root * root if t > F(216 / 24389) else t * F(841 / 108) + F(4 / 29)


@inlined
def _nearer(root: np.float32, t: np.float32) -> np.float32:
    return root * (F(4 / 3) - F(1 / 3) * t * root * root * root)


@inlined
def _step(position: np.float32, steps: np.float32) -> np.float32:
    index = np.floor(position)
    index = index if index > 0 else F(0)
    return index if index < steps - F(1) else steps - F(1)


@kernel
def lab_bins(pixels: np.ndarray, bins: np.ndarray, out: np.ndarray) -> None:
    """Equal steps of L*, a* and b*, under D65. Short loops, one after another, keep more of the CPU busy than one."""
    lights = F(bins[0])
    reds = F(bins[1])
    yellows = F(bins[2])
    planes = np.zeros(3 * RUN, F)
    roots = np.empty(3 * RUN, F)
    for start in range(0, len(out), RUN):
        coded = pixels[3 * start : 3 * (start + RUN)]
        target = out[start : start + RUN]
        _look_up(coded, planes)
        for i in range(len(target)):
            # In differences from green, so that a grey pixel has a* = b* = 0 exactly.
            g = planes[RUN + i]
            r = planes[i] - g
            b = planes[2 * RUN + i] - g
            planes[i] = g + F(0.433953) * r + F(0.189828) * b
            planes[RUN + i] = g + F(0.212671) * r + F(0.072169) * b
            planes[2 * RUN + i] = g + F(0.017758) * r + F(0.872766) * b
        _lab_curve(planes, roots)
        for i in range(len(target)):
            y = planes[RUN + i]
            light = _step((F(1.16) * y - F(0.16)) * lights, lights)
            red = _step(((planes[i] - y) * F(250 / AB_RANGE) + F(0.5)) * reds, reds)
            yellow = _step(((y - planes[2 * RUN + i]) * F(100 / AB_RANGE) + F(0.5)) * yellows, yellows)
            target[i] = np.int32((light * reds + red) * yellows + yellow)


@kernel
def _look_up(coded: np.ndarray, planes: np.ndarray) -> None:
    """Split a run into planes of linear light."""
    for i in range(len(coded) // 3):
        planes[i] = LINEAR[coded[3 * i]]
        planes[RUN + i] = LINEAR[coded[3 * i + 1]]
        planes[2 * RUN + i] = LINEAR[coded[3 * i + 2]]
