"""The `sample` set: which of ten photographs was this 32x32 tile cut from? It needs no network."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from .dataset import Dataset
from .read import read_image

PHOTOGRAPHS = {  # shipped inside scikit-image
    "astronaut": "astronaut.png",
    "brick": "brick.png",
    "cameraman": "camera.png",
    "cat": "chelsea.png",
    "coffee": "coffee.png",
    "galaxies": "hubble_deep_field.jpg",
    "grass": "grass.png",
    "gravel": "gravel.png",
    "rocket": "rocket.jpg",
    "tissue": "ihc.png",
}
TILE, BAND = 32, 56
TILES = {"train": 120, "test": 40}  # for each class


def sample() -> dict[str, Dataset]:
    """Each photograph is cut into upright bands. Every third gives test tiles, so none shares a pixel with training."""
    package, rng = find_spec("skimage"), np.random.default_rng(0)
    assert package and package.origin
    tiles: dict[str, list[np.ndarray]] = {split: [] for split in TILES}
    for file in PHOTOGRAPHS.values():
        photograph = read_image(Path(package.origin).parent / "data" / file)
        for split, count in TILES.items():
            bands = [band for band in range(photograph.shape[1] // BAND) if (band % 3 == 1) == (split == "test")]
            lefts = [band * BAND + offset for band in bands for offset in range(0, BAND - TILE + 1, 8)]
            corners = [(top, left) for top in range(0, len(photograph) - TILE + 1, 8) for left in lefts]
            tiles[split] += [photograph[y : y + TILE, x : x + TILE] for y, x in rng.permutation(corners)[:count]]
    return {
        split: Dataset(np.stack(tiles[split]), np.repeat(list(PHOTOGRAPHS), count)) for split, count in TILES.items()
    }
