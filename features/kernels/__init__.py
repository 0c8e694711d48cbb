"""Compiled loops over plain arrays. Each has a numpy statement of the same thing in its test."""
