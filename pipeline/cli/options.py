"""Arguments and options. Each means the same in every command that has it."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

import typer

from ...data.sizes import parse_size
from ...features import BLOCKS


def _size(value: str | None) -> str | None:
    try:
        return value and str(parse_size(value, "The budget"))
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def _jobs(value: int) -> int:
    if value == 0:
        raise typer.BadParameter("Give a number of threads, or -1 for every core.")
    return value


def _blocks(value: str | None) -> str | None:
    if value is not None and not set(value.replace(",", " ").split() or [""]) <= set(BLOCKS):
        raise typer.BadParameter(f"Give some of {', '.join(BLOCKS)}, with commas between them.")
    return value


def _weights(value: str | None) -> dict[str, float] | None:
    try:
        pairs = (pair.split("=") for pair in value.split(",")) if value else ()
        weights = {name.strip(): float(weight) for name, weight in pairs}
    except ValueError:
        weights = {"": 0}
    if not all(name.rstrip("2") in BLOCKS and 0 < weight < float("inf") for name, weight in weights.items()):
        raise typer.BadParameter("Give blocks and positive numbers, such as color=0.5,words=1.")
    return weights or None


def _image_size(value: str | None) -> tuple[int, int] | None:
    sides = value.lower().split("x") if value else ["1"]
    if len(sides) > 2 or not all(side.isdecimal() and 1 <= int(side) <= 4096 for side in sides):
        raise typer.BadParameter("Give a side, such as 96, or WIDTHxHEIGHT, such as 128x96, of at most 4096.")
    return (int(sides[-1]), int(sides[0])) if value else None


def _share(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 1:
        raise typer.BadParameter("Give a share above 0 and at most 1, such as 0.95.")
    return value


def _panel(name: str) -> Callable[..., Any]:
    return partial(typer.Option, rich_help_panel=name, show_default=False)


_data, _hand, _resources = (
    _panel("Reading the data"),
    _panel("Set by hand what validation would choose"),
    _panel("Resources"),
)

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A folder of class folders, a folder with train/ and test/, a label table, "
        "or one of: sample, cifar10, fashion-mnist.",
    ),
]
Model = Annotated[str, typer.Argument(metavar="MODEL", help="A file that `visword train` wrote.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Report = Annotated[str | None, typer.Option(metavar="FILE", help="Also write a report, as one HTML page.")]
Preset = Annotated[Literal["fast", "default", "best"], typer.Option(help="How much time to spend.")]
Classifier = Annotated[Literal["softmax", "svm"], typer.Option(help="The loss.")]
Features = Annotated[str | None, typer.Option(callback=_blocks, help=f"Some of: {', '.join(BLOCKS)}; with commas.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds the split, the codebooks and the shuffles.")]
Holdout = Annotated[
    float,
    typer.Option(min=0, max=0.9, help="The share to score on, if DATA has no test split. 0 trains on everything."),
]
Recall = Annotated[
    float | None, typer.Option(callback=_share, help="The share of that class to catch; 0.95 by default.")
]

Skip = Annotated[bool, _data("--skip-unreadable", help="Go on without the images that cannot be read, and count them.")]
GroupRegex = Annotated[str | None, _data(help="Finds each image's group, such as a slide or a patient, in its name.")]
Column = Annotated[str | None, _data(metavar="NAME", help="That column of a label table.")]

ImageSize = Annotated[str | None, _hand(callback=_image_size, metavar="SIZE", help="The working size: 96 or 128x96.")]
WhiteLevel = Annotated[float | None, _hand(min=1e-30, metavar="VALUE", help="White, in images deeper than 8 bits.")]
Grid = Annotated[int | None, _hand(min=1, metavar="N", help="Pooling cells along each side.")]
Words = Annotated[int | None, _hand(min=1, max=2**16, metavar="N", help="The size of each codebook.")]
Symmetry = Annotated[
    Literal["none", "mirror", "flips", "turns", "all"] | None, _hand(help="The changes that never alter a label.")
]
Weights = Annotated[str | None, _hand(callback=_weights, help="Weights of blocks, such as color=0.5,words=1.")]
Alpha = Annotated[float | None, _hand(min=0, metavar="VALUE", help="The strength of the L2 penalty.")]

Jobs = Annotated[int, _resources(callback=_jobs, metavar="N", help="Threads. By default, one for each core.")]
NoCache = Annotated[bool, _resources("--no-cache", help="Neither read nor write the feature cache.")]
Memory = Annotated[str | None, _resources(callback=_size, metavar="SIZE", help="A memory budget, such as 2GB.")]
Scheduler = Annotated[str | None, _resources(metavar="ADDRESS", help="A Dask scheduler, as tcp://HOST:PORT.")]

# Taken, so that one set of flags suits a whole script, by commands that draw no random number or use no cache.
UnusedSeed = Annotated[int, typer.Option(hidden=True)]
UnusedNoCache = Annotated[bool, typer.Option("--no-cache", hidden=True)]
