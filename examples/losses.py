"""The losses on the textbook's three images, and a check of their gradients."""

import numpy as np

from visword.pipeline.linear import cross_entropy, gradient_check, hinge, softmax, squared_hinge

names = ["cat", "car", "frog"]
scores = np.array([[3.2, 5.1, -1.7], [1.3, 4.9, 2.0], [2.2, 2.5, -3.1]])  # a row for each image
labels = np.array([0, 1, 2])

for i, name in enumerate(names):
    one = scores[[i]], labels[[i]]
    print(
        f"{name:5} hinge {hinge(*one)[0]:5.2f}  cross-entropy {cross_entropy(*one)[0]:.2f}", softmax(scores[i]).round(2)
    )
print(f"mean  hinge {hinge(scores, labels)[0]:5.2f}")

errors = []
for loss in hinge, squared_hinge, cross_entropy:
    errors.append(gradient_check(lambda s, loss=loss: loss(s, labels), scores))
    print(f"{loss.__name__}: the gradient's worst relative error is {errors[-1]:.1e}")
