"""Amounts of memory and disk, as people write them."""

import re

UNITS = "BKMGT"


def parse_size(size: str | float, what: str) -> int:
    """Bytes from a number, or from text such as "2GB", "1.5 G" or "512MiB"."""
    match = re.fullmatch(r"(\d+(?:\.\d*)?)\s*(?:([KMGT])(I?))?B?", str(size).strip().upper())
    if not match:
        raise ValueError(f"{what} is {size!r}, which is not a size. Write it as 2GB or 500MB.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** UNITS.index(match[2] or "B"))


def format_size(size: float) -> str:
    """Bytes as "1.4 GB"."""
    power = min((len(str(int(size))) - 1) // 3, len(UNITS) - 1)
    return f"{size / 1000**power:.1f} {UNITS[power]}B" if power else f"{int(size)} bytes"
