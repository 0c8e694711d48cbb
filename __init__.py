"""Train an image classifier from a folder in seconds, on a CPU, with no pretrained weights."""

from typing import TYPE_CHECKING

import lazy_loader

from .data.support.version import __version__

if TYPE_CHECKING:
    from .data.support.errors import DataError
    from .pipeline.classifier import ImageClassifier
    from .pipeline.jobs.benchmark import benchmark
    from .pipeline.jobs.evaluate import evaluate
    from .pipeline.jobs.suggest import suggest
    from .pipeline.jobs.train import train
    from .pipeline.linear.estimators import LinearSVM, Softmax

_FOLDERS = ["data", "features", "pipeline"]
__getattr__, __dir__, _names = lazy_loader.attach(
    __name__,
    submodules=_FOLDERS,
    submod_attrs={
        "data.support.errors": ["DataError"],
        "pipeline.classifier": ["ImageClassifier"],
        "pipeline.jobs.benchmark": ["benchmark"],
        "pipeline.jobs.evaluate": ["evaluate"],
        "pipeline.jobs.suggest": ["suggest"],
        "pipeline.jobs.train": ["train"],
        "pipeline.linear.estimators": ["LinearSVM", "Softmax"],
    },
)
# `from visword import *` must not overwrite a user's own `data` or `features`.
__all__ = [name for name in _names if name not in _FOLDERS]
