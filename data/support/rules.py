"""Legal values of estimator parameters, kept as one table per class."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    """A test of a value, with the words that describe what passes it. `a | b` accepts what either does."""

    accepts: Callable[[Any], bool]
    wanted: str

    def __or__(self, other: Rule) -> Rule:
        return Rule(lambda value: self.accepts(value) or other.accepts(value), f"{self.wanted}, or {other.wanted}")


def whole(low: int, high: float = math.inf) -> Rule:
    """An integer from `low` to `high`."""
    span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
    return Rule(
        lambda value: isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high,
        f"a whole number {span}",
    )


def number(low: float, high: float = math.inf, ends: str = "[)") -> Rule:
    """A real number in an interval; `ends` says which ends belong to it."""

    def accepts(value: Any) -> bool:
        if not isinstance(value, Real):
            return False
        at_an_end = (value == low and ends[0] == "[") or (value == high and ends[1] == "]")
        return at_an_end or low < float(value) < high

    return Rule(accepts, f"a number in {ends[0]}{low:g}, {high:g}{ends[1]}")


def one_of(*choices: str | None) -> Rule:
    """One of a few words, or None."""
    return Rule(lambda value: isinstance(value, str | None) and value in choices, " or ".join(map(repr, choices)))


def several(rule: Rule, count: int | None = None) -> Rule:
    """A tuple or list whose items all pass `rule`."""
    return Rule(
        lambda value: (
            isinstance(value, tuple | list)
            and (len(value) == count if count else len(value) > 0)
            and all(map(rule.accepts, value))
        ),
        f"a tuple of {count or 'one or more'}, each {rule.wanted}",
    )


AUTO = one_of("auto")
FLAG = Rule(lambda value: isinstance(value, bool | np.bool_), "True or False")
POSITIVE = number(0, ends="()")
JOBS = Rule(lambda value: value is None or (isinstance(value, Integral) and value != 0), "a count of threads, or -1")
SEED = whole(0, 2**32 - 1) | one_of(None)


def is_auto(value: object) -> bool:
    """Whether a parameter is left open. Unlike `==`, this is safe if the value is an array."""
    return isinstance(value, str) and value == "auto"


def enforce(owner: object, rules: Mapping[str, Rule]) -> None:
    """Raise a ValueError that names the first attribute of `owner` to break its rule."""
    for name, rule in rules.items():
        value = getattr(owner, name)
        if not rule.accepts(value):
            raise ValueError(f"{type(owner).__name__}: {name}={value!r} will not do. It must be {rule.wanted}.")
