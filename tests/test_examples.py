"""The examples, and the Python in the manual, run as they are written."""

import re
import runpy
from pathlib import Path

import pytest
from helpers import shapes, write_folder
from PIL import Image

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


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


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_python_in_the_manual(page, photos, monkeypatch):
    monkeypatch.chdir(photos.parent)
    Image.open(write_folder(photos.parent / "new", *shapes(1))[0]).save("new.jpg")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(code, names)
    assert len(names) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_manual(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
