"""Threads or a cluster, the memory budget, and prepared images in shards. Nothing here knows of a model."""
