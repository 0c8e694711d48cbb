"""Plots. Each draws on the axes that it is given, or on pyplot's current ones, and returns them."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...data.arrays import first_three
from ...data.support.errors import DataError
from ...features.hog import HOG
from ...features.raw import RawPixels
from ...features.words import BagOfVisualWords
from ..classifier import fitted_model
from ..linear.estimators import LinearClassifier
from ..model.explain import Explanation
from ..model.fitted import FittedModel
from .fonts import literal

BLUE = "#2a6fbb"
ORANGE = "#e8590c"
INK = "#1d2430"
FOR = np.array(to_rgb(ORANGE))
AGAINST = np.array(to_rgb(BLUE))
MOST_NAMED_CLASSES = 30  # on the axes of a confusion matrix; more would overlap
EVIDENCE_DETAIL = 64  # a map is blurred to about this many spots along a side...
LEAST_BLUR = 0.6  # ...and by at least this many pixels
FULL_COLOUR = 0.995  # the quantile of the evidence that gets it, so that a few pixels do not set the scale
STROKE_REACH = 0.46  # of a cell, each way from its centre, so that neighbours' strokes do not touch
TEMPLATE_RANGE = 2.5  # standard deviations from mid-grey to white


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        return plt.gca()
    return ax


def _picture(pixels: np.ndarray, ax: Axes | None, interpolation: str = "nearest") -> Axes:
    ax = _axes(ax)
    ax.imshow(first_three(pixels), interpolation=interpolation)
    ax.set_axis_off()
    return ax


def _stretched(values: np.ndarray, axes: tuple[int, ...] | None = None) -> np.ndarray:
    """Signed values around mid-grey."""
    return 0.5 + values / np.maximum(2 * np.abs(values).max(axis=axes, keepdims=True), 1e-30)


def find_block(model: FittedModel, kind: type) -> tuple[Any, slice] | None:
    """The model's first block whose columns mean what this class's do, and those columns."""
    for name, block in model.stack.blocks_.items():
        if isinstance(block, kind) and block.has_evidence_maps:
            return block, model.stack.slices_[name]
    return None


def _block(model: FittedModel, kind: Any) -> tuple[Any, slice]:
    found = find_block(model, kind)
    if found is None:
        raise DataError(f"The model has no {kind.name} block. It has: {', '.join(model.stack.names)}.")
    return found


def row_shares(counts: np.ndarray) -> np.ndarray:
    """A confusion matrix as shares of each class's images."""
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def plot_confusion(summary: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """Draw what each class was taken for, as shares of its images.

    Parameters
    ----------
    summary : dict
        The result of `evaluate` or `train`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from visword.pipeline.report import plot_confusion
    >>> from visword import ImageClassifier, evaluate
    >>> from visword.data import load
    >>> tiles = load("sample", "test")
    >>> model = ImageClassifier(features="color").fit(tiles.images, tiles.labels)
    >>> ax = plot_confusion(evaluate(model, "sample", "train"))
    """
    ax = _axes(ax)
    counts = np.array(summary["confusion"])
    labels = [row["label"] for row in summary["classes"]]
    shares = row_shares(counts)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="nearest")
    ax.set(xlabel="predicted class", ylabel="true class")
    if len(labels) <= MOST_NAMED_CLASSES:
        ax.set_xticks(range(len(labels)), labels, rotation=45, ha="right", **literal(labels))
        ax.set_yticks(range(len(labels)), labels, **literal(labels))
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else INK
            ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=8)
    return ax


def plot_loss(model: Any, ax: Axes | None = None) -> Axes:
    """Draw the training objective by epoch.

    Parameters
    ----------
    model : ImageClassifier, Softmax or LinearSVM
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from visword.pipeline.report import plot_loss
    >>> from visword import Softmax
    >>> ax = plot_loss(Softmax().fit([[0], [1], [2], [3]], [0, 0, 1, 1]))
    """
    ax = _axes(ax)
    classifier = model if isinstance(model, LinearClassifier) else fitted_model(model).classifier
    ax.plot(classifier.history_["loss"], color=BLUE, linewidth=2)
    ax.set(xlabel="epoch", ylabel="loss", ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_accuracies(accuracies: Any, ax: Axes | None = None) -> Axes:
    """Draw accuracies as bars.

    Parameters
    ----------
    accuracies : dict
        {name: accuracy}, as `robustness` returns, or the result of `benchmark`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from visword.pipeline.report import plot_accuracies
    >>> ax = plot_accuracies({"raw": 0.42, "hog": 0.54})
    """
    if "rows" in accuracies:
        accuracies = {f"{row['features']}, {row['classifier']}": row["accuracy"] for row in accuracies["rows"]}
    ax = _axes(ax)
    places = range(len(accuracies))
    ax.bar_label(ax.barh(places, list(accuracies.values()), 0.6, color=BLUE), fmt="{:.1%}", padding=3)
    ax.set_yticks(places, list(accuracies), **literal(accuracies))
    ax.set(xlim=(0, 1), ylim=(len(places) - 0.5, -0.5), xlabel="accuracy")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plot_evidence(explanation: Explanation, block: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw the picture in grey, with evidence for the class in orange and against it in blue; slightly smoothed.

    Parameters
    ----------
    explanation : Explanation
        From `ImageClassifier.explain`.
    block : str, optional
        One block's name, in place of the total. All the blocks share one scale.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from visword.pipeline.report import plot_evidence
    >>> from visword import ImageClassifier
    >>> from visword.data import load
    >>> tiles = load("sample", "test")
    >>> model = ImageClassifier(features="color").fit(tiles.images, tiles.labels)
    >>> ax = plot_evidence(model.explain(tiles.images[0]))
    """
    blur = max(LEAST_BLUR, np.sqrt(explanation.map.size) / EVIDENCE_DETAIL)
    maps = {name: cv2.GaussianBlur(values, (0, 0), blur) for name, values in explanation.blocks.items()}
    total = np.sum(list(maps.values()), axis=0)
    strongest = max(np.quantile(np.abs(values), FULL_COLOUR) for values in (total, *maps.values()))
    strength = np.clip((total if block is None else maps[block]) / (strongest or 1), -1, 1)[..., None]
    grey = 0.25 + 0.7 * explanation.image.mean(axis=2, keepdims=True) / 255  # paler, so that the colours show
    opacity = 0.85 * np.abs(strength)
    return _picture(grey * (1 - opacity) + np.where(strength > 0, FOR, AGAINST) * opacity, ax, "bilinear")


def _word_pictures(words: Any) -> np.ndarray:
    """Each word as the patch that it stands for, with the whitening undone."""
    patches = np.linalg.solve(words.whitening_, words.words_.T).T
    return _stretched(patches.reshape(len(patches), words.patch_size, words.patch_size, -1), (1, 2, 3))


def _sheet(tiles: np.ndarray, columns: int) -> np.ndarray:
    tiles = np.pad(tiles, [(0, -len(tiles) % columns), (0, 1), (0, 1), (0, 0)], constant_values=1)
    return np.vstack([np.hstack(list(row)) for row in np.split(tiles, len(tiles) // columns)])[:-1, :-1]


def plot_codebook(model: Any, most: int = 288, ax: Axes | None = None) -> Axes:
    """Draw the words of a codebook, as the patches that they stand for.

    Parameters
    ----------
    model : ImageClassifier or BagOfVisualWords
    most : int, default=288
        How many of the first words to draw.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from visword.pipeline.report import plot_codebook
    >>> from visword import ImageClassifier
    >>> from visword.data import load
    >>> tiles = load("sample", "test")
    >>> model = ImageClassifier(features="words", n_words=16, grid=1, symmetry="none").fit(tiles.images, tiles.labels)
    >>> ax = plot_codebook(model)
    """
    words = model if isinstance(model, BagOfVisualWords) else _block(fitted_model(model), BagOfVisualWords)[0]
    tiles = _word_pictures(words)[:most]
    return _picture(_sheet(tiles, int(np.ceil(np.sqrt(2 * len(tiles))))), ax)


def plot_telling_words(model: Any, label: Any, count: int = 8, ax: Axes | None = None) -> Axes:
    """Draw the words that count most for a class, over all cells and scales. A word's negative is a word of its own.

    Parameters
    ----------
    model : ImageClassifier
    label : object
        The class.
    count : int, default=8
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from visword.pipeline.report import plot_telling_words
    >>> from visword import ImageClassifier
    >>> from visword.data import load
    >>> tiles = load("sample", "test")
    >>> model = ImageClassifier(features="words", n_words=16, grid=1, symmetry="none").fit(tiles.images, tiles.labels)
    >>> ax = plot_telling_words(model, "brick")
    """
    fitted = fitted_model(model)
    words, columns = _block(fitted, BagOfVisualWords)
    tiles = _word_pictures(words)
    tiles = np.concatenate([tiles, 1 - tiles]) if words.encoding == "threshold" else tiles
    weights = fitted.class_weights(label)[0][columns].reshape(-1, len(tiles)).sum(axis=0)
    return _picture(_sheet(tiles[np.argsort(-weights)[:count]], count), ax)


def plot_hog(source: Any, subject: Any, ax: Axes | None = None) -> Axes:
    """Draw glyphs: in each cell, a stroke along each direction of edge, as dark as that edge is strong.

    Parameters
    ----------
    source, subject : HOG and an image, or ImageClassifier and a label
        The first pair shows what the extractor sees, and the second the edges that favour the class.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from visword.pipeline.report import plot_hog
    >>> from skimage import data
    >>> from visword.features import HOG
    >>> ax = plot_hog(HOG(), data.camera()[:128, 192:320])
    """
    if isinstance(source, HOG):
        hog = source
        shape = np.shape(subject)
        values = source.checked_transform(np.atleast_3d(subject)[None])[0]
    else:
        fitted = fitted_model(source)
        hog, columns = _block(fitted, HOG)
        shape = tuple(hog.shape_.tolist())
        values = fitted.class_weights(subject)[0][columns]
    cells = np.maximum(hog.by_cell(shape, values) / hog.by_cell(shape, np.ones(len(values))), 0)
    row, column, orientation = np.nonzero(cells)
    gradient = np.pi * (orientation + 0.5) / hog.orientations  # from the x axis, with y down; the edge runs across it
    size = np.array(hog.pixels_per_cell[::-1])
    centres = (np.stack([column, row], axis=1) + 0.5) * size - 0.5
    reach = STROKE_REACH * size.min() * np.stack([-np.sin(gradient), np.cos(gradient)], axis=1)
    strengths = cells[row, column, orientation] / (cells.max() or 1)
    ax = _axes(ax)
    colours = [(INK, float(strength)) for strength in strengths]
    ax.add_collection(LineCollection(list(np.stack([centres - reach, centres + reach], axis=1)), colors=colours))
    ax.set(xlim=(-0.5, shape[1] - 0.5), ylim=(shape[0] - 0.5, -0.5), aspect="equal")
    ax.set_axis_off()
    return ax


def plot_template(model: Any, label: Any, ax: Axes | None = None) -> Axes:
    """Draw a class's weights on raw pixels, as a picture. The model needs a `RawPixels` block.

    Parameters
    ----------
    model : ImageClassifier
    label : object
        The class.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    ax : matplotlib.axes.Axes

    Examples
    --------
    >>> from visword.pipeline.report import plot_template
    >>> from visword import ImageClassifier
    >>> from visword.data import load
    >>> tiles = load("sample", "test")
    >>> model = ImageClassifier(features="raw", image_size=8).fit(tiles.images, tiles.labels)
    >>> ax = plot_template(model, "brick")
    """
    fitted = fitted_model(model)
    raw, columns = _block(fitted, RawPixels)
    weights, _ = fitted.class_weights(label)
    return draw_template(weights[columns].reshape(raw.shape_), ax)


def draw_template(weights: np.ndarray, ax: Axes | None = None) -> Axes:
    """Weights `(height, width, channels)` around mid-grey."""
    limit = TEMPLATE_RANGE * weights.std()
    return _picture(_stretched(weights.clip(-limit, limit)), ax)
