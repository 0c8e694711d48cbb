"""The names that people give to columns. They are compared in lower case, without spaces or punctuation."""

import re
from collections.abc import Mapping

from ..walk import SUFFIXES

Wanted = Mapping[str, str]  # the names that a user has asked for, by role

# The first of a role's names beats the others.
USUAL = {
    "file": "path file filename filepath fname image imagename imagepath imagefile imageid img photo picture",
    "label": "label labels class classname category target",
    "group": "group groupid slide slideid patient patientid subject subjectid batch batchid",
    "split": "split set subset",
}
# These count only where nothing better is found.
RARER = {
    "file": "id ids idcode imgid imgname imgpath imageurl files filenames images paths name",
    "label": "choice labelname categoryname classlabel classid labelid categoryid classes diagnosis species breed tags",
}


def plain(header: str) -> str:
    """A column's name as it is compared."""
    return re.sub(r"[\W_]", "", header.casefold())


def named(role: str, cells: list[str], wanted: Wanted) -> list[int]:
    """The cells that have the name that is wanted for a role, or else one of its usual names."""
    names = [plain(wanted[role])] if role in wanted else USUAL[role].split()
    first = [i for i, cell in enumerate(cells) if plain(cell) == names[0]]
    return first or [i for i, cell in enumerate(cells) if plain(cell) in names]


def rarely_named(role: str, cells: list[str]) -> list[int]:
    """The cells that have the best of a role's rarer names that is there."""
    names = list(map(plain, cells))
    best = next((name for name in RARER[role].split() if name in names), None)
    return [i for i, name in enumerate(names) if name == best]


def has_ending(cell: str) -> bool:
    """Whether a cell ends as an image's name does. A web address may go on after that."""
    return cell.lower().endswith(SUFFIXES) or cell.partition("?")[0].lower().endswith(SUFFIXES)
