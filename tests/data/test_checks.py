"""Looking a set over."""

import shutil
from pathlib import Path

import numpy as np

from visword.data import check


def test_check(photos):
    from PIL import Image

    first, second = sorted((photos / "train/bars").iterdir())[:2]
    Image.open(first).save(photos / "test/bars/same.bmp")
    shutil.copy(second, photos / "train/disc/twin.png")
    Image.fromarray(np.full((5, 9), 900, np.uint16)).save(photos / "train/rows/deep.png")
    (photos / "train/rows/bad.jpg").touch()
    found = check(photos)
    assert found["counts"]["train"] == {"bars": 12, "disc": 13, "rows": 14}
    assert (found["sizes"], found["depths"]) == ({"24x24": 56, "9x5": 1}, {"8-bit": 56, "16-bit": 1})
    assert [Path(bad["path"]).name for bad in found["unreadable"]] == ["bad.jpg"]
    assert len(found["duplicates"]) == 2
    assert found["label_conflicts"] == [[str(second), str(photos / "train/disc/twin.png")]]
    assert found["in_train_and_test"] == [[str(photos / "test/bars/same.bmp"), str(first)]]
