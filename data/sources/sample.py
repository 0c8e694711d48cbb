"""The `sample` set: which of ten photographs was this 32x32 tile cut from? It needs no network."""

from importlib.metadata import files

import numpy as np

from ..dataset import Dataset
from ..read import read_image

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
TILE = 32  # pixels, as in CIFAR-10
STEP = 8  # pixels between the places that a tile may be cut from
BAND = 56  # pixels across a band: room for a tile in four places
TILES = {"train": 120, "test": 40}  # for each class


def _corners(photograph: np.ndarray, split: str) -> list[tuple[int, int]]:
    """Where a split's tiles may lie. Every third upright band is for testing, so no pixel is in both splits."""
    height, width = photograph.shape[:2]
    bands = [band for band in range(width // BAND) if (band % 3 == 1) == (split == "test")]
    lefts = [band * BAND + offset for band in bands for offset in range(0, BAND - TILE + 1, STEP)]
    return [(top, left) for top in range(0, height - TILE + 1, STEP) for left in lefts]


def sample() -> dict[str, Dataset]:
    """The training and the test tiles. They are the same every time."""
    shipped = {path.name: path for path in files("scikit-image") or []}  # their folder differs between releases
    rng = np.random.default_rng(0)
    tiles: dict[str, list[np.ndarray]] = {split: [] for split in TILES}
    for file in PHOTOGRAPHS.values():
        photograph = read_image(str(shipped[file].locate()))
        for split, count in TILES.items():
            corners = rng.permutation(_corners(photograph, split))[:count]
            tiles[split] += [photograph[top : top + TILE, left : left + TILE] for top, left in corners]
    return {
        split: Dataset(np.stack(tiles[split]), np.repeat(list(PHOTOGRAPHS), count)) for split, count in TILES.items()
    }
