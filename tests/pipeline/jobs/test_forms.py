"""Every form of DATA gives the model of the clean folder; and the jobs that need no labels."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import QUICK, cli, quick, shapes, write_folder
from PIL import Image

import visword
from visword import DataError, ImageClassifier
from visword.data import check

MIXED = np.arange(36).reshape(3, 12).T.ravel()  # the classes in turn
IMAGES, LABELS = (values[MIXED] for values in shapes(12))


@pytest.fixture
def paths(tmp_path):
    """The clean folder, and the same files in one flat folder."""
    paths = write_folder(tmp_path / "clean", IMAGES, LABELS)
    (tmp_path / "flat/all").mkdir(parents=True)
    return [Path(shutil.copy(path, tmp_path / "flat/all")) for path in paths]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_every_form_gives_the_same_model_file(tmp_path, paths):
    frame = pd.DataFrame({"id": [path.stem for path in paths], "shape": LABELS})
    frame[::-1].to_csv(tmp_path / "flat/labels.csv", index=False)
    frame.to_csv(tmp_path / "elsewhere.txt", sep=" ", index=False, encoding="utf-16")
    np.savez(tmp_path / "set.npz", images=IMAGES, labels=LABELS)
    for kind in "zip", "xztar":
        shutil.make_archive(tmp_path / "clean", kind, tmp_path, "clean")
    shutil.make_archive(tmp_path / "flat", "zip", tmp_path, "flat")

    cli("train", tmp_path / "clean", "-o", expected := tmp_path / "expected", *QUICK)
    model = tmp_path / "model"
    for name in "flat/labels.csv", "flat", "flat.zip", "clean.zip", "clean.tar.xz", "set.npz":
        cli("train", tmp_path / name, "-o", model, *QUICK)
        assert model.read_bytes() == expected.read_bytes(), name
    cli("train", tmp_path / "elsewhere.txt", "--images", tmp_path / "flat.zip", "-o", model, *QUICK)
    assert model.read_bytes() == expected.read_bytes()

    contents = [path.read_bytes() for path in paths]
    forms = [
        (IMAGES, LABELS),
        (pd.Series(paths), pd.Series(LABELS)),
        (contents, list(LABELS)),
        (list(map(io.BytesIO, contents)), LABELS),
        pd.DataFrame({"path": paths, "label": pd.Categorical(LABELS)}),
        pd.DataFrame({"image": list(IMAGES), "label": LABELS}),
        pd.DataFrame({"image": list(map(Image.open, paths)), **pd.get_dummies(LABELS)}),
    ]
    for number, data in enumerate(forms):
        visword.train(quick(classifier="softmax"), data, output=model)
        assert model.read_bytes() == expected.read_bytes(), number


def test_open_files(model, paths):
    expected = model.transform(paths[:1])
    Image.fromarray(IMAGES[0]).save(written := io.BytesIO(), "png")
    with open(paths[0], "rb") as file, open(paths[0]) as as_text:
        for image in file, file, written, bytearray(written.getvalue()):
            np.testing.assert_array_equal(model.transform([image]), expected)
        assert model.explain(file).label == LABELS[0] and file.tell() == 0
        with pytest.raises(DataError, match="'rb'"):
            model.predict([as_text])
    for one in file, written.getvalue(), pd.DataFrame({"file": paths}):
        with pytest.raises(DataError, match="Expected"):
            model.predict(one)


def test_bgr_is_the_order_of_arrays_and_never_of_files(tmp_path, paths):
    frames = np.ascontiguousarray(IMAGES[..., ::-1])
    expected = quick().fit(IMAGES, LABELS).transform(IMAGES)
    model = quick(channel_order="bgr").fit(frames, LABELS)
    model.save(tmp_path / "model")
    opaque = np.pad(frames, [(0, 0)] * 3 + [(0, 1)], constant_values=255)
    for images in frames, list(frames), opaque, paths, list(map(Image.open, paths)):
        np.testing.assert_array_equal(ImageClassifier.load(tmp_path / "model").transform(images), expected)
    np.testing.assert_array_equal(model.explain(frames[0]).image, IMAGES[0])
    np.savez(tmp_path / "set.npz", images=IMAGES, labels=LABELS)
    for data in (frames, LABELS), tmp_path / "set.npz", (paths, LABELS):
        visword.train(model, data, holdout=0)
        np.testing.assert_array_equal(model.transform(frames), expected)
    np.testing.assert_array_equal(model.set_params(channel_order="rgb").transform(IMAGES), expected)
    with pytest.raises(ValueError, match="channel_order"):
        model.set_params(channel_order="BRG").predict(frames)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (np.linspace(0, 1, 36), "measurements.*recipes"),
        (np.ones((36, 3)), "one label.*recipes"),
        ([["a"], ["a", "b"]] * 18, "one label"),
        ([{"a"}] * 36, "one label"),
    ],
)
def test_labels_that_are_not_classes(labels, cause):
    with pytest.raises(DataError, match=cause):
        quick().fit(IMAGES, labels)


def test_predict_keeps_a_tables_ids_in_its_order(tmp_path, paths, model_file):
    (table := tmp_path / "flat/test.csv").write_text("id\n0007\n0002\nlost\n0007\n")
    rows = rows_of(cli("predict", model_file, table, status=1).stdout)
    assert [(row["path"], row["label"]) for row in rows] == [
        ("0007", LABELS[7]),
        ("0002", LABELS[2]),
        ("lost", ""),
        ("0007", LABELS[7]),
    ]
    (table := tmp_path / "t.csv").write_text("id,image,label\n=9,0001.png,\n8,0000.png,x\n")
    rows = rows_of(cli("predict", model_file, table, "--images", tmp_path / "flat").stdout)
    assert [(row["id"], row["label"]) for row in rows] == [("'=9", LABELS[1]), ("8", LABELS[0])]
    assert (
        "one of the inputs"
        in cli("predict", model_file, table, "--images", paths[0].parent, "-o", table, status=1).stderr
    )
    swept_in = rows_of(cli("predict", model_file, table, paths[0], status=1).stdout)
    assert [row["label"] for row in swept_in] == ["", LABELS[0]]
    archive = shutil.make_archive(tmp_path / "new", "zip", tmp_path / "flat/all")
    assert rows_of(cli("predict", model_file, archive).stdout)[0]["path"] == f"{archive}/0000.png"


def test_check_and_extract_need_no_labels(tmp_path, paths, model, model_file):
    folder = paths[0].parent
    assert check(folder)["counts"] == {"all": {"(no label)": 36}}
    cli("extract", folder, "--model", model_file, "-o", tmp_path / "x.npz")
    with np.load(tmp_path / "x.npz") as written:
        np.testing.assert_array_equal(written["features"], model.transform(paths))
        assert set(written["labels"]) == {""}
    assert "no class folders" in cli("extract", folder, "-o", tmp_path / "x.npz", status=1).stderr
    (folder / "labels.csv").write_text("file,label\n0000.png,bars\n")
    assert check(folder)["counts"] == {"all": {"bars": 1}, "unlabelled": {"(no label)": 35}}


def test_resplit_groups_and_each_images_row(tmp_path, photos):
    model, table = tmp_path / "model", tmp_path / "rows.csv"
    command = "train", photos, "-o", model, *QUICK, "--group-regex", r"(\d)\.png", "--json", "--predictions", table
    assert "--resplit" in cli(*command, status=1).stderr
    result = json.loads(cli(*command, "--resplit", "--holdout", 0.4).stdout)
    rows = pd.read_csv(table, dtype={"group": str})
    assert result["n_train"] + len(rows) == 54 and result["n_train_groups"] + result["n_groups"] == 10
    assert rows.truth.tolist() == [Path(path).parent.name for path in rows.path]
    assert rows.label.tolist() == ImageClassifier.load(model).predict(rows.path).tolist()
    by_group = (rows.label == rows.truth).groupby(rows.group).agg(["size", "mean"])
    assert [tuple(row.values()) for row in result["groups"]] == list(by_group.itertuples())

    cli("evaluate", model, photos, "--resplit", "--predictions", tmp_path / "again.csv")
    assert sorted(pd.read_csv(tmp_path / "again.csv").path) == sorted(rows.path)


def test_rows_of_arrays_and_of_folds(tmp_path):
    wrong = np.roll(LABELS, 1)
    splits = {"train": (IMAGES[:24], LABELS[:24]), "test": (IMAGES[24:], wrong[24:])}
    visword.train(quick(), splits, cv=2, predictions=tmp_path / "rows.csv")
    rows = pd.read_csv(tmp_path / "rows.csv")
    test, folds = rows[rows.scored_on == "test"], rows[rows.scored_on == "cross-validation"]
    assert test.path.tolist() == [f"image {number}" for number in range(12)] and not test.correct.any()
    assert folds.truth.tolist() == [LABELS[int(path.split()[1])] for path in folds.path] and len(folds) == 24
