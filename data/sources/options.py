"""What a user can say about how DATA is to be read."""

from dataclasses import dataclass, fields

from ..support.errors import DataError
from ..support.files import PathLike
from ..support.rules import FLAG, enforce, one_of, whole


@dataclass(frozen=True)
class Options:
    """The options of `load`, which describes them."""

    group_regex: str | None = None
    group_column: str | None = None
    file_column: str | None = None
    label_column: str | None = None
    images: PathLike | None = None
    class_depth: int | None = None
    resplit: bool = False
    as_classes: bool = False

    def __post_init__(self) -> None:
        enforce(self, {"class_depth": whole(1) | one_of(None), "resplit": FLAG, "as_classes": FLAG})

    @property
    def columns(self) -> dict[str, str]:
        """The columns that are asked for by name, by role."""
        names = {"file": self.file_column, "label": self.label_column, "group": self.group_column}
        return {role: str(name) for role, name in names.items() if name not in (None, "")}

    @property
    def are_for_a_table(self) -> bool:
        """Whether any of them makes sense for a table alone."""
        return bool(self.columns or self.images)

    def refuse_those_for_a_table(self, data: str) -> None:
        """Raise if there are any, for DATA that is no table."""
        if self.are_for_a_table:
            raise DataError(
                f"{data} is not a table, so it has no columns, and needs no --images. "
                "To group files by name, use --group-regex."
            )


OPTIONS = tuple(field.name for field in fields(Options))
GROUPING = ("group_regex", "group_column")
