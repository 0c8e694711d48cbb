"""The release number. It has a module of its own, so that no room has to import the package above it."""

__version__ = "0.1.0"
