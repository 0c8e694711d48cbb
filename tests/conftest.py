import os
from collections import Counter
from pathlib import Path

import pytest
from helpers import shapes, write_folder
from hypothesis import HealthCheck, settings

from visword import ImageClassifier
from visword.data import inputs
from visword.features import bag
from visword.pipeline.engine import encoding

ROOT = Path(__file__).parent.parent
os.environ["MPLBACKEND"] = "agg"
settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


class RootIsNoPackage:
    """The root has an `__init__.py`, which pytest would import a second time, under the checkout's name."""

    def pytest_collect_directory(self, path, parent):
        return pytest.Dir.from_parent(parent, path=path) if path == ROOT else None


def pytest_configure(config):
    config.pluginmanager.register(RootIsNoPackage())


@pytest.fixture(autouse=True)
def cache_home(tmp_path_factory, monkeypatch):
    """Every test has an empty cache of its own."""
    home = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("VISWORD_CACHE", str(home))
    return home


@pytest.fixture(scope="session")
def model():
    """A small model with every kind of block."""
    features = "raw,color,hog,lbp,words,phrases"
    return ImageClassifier(features=features, n_words=64, grid=2, symmetry="mirror", cache=False).fit(*shapes(30))


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "shapes.visword"
    model.save(path)
    return path


@pytest.fixture
def photos(tmp_path):
    """A folder with train/ and test/."""
    write_folder(tmp_path / "photos/train", *shapes(12))
    write_folder(tmp_path / "photos/test", *shapes(6, seed=1))
    return tmp_path / "photos"


@pytest.fixture
def calls(monkeypatch):
    """How often images are decoded, K-means is run, and shards are encoded."""
    counts = Counter()
    for module, name in (inputs, "decode"), (bag, "learn_codebook"), (encoding, "half_features"):
        real = getattr(module, name)

        def counting(*arguments, name=name, real=real, **options):
            counts[name] += 1
            return real(*arguments, **options)

        monkeypatch.setattr(module, name, counting)
    return counts
