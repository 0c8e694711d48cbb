"""Predictions against the truth: what may be scored, the metrics, and their wording."""
