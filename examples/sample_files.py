"""Write one test tile of each class of `sample` to tiles/, to try `visword predict` and `visword explain` on."""

from pathlib import Path

import numpy as np
from PIL import Image

from visword.data import load

test = load("sample", "test")
Path("tiles").mkdir(exist_ok=True)
for label, first in zip(*np.unique(test.labels, return_index=True), strict=True):
    Image.fromarray(test.images[first]).save(f"tiles/{label}.png")
