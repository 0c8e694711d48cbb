"""Why features matter: no line parts two rings, but one does in polar coordinates. Draws rings.png."""

import matplotlib.pyplot as plt
import numpy as np

from visword import LinearSVM

rng = np.random.default_rng(0)
labels = rng.integers(2, size=400)
radius = 1 + labels + rng.normal(0, 0.1, 400)
angle = rng.uniform(-np.pi, np.pi, 400)
x = radius * np.cos(angle)
y = radius * np.sin(angle)

views = {"x and y": np.c_[x, y], "radius and angle": np.c_[np.hypot(x, y), np.arctan2(y, x)]}
figure, panels = plt.subplots(1, 2, figsize=(8, 4), layout="constrained")
accuracies = {}
for (name, points), ax in zip(views.items(), panels, strict=True):
    accuracies[name] = LinearSVM().fit(points[:200], labels[:200]).score(points[200:], labels[200:])
    ax.scatter(*points.T, c=labels, cmap="coolwarm", s=10)
    ax.set_title(f"{name}: {accuracies[name]:.0%}")
    print(ax.get_title())
figure.savefig("rings.png")
