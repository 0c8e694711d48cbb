import os
import shutil

import numpy as np
import pytest
from helpers import cli, noise, quick, shapes, write_folder
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

from visword import ImageClassifier, benchmark, evaluate, train
from visword.data import Dataset
from visword.features import HOG
from visword.pipeline import report

NAMES = ["<img src=x onerror=document.title=1>", "猫 قط $\\bad{$", '{{ 7 * 7 }} & "more" ' + "long" * 20]
OFFLINE = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
OFFLINE += " --disable-sync"


def axes():
    return Figure().add_subplot()


@pytest.fixture(scope="module")
def page_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    for split, seed in ("train", 0), ("test", 1):
        labels = np.repeat(NAMES, 15)
        labels[0] = NAMES[1]  # one wrong label in each split
        first = write_folder(folder / split, shapes(15, seed)[0], labels)[0]
        first.rename(first.with_name(f"<script>{split}é.png"))
    train(ImageClassifier("fast", cache=False), folder, report=folder / "report.html")
    return folder / "report.html"


@pytest.mark.parametrize("width", [360, 1200])
def test_the_page_in_a_browser(page_file, width):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("VISWORD_TEST_BROWSER"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE.split())
        page, requests, problems = browser.new_page(viewport={"width": width, "height": 800}), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        page.goto(page_file.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page_file.as_uri()] and not problems
        assert page.title() == "visword report" and not page.locator("script").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("document.images.length > 10 && [...document.images].every(image => image.naturalWidth)")
        assert all(name in page.inner_text("#classes") for name in NAMES)
        assert "<script>testé.png" in page.locator("#mistakes .card").first.inner_text()
        assert "<script>trainé.png" in page.locator("#labels .card").first.inner_text()
        assert "raw pixels" in page.inner_text("#blocks") and "quarter turn" in page.inner_text(".warning")
        assert page.locator("#confusion td").count() == 9 and "symmetry" in page.inner_text("#training")
        browser.close()


def test_reports_of_the_other_commands(photos, model_file, tmp_path):
    def page(*arguments):
        cli(*arguments, "--report", tmp_path / "r.html")
        return (tmp_path / "r.html").read_text()

    assert "This needs the training images" in page("evaluate", model_file, photos / "test")
    assert "The benchmark" in page("benchmark", photos, "--preset", "fast")
    flags = [photos / "train", "-o", tmp_path / "m", "--features", "raw"]
    assert "there is no score" in page("train", *flags, "--holdout", 0)
    assert "Cross-validated" in page("train", *flags, "--cv", 2)
    assert "Alone, against raw pixels" in page("evaluate", tmp_path / "m", photos)


@pytest.mark.parametrize("degrees", [10, 50, 90, 130])
def test_hog_glyphs_lie_along_the_edge(degrees):
    y, x = np.mgrid[:32, :32] - 15.5
    along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    edge = (127 + 100 * np.tanh((x * along[1] - y * along[0]) / 2)).astype(np.uint8)
    ax = report.plot_hog(HOG(18), edge, axes())
    strokes = ax.collections[0]
    start, end = strokes.get_segments()[strokes.get_colors()[:, 3].argmax()]
    assert abs((end - start) @ along) / np.linalg.norm(end - start) > np.cos(np.radians(12))
    assert ax.yaxis_inverted()  # as a picture is


def test_plots_take_and_return_axes(model, photos):
    summary = evaluate(model, photos)
    summary["classes"][0]["label"] = "$\\bad{$"
    for plot, *arguments in [
        (report.plot_confusion, summary),
        (report.plot_loss, model),
        (report.plot_codebook, model),
        (report.plot_telling_words, model, "bars"),
        (report.plot_hog, model, "bars"),
        (report.plot_template, model, "disc"),
        (report.plot_evidence, model.explain(shapes(1)[0][0])),
        (report.plot_accuracies, benchmark(photos, preset="fast")),
    ]:
        ax = axes()
        assert plot(*arguments, ax=ax) is ax and ax.has_data()
        ax.figure.draw_without_rendering()


def test_a_template_looks_like_its_class():
    images = noise(40, 16, 16) // 4
    images[:20, 2:6, 9:13] += 100
    model = quick(features="raw").fit(images, ["mark"] * 20 + ["plain"] * 20)
    mark, plain = (report.plot_template(model, label, axes()).images[0].get_array() for label in model.classes_)
    assert mark[2:6, 9:13].min() > mark[8:].max() and plain[2:6, 9:13].max() < plain[8:].min()


def test_robustness_shows_what_a_turn_does():
    found = report.robustness(quick().fit(*shapes(20)), Dataset(*shapes(10, seed=1)))
    assert (found["unchanged"], found["mirror"], found["quarter turn"]) == (1, 1, pytest.approx(1 / 3))
