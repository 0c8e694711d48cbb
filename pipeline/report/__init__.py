"""The HTML report, and its plots as functions that take and return matplotlib axes."""

from .plots import (
    plot_accuracies,
    plot_codebook,
    plot_confusion,
    plot_evidence,
    plot_hog,
    plot_loss,
    plot_telling_words,
    plot_template,
)
from .studies import robustness

__all__ = [
    "plot_accuracies",
    "plot_codebook",
    "plot_confusion",
    "plot_evidence",
    "plot_hog",
    "plot_loss",
    "plot_telling_words",
    "plot_template",
    "robustness",
]
