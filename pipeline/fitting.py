"""The steps of `ImageClassifier.fit`, which the benchmark and cross-validation take one at a time."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..data.errors import DataError, listing
from ..data.inputs import Images
from ..data.prepare import Preparation
from ..data.progress import log, status
from ..data.split import spread_sample, units
from ..data.threads import blas_threads
from ..features.base import Extractor, Shape
from ..features.cache import key
from ..features.entries import Entry
from ..features.stack import FeatureStack
from ..features.state import EXTRACTORS, arrays_of, restore, settings_of
from . import presets
from .linear.estimators import CLASSIFIERS, LinearClassifier
from .linear.rows import Rows
from .linear.steps import RANK
from .linear.training import row_weights
from .linear.validation import CANDIDATES
from .pictures import Pictures, sample_of
from .run import Run, afford
from .tuning import tune

if TYPE_CHECKING:
    from .classifier import ImageClassifier

SCALE_SAMPLE = 128  # images that fix the one scale of each block
UNCALIBRATED = 4.0  # a cautious temperature, for sets too small to hold any image out


class Labelled(NamedTuple):
    """Pictures with their labels, and the sets of them that must stay on one side of any split."""

    pictures: Pictures
    labels: np.ndarray
    groups: np.ndarray | None

    @property
    def units(self) -> np.ndarray:
        return units(self.pictures.facts["picture"], self.groups)

    def subset(self, index: np.ndarray) -> "Labelled":
        return Labelled(
            self.pictures.subset(index), self.labels[index], None if self.groups is None else self.groups[index]
        )


class Encoded(NamedTuple):
    """A training set after the first stage."""

    data: Labelled
    stack: FeatureStack
    validated: list[str]  # the topics that validation chose
    rows: Rows


def _preparation(model: "ImageClassifier", facts: np.ndarray) -> Preparation:
    size = None if model.image_size == "auto" else tuple(np.broadcast_to(model.image_size, 2).tolist())
    white = None if model.white_level == "auto" else float(model.white_level)
    return Preparation.fit(facts, presets.PRESETS[model.preset].side, size, white)


def check_lengths(images: Images, labels: Any, groups: Any) -> None:
    """Raise unless there are images, each with a label and, if there are groups, a group."""
    for name, values in ("labels", labels), ("groups", groups):
        if values is not None and np.shape(values) != (len(images),):
            raise DataError(f"There are {len(images):,} images, and {name} of shape {np.shape(values)}. Give one each.")
    if not len(images):
        raise DataError("There are no images.")


def read(model: "ImageClassifier", run: Run, images: Images, labels: Any, groups: Any = None) -> Labelled:
    """Decode the images, and raise for the bad ones or leave them out.

    The preparation has to be fitted on the training images, which may not be known until all have been read. So it is
    guessed from a few; that is nearly always right, and then no image is decoded twice.
    """
    check_lengths(images, labels, groups)
    facts = Pictures.read(run, sample_of(images, int(np.clip(len(images) // 32, 4, 32))), Preparation(1, 1, 1)).facts
    guess = _preparation(model, facts[facts["bits"] > 0]) if facts["bits"].any() else Preparation(1, 1, 1)
    pictures = Pictures.read(run, images, guess)
    everything = Labelled(pictures, np.asarray(labels), None if groups is None else np.asarray(groups))
    return everything.subset(pictures.usable(model.skip_unreadable))


def darkest(facts: np.ndarray) -> float:
    """The lowest peak among the deep images that are not black; infinite if there are none."""
    return float(facts["peak"][(facts["bits"] > 8) & (facts["peak"] > 0)].min(initial=np.inf))


def planned_stack(model: "ImageClassifier", shape: Shape, seed: int) -> FeatureStack:
    """The model's features as an unfitted stack, with whatever is open still at "auto"."""
    preset, features = presets.PRESETS[model.preset], model.features
    if isinstance(features, Extractor):
        stack = clone(features if isinstance(features, FeatureStack) else FeatureStack([features]))
    else:
        names = features.replace(",", " ").split() if isinstance(features, str) else features or preset.blocks
        stack = FeatureStack(presets.blocks(names, preset, shape, seed), symmetry="auto")
    stack.set_params(**{name: value for name in ("symmetry", "weights") if (value := getattr(model, name)) != "auto"})
    stack.validate()
    for block in stack.extractors:
        if EXTRACTORS.get(block.name) is not type(block):
            raise ValueError(
                f"{type(block).__name__} is not one of visword's extractors, so a model file cannot hold it."
            )
        for name in "grid", "n_words":
            if getattr(block, name, None) == "auto":
                block.set_params(**{name: getattr(model, name)})
    return stack


def planned_classifier(model: "ImageClassifier", seed: int) -> LinearClassifier:
    """The model's classifier, unfitted."""
    if isinstance(model.classifier, LinearClassifier):
        return clone(model.classifier)
    return CLASSIFIERS[model.classifier or "softmax"](random_state=seed)


def balancing_weights(model: "ImageClassifier", classifier: LinearClassifier, labels: np.ndarray) -> np.ndarray | None:
    """Each image's weight, unless the classifier has class weights of its own."""
    return row_weights(labels, None, model.class_weight) if classifier.class_weight is None else None


def check_classes(labels: np.ndarray) -> None:
    """Raise unless there is something to tell apart."""
    if len(classes := np.unique(labels)) < 2:
        raise DataError(f"All the images are of one class, {listing(classes)}. Training needs at least two classes.")


def encode(model: "ImageClassifier", data: Labelled, seed: int) -> Encoded:
    """Fit the preparation and the features on the training set, and extract them all once."""
    preparation = _preparation(model, data.pictures.facts)
    data = data._replace(pictures=data.pictures.under(preparation))
    data = data.subset(data.pictures.usable(model.skip_unreadable, darkest(data.pictures.facts)))
    run, preset, shape = data.pictures.run, presets.PRESETS[model.preset], preparation.shape
    check_classes(data.labels)
    classes, labels, counts = np.unique(data.labels, return_inverse=True, return_counts=True)
    if (counts == 1).any():
        log.warning(f"These classes have one training image each, too few to rely on: {listing(classes[counts == 1])}.")
    planned, rng = planned_stack(model, shape, seed), np.random.default_rng(seed)
    most = min(preset.sample, max(32, 2**27 // int(np.prod(shape))))
    sample = rng.permutation(spread_sample(labels, most, rng))
    batch, labels, together = data.pictures.take(sample), labels[sample], data.units[sample]

    def learn() -> Entry:
        with blas_threads(1):  # so that no choice depends on the number of threads
            grid = presets.default_grid(len(data.labels))
            stack, validated = tune(planned, batch, labels, together, grid, run.threads)
        stack = presets.size_codebooks(stack, preset, shape, len(data.labels)).set_params(n_jobs=run.threads)
        stack.learn(batch, SCALE_SAMPLE)
        return Entry(arrays_of(stack, "stack"), [settings_of(stack), validated])

    digest = key("stack", settings_of(planned), preset, len(data.labels), batch, labels, together)
    with status("Choosing settings and learning words"):
        seeded = all(getattr(block, "random_state", 0) is not None for block in planned.extractors)
        arrays, (settings, validated) = run.cache.fetch(digest, learn) if seeded else learn()
    stack = restore(settings, arrays, "stack")
    models = len(classes) * len(CANDIDATES)
    afford(run.budget, len(stack.mean_) * (28 * models + 24 * RANK) + 150 * len(data.labels), "Training")
    return Encoded(data, stack, validated, data.pictures.features(stack))


def describe(model: "ImageClassifier", validated: list[str]) -> dict[str, str]:
    """What a fitted model settled on, in words."""
    preparation, stack, classifier = model.preparation_, model.features_, model.classifier_
    blocks = dict(zip(stack.names, stack.extractors_, strict=True))
    choices = {
        "images": f"{preparation.width}x{preparation.height} {'RGB' if preparation.channels == 3 else 'grey'}"
        + (f", white at {preparation.white:g}" if preparation.white else ""),
        "grid": ", ".join(f"{name} {block.grid}" for name, block in blocks.items() if hasattr(block, "grid")),
        "symmetry": stack.symmetry,
        "weights": ", ".join(f"{name} {weight:.3g}" for name, weight in stack.given_weights.items()),
        "codebooks": ", ".join(
            f"{block.n_words:,} {name}" for name, block in blocks.items() if hasattr(block, "n_words")
        ),
        "features": f"{len(stack.mean_):,}",
        "classifier": f"{classifier.name}, alpha {classifier.alpha_:.3g}",
    }
    validated = [*validated, "classifier"] if classifier.held_out_ else validated
    return {topic: words + " (validated)" * (topic in validated) for topic, words in choices.items() if words}
