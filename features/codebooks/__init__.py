"""Patches, the codebooks that are learned from them, and the pooling of their codes."""
