"""What a model settled on, in words."""

from ...data.arrays import every_band
from ...data.prepare import Preparation
from ...features.bag import Bag
from ...features.stack import FeatureStack
from ..linear.estimators import LinearClassifier, Softmax


def _images(preparation: Preparation) -> str:
    size = f"{preparation.width}x{preparation.height}"
    if preparation.bands:
        return f"{size} in {preparation.channels} band{'s' * (preparation.channels > 1)}"
    words = f"{size} {'RGB' if preparation.channels == 3 else 'grey'}"
    if preparation.black:
        words += f", black at {preparation.black:g}"
    if preparation.white is not None:
        words += f", white at {preparation.white:g}"
    return words


def _bands(preparation: Preparation, stack: FeatureStack) -> str:
    if not preparation.bands:
        return ""
    numbers = preparation.bands.numbers
    if stack.bands:
        return f"{', '.join(str(numbers[number - 1]) for number in stack.bands)}; the others tell nothing"
    return "all" if numbers == every_band(max(preparation.bands.counts)) else ", ".join(map(str, numbers))


def _classifier(classifier: LinearClassifier) -> str:
    words = [classifier.name]
    if isinstance(classifier, Softmax) and classifier.label_smoothing:
        words.append(f"label smoothing {classifier.label_smoothing:g}")
    return ", ".join([*words, f"alpha {classifier.alpha_:.3g}"])


def describe(
    preparation: Preparation, stack: FeatureStack, classifier: LinearClassifier, validated: list[str], balancing: str
) -> dict[str, str]:
    """{topic: words} for fitted parts. `validated` are the topics that tuning chose."""
    blocks = stack.blocks_.items()
    choices = {
        "images": _images(preparation),
        "bands": _bands(preparation, stack),
        "grid": ", ".join(f"{name} {block.grid}" for name, block in blocks if block.finest_grid),
        "symmetry": stack.symmetry,
        "weights": ", ".join(f"{name} {weight:.3g}" for name, weight in stack.given_weights().items()),
        "codebooks": ", ".join(f"{block.size:,} {name}" for name, block in blocks if isinstance(block, Bag)),
        "features": f"{stack.n_features_out_:,}",
        "classifier": _classifier(classifier),
        "balancing": balancing,
    }
    for topic in validated:
        choices[topic] += " (validated)"
    if classifier.held_out_:
        choices["classifier"] += " (validated)"
    return {topic: words for topic, words in choices.items() if words}
