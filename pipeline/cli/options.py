"""Arguments and options, each declared once. Those that go together are the fields of one dataclass."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import typer

from ...features.registry import BUILT_IN
from . import parsing

_reading = partial(typer.Option, rich_help_panel="Reading the data", show_default=False)
_by_hand = partial(typer.Option, rich_help_panel="Set by hand what validation would choose", show_default=False)
_resource = partial(typer.Option, rich_help_panel="Resources", show_default=False)

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A folder of class folders, a folder with train/ and test/, a label table, an archive, an .npz file, "
        "or one of: sample, cifar10, fashion-mnist.",
    ),
]
Model = Annotated[str, typer.Argument(metavar="MODEL", help="A file that `visword train` wrote.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Report = Annotated[str | None, typer.Option(metavar="FILE", help="Also write a report, as one HTML page.")]
Predictions = Annotated[str | None, typer.Option(metavar="FILE", help="Also write each scored image's row, as CSV.")]
Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Images; or folders, archives or tables of them.")]
Rows = Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Write the CSV here.")]
Preset = Annotated[Literal["fast", "default", "best"], typer.Option(help="How much time to spend.")]
Classifier = Annotated[Literal["softmax", "svm"], typer.Option(help="The loss.")]
Features = Annotated[
    str | None, typer.Option(callback=parsing.blocks, help=f"Some of: {', '.join(BUILT_IN)}; with commas.")
]
ClassWeight = Annotated[
    str,
    typer.Option(
        callback=parsing.class_weight,
        metavar="WEIGHTS",
        help="How much each class counts: balanced, none (each image the same), or such as good=1,cracked=5.",
    ),
]
Bands = Annotated[
    str | None,
    _reading(callback=parsing.bands, metavar="LIST", help="The bands to use, counted from 1: 4,3,2 or 1-8 or all."),
]
IncludeSeen = Annotated[
    bool, typer.Option("--include-seen", help="Score images that were trained on, and their near-copies, too.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds the split, the codebooks and the shuffles.")]
Holdout = Annotated[
    float,
    typer.Option(min=0, max=0.9, help="The share to score on, if DATA has no test split. 0 trains on everything."),
]
Recall = Annotated[
    float | None, typer.Option(callback=parsing.share, help="The share of that class to catch; 0.95 by default.")
]

Skip = Annotated[
    bool, _reading("--skip-unreadable", help="Go on without the images that cannot be read, and count them.")
]
Jobs = Annotated[
    int, _resource("--jobs", callback=parsing.jobs, metavar="N", help="Threads. By default, one for each core.")
]
NoCache = Annotated[bool, _resource("--no-cache", help="Neither read nor write the feature cache.")]
_Column = Annotated[str | None, _reading(metavar="NAME", help="That column of a label table.")]

# Taken, so that one set of flags suits a whole script, by commands that draw no random number or use no cache.
UnusedSeed = Annotated[int, typer.Option(hidden=True)]
UnusedNoCache = Annotated[bool, typer.Option("--no-cache", hidden=True)]


class _Group:
    def given(self) -> dict[str, Any]:
        """The fields that have a value, as keyword arguments for the library."""
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass
class Listing(_Group):
    """Those options of `visword.data.load` that find a table's images."""

    images: Annotated[str | None, _reading(metavar="DIR", help="The folder that a table's images lie in.")] = None
    file_column: _Column = None


@dataclass
class Source(Listing):
    """The options of `visword.data.load`."""

    label_column: _Column = None
    group_column: _Column = None
    group_regex: Annotated[
        str | None, _reading(help="Finds each image's group, such as a slide or a patient, in its name.")
    ] = None
    resplit: Annotated[bool, _reading("--resplit", help="Pool DATA's own splits, to split it afresh by group.")] = False
    class_depth: Annotated[
        int | None, _reading(min=1, metavar="N", help="The classes are the folders N levels below DATA or its splits.")
    ] = None
    as_classes: Annotated[
        bool, _reading("--as-classes", help="Each label is one class, even if it looks like several or a measurement.")
    ] = False


@dataclass
class ByHand(_Group):
    """The parameters of `ImageClassifier` that are "auto" unless they are given."""

    image_size: Annotated[
        str | None, _by_hand(callback=parsing.image_size, metavar="SIZE", help="The working size: 96 or 128x96.")
    ] = None
    white_level: Annotated[
        float | None, _by_hand(min=1e-30, metavar="VALUE", help="White, in images deeper than 8 bits.")
    ] = None
    grid: Annotated[int | None, _by_hand(min=1, metavar="N", help="Pooling cells along each side.")] = None
    n_words: Annotated[
        int | None, _by_hand("--words", min=1, max=2**16, metavar="N", help="The size of each codebook.")
    ] = None
    symmetry: Annotated[
        Literal["none", "mirror", "flips", "turns", "all", "eighths"] | None,
        _by_hand(help="The changes that never alter a label."),
    ] = None
    weights: Annotated[
        str | None, _by_hand(callback=parsing.weights, help="Weights of blocks, such as color=0.5,words=1.")
    ] = None
    alpha: Annotated[float | None, _by_hand(min=0, metavar="VALUE", help="The strength of the L2 penalty.")] = None


@dataclass
class Resources:
    """What a command may use."""

    n_jobs: Jobs = -1
    no_cache: NoCache = False
    memory: Annotated[
        str | None, _resource(callback=parsing.size, metavar="SIZE", help="A memory budget, such as 2GB.")
    ] = None
    scheduler: Annotated[str | None, _resource(metavar="ADDRESS", help="A Dask scheduler, as tcp://HOST:PORT.")] = None

    def given(self) -> dict[str, Any]:
        """Those that are parameters of `ImageClassifier`."""
        return {"n_jobs": self.n_jobs, "cache": not self.no_cache, "memory": self.memory}


@dataclass
class UncachedResources(Resources):
    """The same, for a command that uses no cache."""

    no_cache: UnusedNoCache = False
