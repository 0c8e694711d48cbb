"""Plots. Each draws on the axes that it is given, or on pyplot's current ones, and returns them."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...data.errors import DataError
from ...features.hog import HOG
from ..explanation import Explanation, class_weights
from .fonts import literal

BLUE, ORANGE, INK = "#2a6fbb", "#e8590c", "#1d2430"
FOR, AGAINST = np.array([232, 89, 12]) / 255, np.array([42, 111, 187]) / 255


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.gca()
    return ax


def _picture(pixels: np.ndarray, ax: Axes | None, interpolation: str = "nearest") -> Axes:
    ax = _axes(ax)
    ax.imshow(np.broadcast_to(pixels, (*pixels.shape[:2], 3)), interpolation=interpolation)
    ax.set_axis_off()
    return ax


def _stretched(values: np.ndarray, axes: tuple[int, ...] | None = None) -> np.ndarray:
    """Signed values around mid-grey."""
    return 0.5 + values / np.maximum(2 * np.abs(values).max(axis=axes, keepdims=True), 1e-30)


def _block(model: Any, name: str) -> tuple[Any, slice]:
    stack = model.features_
    if name not in stack.names:
        raise DataError(f"The model has no {name} block. It has: {', '.join(stack.names)}.")
    return stack.extractors_[stack.names.index(name)], stack.slices_[name]


def plot_confusion(summary: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """What each class was taken for, as shares of its images, from the result of `evaluate`."""
    ax, counts, labels = _axes(ax), np.array(summary["confusion"]), [row["label"] for row in summary["classes"]]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    ax.set(xlabel="predicted class", ylabel="true class")
    if len(labels) <= 30:
        ax.set_xticks(range(len(labels)), labels, rotation=45, ha="right", **literal(labels))
        ax.set_yticks(range(len(labels)), labels, **literal(labels))
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else INK
            ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=8)
    return ax


def plot_loss(model: Any, ax: Axes | None = None) -> Axes:
    """The training objective by epoch, for an `ImageClassifier`, a `Softmax` or a `LinearSVM`."""
    ax = _axes(ax)
    ax.plot(getattr(model, "classifier_", model).history_["loss"], color=BLUE, linewidth=2)
    ax.set(xlabel="epoch", ylabel="loss", ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_accuracies(accuracies: Any, ax: Axes | None = None) -> Axes:
    """Bars, from {name: accuracy} as `robustness` returns, or from the result of `benchmark`."""
    if "rows" in accuracies:
        accuracies = {f"{row['features']}, {row['classifier']}": row["accuracy"] for row in accuracies["rows"]}
    ax, places = _axes(ax), range(len(accuracies))
    ax.bar_label(ax.barh(places, list(accuracies.values()), 0.6, color=BLUE), fmt="{:.1%}", padding=3)
    ax.set_yticks(places, list(accuracies), **literal(accuracies))
    ax.set(xlim=(0, 1), ylim=(len(places) - 0.5, -0.5), xlabel="accuracy")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_evidence(explanation: Explanation, block: str | None = None, ax: Axes | None = None) -> Axes:
    """The picture in grey, with evidence for the class in orange and against it in blue; slightly smoothed.

    All the blocks of one explanation share one scale.
    """
    blur = max(0.6, np.sqrt(explanation.map.size) / 64)
    maps = {name: cv2.GaussianBlur(values, (0, 0), blur) for name, values in explanation.blocks.items()}
    total = np.sum(list(maps.values()), axis=0)
    strongest = max(np.quantile(np.abs(values), 0.995) for values in (total, *maps.values()))
    strength = np.clip((total if block is None else maps[block]) / (strongest or 1), -1, 1)[..., None]
    grey, opacity = 0.25 + 0.7 * explanation.image.mean(axis=2, keepdims=True) / 255, 0.85 * np.abs(strength)
    return _picture(grey * (1 - opacity) + np.where(strength > 0, FOR, AGAINST) * opacity, ax, "bilinear")


def _word_pictures(words: Any) -> np.ndarray:
    """Each word as the patch that it stands for, with the whitening undone."""
    patches = np.linalg.solve(words.whitening_, words.words_.T).T
    return _stretched(patches.reshape(len(patches), words.patch_size, words.patch_size, -1), (1, 2, 3))


def _sheet(tiles: np.ndarray, columns: int) -> np.ndarray:
    tiles = np.pad(tiles, [(0, -len(tiles) % columns), (0, 1), (0, 1), (0, 0)], constant_values=1)
    return np.vstack([np.hstack(list(row)) for row in np.split(tiles, len(tiles) // columns)])[:-1, :-1]


def plot_codebook(model: Any, most: int = 288, ax: Axes | None = None) -> Axes:
    """The first `most` words of an `ImageClassifier` or a `BagOfVisualWords`."""
    tiles = _word_pictures(_block(model, "words")[0] if hasattr(model, "features_") else model)[:most]
    return _picture(_sheet(tiles, int(np.ceil(np.sqrt(2 * len(tiles))))), ax)


def plot_telling_words(model: Any, label: Any, count: int = 8, ax: Axes | None = None) -> Axes:
    """The words that count most for a class, over all cells and scales. A word's negative is a word of its own."""
    words, columns = _block(model, "words")
    tiles = _word_pictures(words)
    tiles = np.concatenate([tiles, 1 - tiles]) if words.encoding == "threshold" else tiles
    weights = class_weights(model, label)[0][columns].reshape(-1, len(tiles)).sum(axis=0)
    return _picture(_sheet(tiles[np.argsort(-weights)[:count]], count), ax)


def plot_hog(source: Any, subject: Any, ax: Axes | None = None) -> Axes:
    """Glyphs: in each cell, a stroke along each direction of edge, as dark as that edge is strong.

    Give a `HOG` and an image for what it sees, or an `ImageClassifier` and a label for the edges that favour the class.
    """
    if isinstance(source, HOG):
        hog, shape, values = source, np.shape(subject), source.transform(np.atleast_3d(subject)[None])[0]
    else:
        (hog, columns), shape = _block(source, "hog"), source.preparation_.shape
        values = class_weights(source, subject)[0][columns]
    cells = np.maximum(hog.by_cell(shape, values) / hog.by_cell(shape, np.ones(len(values))), 0)
    row, column, orientation = np.nonzero(cells)
    gradient = np.pi * (orientation + 0.5) / hog.orientations  # from the x axis, with y down; the edge runs across it
    size = np.array(hog.pixels_per_cell[::-1])
    centres = (np.stack([column, row], axis=1) + 0.5) * size - 0.5
    reach = 0.46 * size.min() * np.stack([-np.sin(gradient), np.cos(gradient)], axis=1)
    strengths = cells[row, column, orientation] / (cells.max() or 1)
    ax = _axes(ax)
    colours = [(INK, float(strength)) for strength in strengths]
    ax.add_collection(LineCollection(list(np.stack([centres - reach, centres + reach], axis=1)), colors=colours))
    ax.set(xlim=(-0.5, shape[1] - 0.5), ylim=(shape[0] - 0.5, -0.5), aspect="equal")
    ax.set_axis_off()
    return ax


def plot_template(model: Any, label: Any, ax: Axes | None = None) -> Axes:
    """A class's weights on raw pixels, as a picture. The model needs a `RawPixels` block."""
    return draw_template(class_weights(model, label)[0][_block(model, "raw")[1]].reshape(model.preparation_.shape), ax)


def draw_template(weights: np.ndarray, ax: Axes | None = None) -> Axes:
    """Weights `(height, width, channels)` around mid-grey."""
    limit = 2.5 * weights.std()
    return _picture(_stretched(weights.clip(-limit, limit)), ax)
