"""The examples, and the Python in the manual, run as they are written."""

import doctest
import importlib
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from helpers import shapes, write_folder
from PIL import Image
from sklearn.base import BaseEstimator

import visword

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RECIPES = ROOT / "docs/recipes.md"


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(ROOT / "examples" / name))


def test_losses(example):
    assert example("losses.py")["errors"] == pytest.approx([0, 0, 0], abs=1e-6)


def test_optimisers(example, tmp_path):
    finals = example("optimisers.py")["finals"]
    assert min(finals, key=finals.get) == "momentum" and max(finals, key=finals.get) == "random"
    assert (tmp_path / "optimisers.png").exists()


def test_rings(example):
    accuracies = example("rings.py")["accuracies"]
    assert accuracies["x and y"] < 0.7 and accuracies["radius and angle"] == 1


def test_sample_files(example, tmp_path):
    example("sample_files.py")
    assert len(list(tmp_path.glob("tiles/*.png"))) == 10


def run_python_in(page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(code, names)
    return names


def test_recipes(tmp_path, monkeypatch):
    """Each picture has a disc of some size, and may be striped, tinted, both or neither."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    y, x = np.mgrid[-12:12, -12:12]
    tags, sizes = ["file,tags"], ["file,size"]
    for number in range(120):
        radius = rng.uniform(3, 11)
        has = {"striped": rng.random() < 0.6, "tinted": rng.random() < 0.4}
        grey = 50 + 100 * (np.hypot(y, x) < radius) + 30 * has["striped"] * (x % 4 < 2)
        image = grey[..., None] + [40 * has["tinted"], 0, 0] + rng.normal(0, 5, (24, 24, 3))
        Image.fromarray(image.astype(np.uint8)).save(f"{number}.png")
        tags.append(f"{number}.png,{'|'.join(filter(has.get, has))}")
        sizes.append(f"{number}.png,{radius}")
    Path("tags.csv").write_text("\n".join(tags))
    Path("sizes.csv").write_text("\n".join(sizes))
    names = run_python_in(RECIPES)
    assert len(names["accuracies"]) == 2 and min(names["accuracies"].values()) > 0.9 and names["explained"] > 0.9
    for table in "tags.csv", "sizes.csv":
        with pytest.raises(visword.DataError, match=RECIPES.name):
            visword.data.load(table)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text() and page != RECIPES], ids=lambda page: page.name
)
def test_python_in_the_manual(page, photos, monkeypatch):
    monkeypatch.chdir(photos.parent)
    Image.open(write_folder(photos.parent / "new", *shapes(1))[0]).save("new.jpg")
    assert len(run_python_in(page)) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_manual(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_own_extractor(example):
    accuracies = example("own_extractor.py")["accuracies"]
    assert accuracies["colour and spectrum"] > accuracies["colour"] > 0.8


SOURCES = [path for folder in ("data", "features", "pipeline") for path in sorted((ROOT / folder).rglob("*.py"))]


@pytest.mark.parametrize("path", [path for path in SOURCES if ">>>" in path.read_text()], ids=lambda path: path.stem)
def test_examples_in_docstrings(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module(".".join(["visword", *path.relative_to(ROOT).with_suffix("").parts]))
    result = doctest.testmod(module)
    assert result.attempted and not result.failed


@pytest.mark.parametrize("package", [visword, visword.data, visword.features], ids=lambda package: package.__name__)
def test_every_public_name_is_listed_and_has_an_example(package):
    assert package.__all__ and set(package.__all__) <= set(dir(package))
    assert [name for name in package.__all__ if ">>>" not in getattr(package, name).__doc__] == []


def test_the_classifiers_public_methods_are_the_documented_ones():
    own = set(dir(visword.ImageClassifier)) - set(dir(BaseEstimator))
    public = {name for name in own if not name.startswith("_") and not name.endswith(("_", "_request"))}
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in public if not re.search(rf"[.`]{name}\b", manual)] == []
