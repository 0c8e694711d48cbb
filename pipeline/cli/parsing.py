"""Check and convert the text of options, and let several options travel as one dataclass."""

import inspect
import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any

import typer

from ...data.support.sizes import parse_size
from ...features.registry import BUILT_IN, is_block_name, split_names

LONGEST_SIDE = 4096  # as in `data/prepare.py`, which `--help` must not import


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show the parser the fields of each dataclass that the command takes, and hand the command the dataclass."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)}
    flat: list[inspect.Parameter] = []
    for name, parameter in own.items():
        flat += inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]

    @wraps(command)
    def gathering(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    signature = inspect.Signature([parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat])
    gathering.__signature__ = signature  # type: ignore[attr-defined]
    gathering.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return gathering


def size(value: str | None) -> str | None:
    """An amount of memory, as a number of bytes."""
    try:
        return value and str(parse_size(value, "The budget"))
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def jobs(value: int) -> int:
    """A number of threads."""
    if value == 0:
        raise typer.BadParameter("Give a number of threads, or -1 for every core.")
    return value


def blocks(value: str | None) -> str | None:
    """Names of blocks, such as "color,hog"."""
    if value is None:
        return None
    names = split_names(value)
    if not names or not set(names) <= set(BUILT_IN):
        raise typer.BadParameter(f"Give some of {', '.join(BUILT_IN)}, with commas between them.")
    return value


def _numbers_by_name(value: str) -> dict[str, float]:
    """From text such as "a=0.5,b=1". Empty unless all of it is names with positive numbers."""
    try:
        pairs = (pair.rsplit("=", 1) for pair in value.split(","))
        numbers = {name.strip(): float(number) for name, number in pairs}
    except ValueError:
        return {}
    return numbers if all(0 < number < float("inf") for number in numbers.values()) else {}


def weights(value: str | None) -> dict[str, float] | None:
    """{block: weight}."""
    if not value:
        return None
    by_block = _numbers_by_name(value)
    if not by_block or not all(map(is_block_name, by_block)):
        raise typer.BadParameter("Give blocks and positive numbers, such as color=0.5,words=1.")
    return by_block


def class_weight(value: str) -> Any:
    """`ImageClassifier`'s `class_weight`."""
    if value.lower() in ("balanced", "none"):
        return "balanced" if value.lower() == "balanced" else None
    if by_class := _numbers_by_name(value):
        return by_class
    raise typer.BadParameter("Give balanced, none, or classes and positive numbers, such as good=1,cracked=5.")


def image_size(value: str | None) -> tuple[int, int] | None:
    """(height, width), from a side or from WIDTHxHEIGHT."""
    if not value:
        return None
    sides = value.lower().split("x")
    if len(sides) > 2 or not all(side.isdecimal() and 1 <= int(side) <= LONGEST_SIDE for side in sides):
        raise typer.BadParameter(
            f"Give a side, such as 96, or WIDTHxHEIGHT, such as 128x96, of at most {LONGEST_SIDE}."
        )
    return int(sides[-1]), int(sides[0])


def bands(value: str | None) -> tuple[int, ...] | str | None:
    """ "all", or numbers of bands, from text such as "4,3,2" or "1-8,11"."""
    if value is None or value.strip().lower() == "all":
        return value and "all"
    runs = [re.fullmatch(r"\s*(\d{1,4})(?:\s*-\s*(\d{1,4}))?\s*", part) for part in value.split(",")]
    spans = [range(int(run[1]), int(run[2] or run[1]) + 1) if run else range(0) for run in runs]
    numbers = tuple(number for span in spans for number in span)
    if not all(spans) or 0 in numbers or len(set(numbers)) < len(numbers):
        raise typer.BadParameter("Give all, or different numbers that count from 1, such as 4,3,2 or 1-8.")
    return numbers


def share(value: float | None) -> float | None:
    """A share of a whole, above 0."""
    if value is not None and not 0 < value <= 1:
        raise typer.BadParameter("Give a share above 0 and at most 1, such as 0.95.")
    return value
