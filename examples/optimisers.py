"""Race the four optimisers on one objective, and draw optimisers.png."""

import matplotlib.pyplot as plt

from visword import Softmax
from visword.data import load
from visword.features import HOG, ColorHistogram, FeatureStack

train = load("sample", "train")
test = load("sample", "test")
stack = FeatureStack([ColorHistogram(), HOG()]).fit(train.images)
X = stack.transform(train.images)
X_val = stack.transform(test.images)

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
finals = {}
for optimizer in "random", "gd", "sgd", "momentum":
    model = Softmax(alpha=1e-2, optimizer=optimizer, max_iter=30)
    history = model.fit(X, train.labels, X_val=X_val, y_val=test.labels).history_
    left.plot(history["loss"], label=optimizer)
    right.plot(history["validation_accuracy"])
    finals[optimizer] = history["loss"][-1]
    print(f"{optimizer:9} loss {finals[optimizer]:.3f}")
left.set(xlabel="epoch", ylabel="loss")
right.set(xlabel="epoch", ylabel="validation accuracy")
left.legend()
figure.savefig("optimisers.png")
