"""Plots as files and as bytes, made without pyplot, so that no window or global state is involved."""

import base64
import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from ...data.arrays import first_three
from ...data.support.errors import DataError
from ...data.support.files import PathLike, replacing
from ..model.explain import Explanation
from .fonts import literal
from .plots import plot_evidence

FORMATS = ("png", "jpg", "jpeg", "webp", "svg", "pdf")
THUMBNAIL = (192, 192)  # pixels; no card on the page is wider


def _address(data: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"


def embedded(plot: Callable[..., object], *arguments: object, size: tuple[float, float], chart: bool = False) -> str:
    """A plot as a data address. A chart has margins for its axes; a picture fills the frame."""
    figure = Figure(size, dpi=160, layout="constrained" if chart else None)
    data = io.BytesIO()
    plot(*arguments, ax=figure.add_subplot() if chart else figure.add_axes((0, 0, 1, 1)))
    figure.savefig(data, format="png", bbox_inches=None if chart else "tight", pad_inches=0)
    return _address(data, "png")


def embedded_image(pixels: np.ndarray) -> str:
    """A prepared image as a data address, no larger than a thumbnail."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else np.array(first_three(pixels)))
    data = io.BytesIO()
    image.thumbnail(THUMBNAIL)
    image.save(data, "png")
    return _address(data, "png")


def save_explanation(explanation: Explanation, path: PathLike) -> None:
    """Write the picture, the total evidence, and each block's."""
    kind = Path(path).suffix[1:].lower()
    if kind not in FORMATS:
        raise DataError(f"{path}: the ending says which kind of picture to write. Use one of: {', '.join(FORMATS)}.")
    panels = [None, *explanation.blocks] if len(explanation.blocks) > 1 else [None]
    columns = min(len(panels) + 1, 4)
    rows = len(panels) // columns + 1
    figure = Figure((2.3 * max(columns, 3), 2.5 * rows + 0.6), dpi=130, layout="constrained")
    first, *others = (figure.add_subplot(rows, columns, i + 1) for i in range(len(panels) + 1))
    first.imshow(first_three(explanation.image))
    first.set_title("as the model sees it", fontsize=10)
    first.set_axis_off()
    for ax, block in zip(others, panels, strict=True):
        amount = (explanation.blocks[block] if block else explanation.map).sum()
        plot_evidence(explanation, block, ax).set_title(f"{block or 'total'} {amount:+.2f}", fontsize=10)
    label = str(explanation.label).encode(errors="replace").decode()
    title = f"Evidence for (orange) and against (blue) {label}: confidence {explanation.confidence:.1%}"
    figure.suptitle(title, fontsize=11, **literal([title]))
    with replacing(path) as file:
        figure.savefig(file, format=kind)
