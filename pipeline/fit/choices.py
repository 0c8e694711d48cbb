"""What a model settled on, in words."""

from ...data.prepare import Preparation
from ...features.bag import Bag
from ...features.stack import FeatureStack
from ..linear.estimators import LinearClassifier


def describe(
    preparation: Preparation, stack: FeatureStack, classifier: LinearClassifier, validated: list[str], balancing: str
) -> dict[str, str]:
    """{topic: words} for fitted parts. `validated` are the topics that tuning chose."""
    images = f"{preparation.width}x{preparation.height} {'RGB' if preparation.channels == 3 else 'grey'}"
    if preparation.black:
        images += f", black at {preparation.black:g}"
    if preparation.white is not None:
        images += f", white at {preparation.white:g}"
    blocks = stack.blocks_.items()
    choices = {
        "images": images,
        "grid": ", ".join(f"{name} {block.grid}" for name, block in blocks if block.finest_grid),
        "symmetry": stack.symmetry,
        "weights": ", ".join(f"{name} {weight:.3g}" for name, weight in stack.given_weights().items()),
        "codebooks": ", ".join(f"{block.size:,} {name}" for name, block in blocks if isinstance(block, Bag)),
        "features": f"{stack.n_features_out_:,}",
        "classifier": f"{classifier.name}, alpha {classifier.alpha_:.3g}",
        "balancing": balancing,
    }
    for topic in validated:
        choices[topic] += " (validated)"
    if classifier.held_out_:
        choices["classifier"] += " (validated)"
    return {topic: words for topic, words in choices.items() if words}
