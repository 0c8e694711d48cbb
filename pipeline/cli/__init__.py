"""The command line. It parses and prints; the work is done by functions that Python users call too."""

from .app import main

__all__ = ["main"]
