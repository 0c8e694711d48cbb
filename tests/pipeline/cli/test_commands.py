import csv
import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import QUICK, cli, quick, shapes, write_folder
from PIL import Image

from visword import DataError, ImageClassifier, evaluate
from visword.data import load


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_train_evaluate_predict(photos, tmp_path):
    path = tmp_path / "m.visword"
    printed = cli("train", photos, "-o", path, "--preset", "fast", "--classifier", "svm", "--cv", 2).stdout
    for words in "95% interval", "Balanced accuracy", "majority baseline", "precision", "symmetry", "2 folds", "svm":
        assert words in printed
    model, test = ImageClassifier.load(path), load(photos, "test")
    assert json.loads(cli("evaluate", path, photos, "--json").stdout) == evaluate(model, photos)
    assert "false alarm" in cli("evaluate", path, photos, "--positive", "disc", "--recall", 0.95).stdout
    cli("predict", path, photos / "test", "-o", tmp_path / "labels.csv", "--probabilities")
    found = rows((tmp_path / "labels.csv").read_text())
    assert list(found[0])[:4] == ["path", "label", "confidence", "unfamiliar"]
    assert [(row["path"], row["label"]) for row in found] == list(
        zip(test.images, model.predict(test.images), strict=True)
    )
    np.testing.assert_allclose(
        [float(row["p(disc)"]) for row in found], model.predict_proba(test.images)[:, 1], rtol=1e-3
    )


def test_each_choice_can_be_set_by_hand(photos, tmp_path):
    flags = (
        "--image-size 32x20 --grid 2 --words 16 --symmetry flips --weights color=2,words=1 --alpha 0.5 --white-level 99"
    )
    result = cli("train", photos, "-o", tmp_path / "m", "--features", "color,words", "--json", *flags.split())
    choices = json.loads(result.stdout)["choices"]
    del choices["features"]
    assert list(choices.values()) == [
        "32x20 RGB, white at 99",
        "color 1, words 2",
        "flips",
        "color 2, words 1",
        "16 words",
        "softmax, alpha 0.5",
    ]


def test_benchmark_check_and_explain(photos, model_file, tmp_path):
    assert len(json.loads(cli("benchmark", photos, "--preset", "fast", "--json").stdout)["rows"]) == 16
    assert "dimensions" in cli("benchmark", photos, "--preset", "fast").stdout
    assert "54 images in 3 classes" in cli("check", photos).stdout
    assert cli("explain", model_file, photos / "test/disc/0006.png", "-o", tmp_path / "why.png").stdout.startswith(
        "disc"
    )
    assert Image.open(tmp_path / "why.png").width > 500


def test_extract(photos, model, model_file, tmp_path):
    cli("extract", photos, "--model", model_file, "-o", tmp_path / "f.npz")
    found = np.load(tmp_path / "f.npz")
    np.testing.assert_array_equal(found["features"], model.transform(found["paths"]))
    assert [Path(path).parts[-3:-1] for path in found["paths"]] == list(
        zip(found["split"], found["labels"], strict=True)
    )
    cli("extract", photos, "--features", "hog", "-o", tmp_path / "f.npz")
    found = np.load(tmp_path / "f.npz")
    cli("extract", photos / "train", "--features", "hog", "-o", tmp_path / "g.npz")
    learned_from_train_alone = np.load(tmp_path / "g.npz")["features"]
    np.testing.assert_array_equal(found["features"][found["split"] == "train"], learned_from_train_alone)


def test_bad_files_are_all_named_or_skipped(photos, tmp_path):
    good = (photos / "train/bars/0000.png").read_bytes()
    bad = {"train/bars/cut.png": good[:200], "train/disc/empty.jpg": b"", "test/rows/phone.heic": b"\0\0\0\x18ftypheic"}
    for name, data in bad.items():
        (photos / name).write_bytes(data)
    message = cli("train", photos, "-o", tmp_path / "m", *QUICK, status=1).stderr
    assert all(name in message for name in bad) and "--skip-unreadable" in message and not (tmp_path / "m").exists()
    assert (
        "3 images that could not be read"
        in cli("train", photos, "-o", tmp_path / "m", *QUICK, "--skip-unreadable").stdout
    )
    assert "Unreadable files: 3" in cli("check", photos, status=1).stdout
    inputs = [
        photos / "test/bars/0000.png",
        photos / "train/bars/cut.png",
        tmp_path / "none.png",
        photos / "test/disc/0006.png",
    ]
    found = rows(cli("predict", tmp_path / "m", *inputs, status=1).stdout)
    assert [row["path"] for row in found] == list(map(str, inputs))
    assert [(row["label"], bool(row["error"])) for row in found] == [
        ("bars", False),
        ("", True),
        ("", True),
        ("disc", False),
    ]


def test_formulas_stay_text(tmp_path, monkeypatch):
    images, _ = shapes(5)
    quick().fit(images, np.repeat(["=1+1", "-1", '@a,"b"'], 5)).save(tmp_path / "m")
    monkeypatch.chdir(tmp_path)
    for name, image in zip(["=a.png", "+b.png", "c.png"], images[::5], strict=True):
        Image.fromarray(image).save(name)
    found = rows(cli("predict", "m", "=a.png", "+b.png", "c.png").stdout)
    assert [(row["path"], row["label"]) for row in found] == [
        ("'=a.png", "'=1+1"),
        ("'+b.png", "-1"),
        ("c.png", '\'@a,"b"'),
    ]


def test_empty_single_and_lone_classes(tmp_path):
    images, labels = shapes(8)
    write_folder(tmp_path / "set", images[:8], labels[:8])
    (tmp_path / "set/nothing").mkdir()
    message = cli("train", tmp_path / "set", "-o", tmp_path / "m", status=1).stderr
    assert "nothing has no images" in message and "one class, bars" in message
    write_folder(tmp_path / "set", images[8:9], ["lone"])
    assert "one training image each" in cli("train", tmp_path / "set", "-o", tmp_path / "m", *QUICK).stderr
    assert ImageClassifier.load(tmp_path / "m").classes_.tolist() == ["bars", "lone"]


def test_200_classes_stay_readable(tmp_path):
    colours = np.random.default_rng(0).integers(0, 250, (200, 1, 4, 4, 3))
    images = (colours + np.arange(3)[:, None, None, None]).astype(np.uint8).reshape(600, 4, 4, 3)
    write_folder(tmp_path / "set", images, np.arange(600) // 3)
    flags = ["--features", "color", "--symmetry", "none", "--image-size", "4"]
    printed = cli("train", tmp_path / "set", "-o", tmp_path / "m", *flags, "--report", tmp_path / "r.html").stdout
    assert "30 weakest of 200" in printed and len(printed.splitlines()) < 60
    assert (tmp_path / "r.html").stat().st_size < 2e6


def test_outputs_are_checked_first_and_never_overwrite_inputs(photos, model_file, tmp_path, cache_home):
    image, model = photos / "test/bars/0000.png", Path(shutil.copy(model_file, tmp_path / "m"))
    (tmp_path / "link.png").symlink_to(image)
    (table := photos / "t.csv").write_text("file,label\ntest/bars/0000.png,bars\n")
    before = [path.read_bytes() for path in (image, model, table)]
    for cause, *arguments in [
        ("cannot be written", "train", photos, "-o", tmp_path / "no/m"),
        ("is a folder", "train", photos, "-o", tmp_path),
        ("two outputs", "train", photos, "-o", tmp_path / "x", "--report", tmp_path / "x"),
        ("an existing image", "train", photos, "-o", tmp_path / "link.png"),
        ("an existing label table", "extract", table, "-o", table),
        ("one of the inputs", "predict", model, photos, "-o", image),
        ("one of the inputs", "predict", model, image, "-o", model),
        ("one of the inputs", "explain", model, image, "-o", image),
        ("one of the inputs", "evaluate", model, photos, "--report", model),
    ]:
        assert cause in cli(*arguments, status=1).stderr
    assert before == [path.read_bytes() for path in (image, model, table)] and not list(cache_home.iterdir())


@pytest.mark.parametrize(
    "flags",
    ["--preset good", "--features surf", "--jobs 0", "--memory lots", "--weights hog", "--cv 1", "--image-size 0"],
)
def test_bad_usage_exits_with_2(flags):
    assert flags.split()[0] in cli("train", "sample", "-o", "m", *flags.split(), status=2).stderr


def test_no_file_is_replaced_by_one_of_another_kind(photos, model, model_file, tmp_path):
    image = photos / "test/bars/0000.png"
    precious = {
        "photo.jpg": image.read_bytes(),
        "no-ending": image.read_bytes(),
        "other.visword": model_file.read_bytes(),
        "labels.csv": b"file,label\na.png,cat\n",
    }
    for name, content in precious.items():
        (tmp_path / name).write_bytes(content)
        assert "is an existing" in cli("predict", model_file, image, "-o", tmp_path / name, status=1).stderr
        assert "is an existing" in cli("evaluate", model_file, photos, "--report", tmp_path / name, status=1).stderr
    with pytest.raises(DataError, match="existing image"):
        model.save(tmp_path / "photo.jpg")
    assert "existing model" in cli("explain", model_file, image, "-o", tmp_path / "other.visword", status=1).stderr
    assert {name: (tmp_path / name).read_bytes() for name in precious} == precious
    for _ in range(2):  # each kind replaces its own
        cli("predict", model_file, image, "-o", tmp_path / "out.csv")
        model.save(tmp_path / "other.visword")
    assert "existing table" in cli("train", photos, "-o", tmp_path / "out.csv", status=1).stderr


def test_class_weights(tmp_path):
    images, labels = shapes(30)
    write_folder(tmp_path / "set", images[:38], labels[:38])
    command = ["train", tmp_path / "set", "-o", tmp_path / "m", *QUICK]
    assert "class weights took accuracy from" in cli(*command).stdout
    assert "class weights" not in cli(*command, "--class-weight", "none").stdout
    cli(*command, "--class-weight", "disc=5")
    assert ImageClassifier.load(tmp_path / "m").class_weight == {"disc": 5}
    assert "name 'disk'" in cli(*command, "--class-weight", "disk=5", status=1).stderr
    assert "--class-weight" in cli(*command, "--class-weight", "disc", status=2).stderr


def test_names_reach_the_terminal_as_text(tmp_path):
    images, _ = shapes(8)
    name = "a\x1b[2J\nError: forged\u202e"
    write_folder(tmp_path / "set", images, np.repeat([name, "b", "c"], 8))
    (tmp_path / "set" / name / "bad\n\x07.png").touch()
    command = ["train", tmp_path / "set", "-o", tmp_path / "m", *QUICK]
    for result in cli(*command, status=1), cli(*command, "--skip-unreadable"), cli("check", tmp_path / "set", status=1):
        shown = result.stdout + result.stderr
        assert r"a\x1b[2J\nError: forged\u202e" in shown
        assert not set(shown) & set("\x1b\x07\u202e") and "\nError: forged" not in shown


def test_many_missing_files_get_a_short_message(tmp_path):
    (tmp_path / "t.csv").write_text("".join(f"{number}.png,{number % 2}\n" for number in range(3000)))
    message = cli("train", tmp_path / "t.csv", "-o", tmp_path / "m", status=1).stderr
    assert "3,000 images cannot be used" in message and "and 2,950 more" in message and message.count("\n") < 60


def test_a_pipe_is_refused_without_waiting(model_file, photos, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.png")
    assert "pipe" in rows(cli("predict", model_file, pipe, pipe, status=1).stdout)[0]["error"]
    assert "pipe" in cli("check", pipe, status=1).stderr
    assert "not a file" in cli("predict", pipe, photos, status=1).stderr


def test_files_that_are_used_in_part_are_named(photos, tmp_path):
    pages = [Image.fromarray(image) for image in shapes(1, seed=9)[0]]
    pages[0].save(photos / "train/bars/stack.tif", save_all=True, append_images=pages[1:])
    for _ in range(2):  # the second time from the cache
        assert "Only the first page" in cli("train", photos, "-o", tmp_path / "m", *QUICK).stderr
    assert "stack.tif" in cli("predict", tmp_path / "m", photos / "train").stderr
    assert "stack.tif: Only the first page" in cli("check", photos).stdout
