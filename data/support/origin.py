"""Tell visword's own classes from those that users derive from them."""

PREFIX = __name__.partition(".")[0] + "."  # of the name of each of our modules


def is_built_in(instance: object) -> bool:
    """Whether an object's own class, and not just one that it inherits from, is part of visword."""
    return type(instance).__module__.startswith(PREFIX)
