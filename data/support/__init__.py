"""Errors, files, progress, rules and threads. Nothing here knows of images."""
