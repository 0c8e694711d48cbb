"""Put users' text in a plot as it is, in any script."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from matplotlib import font_manager, ft2font, rcParams


@cache
def _family_with(character: str) -> str | None:
    for font in sorted(font_manager.fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)):
        with suppress(OSError, RuntimeError):
            if "Last Resort" not in font.name and ft2font.FT2Font(font.fname).get_char_index(ord(character)):
                return font.name
    return None


def literal(texts: Iterable[object]) -> dict[str, Any]:
    """Text properties under which `$` is no formula, and installed fonts fill in what the usual one lacks."""
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    missing = {character for text in texts for character in str(text) if not usual.get_char_index(ord(character))}
    others = {family for family in map(_family_with, missing) if family}
    return {"parse_math": False, "usetex": False, "fontfamily": [*rcParams["font.family"], *sorted(others)]}
