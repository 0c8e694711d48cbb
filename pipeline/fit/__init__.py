"""From settings and labelled images to a fitted model. `stages.py` is the place to start."""
