"""The weights within a family of copies."""

import numpy as np
import pytest
from helpers import scenes
from scipy import ndimage

from visword.data import Dataset, Preparation
from visword.pipeline.engine.copies import with_copies
from visword.pipeline.engine.labelled import LabelledImages
from visword.pipeline.engine.resources import Resources
from visword.pipeline.engine.workspace import Workspace
from visword.pipeline.fit.originals import with_originals_favoured


def test_an_original_weighs_as_much_as_its_worse_copies_and_no_more_than_its_equals():
    first, second, *others = scenes(20)
    blurred = [ndimage.gaussian_filter(first, (sigma, sigma, 0)) for sigma in (0.45, 0.5, 0.55)]
    images = [*blurred, first, second, second[::-1], (second * 0.8).astype(np.uint8), *others]
    with Workspace(Resources(), use_cache=False) as workspace:
        data = LabelledImages.read(workspace, Dataset(images, [0] * 25), Preparation(64, 64, 3))
        weights = with_originals_favoured(with_copies(data)).weights
    assert weights.tolist() == pytest.approx([2 / 3] * 3 + [2] + [1] * 21)
