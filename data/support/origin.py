"""Tell visword's own classes from those that users derive from them."""

PACKAGE = __name__.partition(".")[0]


def is_built_in(instance: object) -> bool:
    """Whether an object's own class, and not just one that it inherits from, is part of visword."""
    return type(instance).__module__.partition(".")[0] == PACKAGE
