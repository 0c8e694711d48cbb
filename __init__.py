"""Train an image classifier from a folder in seconds, on a CPU, with no pretrained weights."""

from typing import TYPE_CHECKING

from .data.lazy import exports

if TYPE_CHECKING:
    from .data.errors import DataError
    from .pipeline.classifier import ImageClassifier
    from .pipeline.comparison import benchmark
    from .pipeline.evaluation import evaluate
    from .pipeline.linear.estimators import LinearSVM, Softmax
    from .pipeline.training import train

__version__ = "0.1.0"
__getattr__, __all__ = exports(
    __name__,
    {
        ".data.errors": "DataError",
        ".pipeline.classifier": "ImageClassifier",
        ".pipeline.comparison": "benchmark",
        ".pipeline.evaluation": "evaluate",
        ".pipeline.linear.estimators": "LinearSVM Softmax",
        ".pipeline.training": "train",
    },
)
