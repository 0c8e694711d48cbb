"""Splits and scores are honest."""

import shutil

import numpy as np
import pytest
from helpers import noise, quick, shapes, write_folder
from PIL import Image

from visword import DataError, ImageClassifier, benchmark, evaluate, train
from visword.data import Dataset, load


def test_classes_match_by_name(model, tmp_path):
    images, labels = shapes(4, seed=3)
    write_folder(tmp_path, images[4:], ["another", *labels[5:]])
    found = evaluate(model, tmp_path)
    assert (found["accuracy"], found["unknown_classes"]) == (7 / 8, ["another"])


def test_pictures_in_both_splits_are_counted_and_left_out(photos):
    Image.open(next((photos / "train/bars").iterdir())).save(photos / "test/bars/copy.bmp")
    model = quick()
    for found in train(model, photos), evaluate(model, photos), evaluate(model, load(photos, "test")):
        assert (found["n_images"], found["n_seen_in_training"]) == (18, 1)
    with pytest.raises(DataError, match="trained on all 36"):
        evaluate(model, photos, "train")
    assert evaluate(model, photos, "train", include_seen=True)["n_images"] == 36


def test_nothing_is_fitted_on_test_images(photos, tmp_path):
    train(ImageClassifier(n_words=16), photos, output=tmp_path / "with")
    shutil.rmtree(photos / "test")
    write_folder(photos / "test", noise(200, 50, 90, 3), ["bars", "new"] * 100)
    train(ImageClassifier(n_words=16, cache=False), photos, output=tmp_path / "other")
    data = load(photos, "train")
    ImageClassifier(n_words=16, cache=False).fit(data.images, data.labels).save(tmp_path / "without")
    assert (tmp_path / "with").read_bytes() == (tmp_path / "other").read_bytes() == (tmp_path / "without").read_bytes()


def test_the_saved_model_has_not_seen_the_held_out_part(photos):
    model = quick()
    found = train(model, photos / "train")
    assert found["n_train"] + found["n_images"] == 36 and len(model.model_.seen.pictures) == found["n_train"]
    assert evaluate(model, photos / "train")["n_images"] == found["n_images"]
    assert train(model, photos / "train", holdout=0)["scored_on"] is None and len(model.model_.seen.pictures) == 36


def slides():
    """Each slide has a stain of its own, and the labels have nothing to do with the pictures."""
    rng, groups = np.random.default_rng(0), np.arange(480) // 8
    images = rng.uniform(30, 220, (60, 1, 1, 3))[groups] + rng.normal(0, 4, (480, 16, 16, 3))
    return images.astype(np.uint8), groups % 2, groups


def test_groups_take_the_leak_out_of_every_score():
    images, labels, groups = slides()
    leaky = train(quick(), Dataset(images, labels), cv=3)["cross_validation"]
    honest = train(model := quick(), Dataset(images, labels, groups), cv=3)
    assert leaky["accuracy"] > 0.8 and honest["cross_validation"]["accuracy"] < 0.68
    assert (honest["n_train_groups"], honest["cross_validation"]["n_images"]) == (60, 480)
    assert model.predict_proba(images).max(axis=1).mean() < 0.8  # the inner validation was not fooled either
    assert train(quick(), Dataset(images, labels, groups))["n_images"] % 8 == 0


def test_a_group_on_both_sides_of_a_given_split_is_left_out():
    everything = Dataset(*slides())
    splits = {"train": everything.subset(np.arange(404)), "test": everything.subset(np.arange(404, 480))}
    for found in train(model := quick(), splits), evaluate(model, splits):
        assert (found["n_images"], found["n_in_training_groups"]) == (72, 4)


def test_a_rare_class_is_not_given_up():
    rng = np.random.default_rng(0)
    labels = (np.arange(3000) % 20 == 0).astype(int)
    images = rng.normal(120 + 3.5 * labels[:, None, None], 30, (3000, 16, 16)).clip(0, 255).astype(np.uint8)
    found = evaluate(quick().fit(images[:1000], labels[:1000]), Dataset(images[1000:], labels[1000:]))
    assert (
        found["majority_baseline"] == 0.95 and found["classes"][1]["recall"] > 0.6 and found["balanced_accuracy"] > 0.72
    )


def test_benchmark_rows_are_what_training_gives(photos):
    rows = benchmark(photos, preset="fast")["rows"]
    names = ["raw", "color", "hog", "lbp", "words", "fisher", "moments", "all"]
    assert [(row["features"], row["classifier"]) for row in rows] == [(n, c) for n in names for c in ("svm", "softmax")]
    assert rows[0]["n_features"] == 24 * 24 * 3 and all(row["seconds"] > 0 for row in rows)
    assert rows[2]["accuracy"] == train(ImageClassifier("fast", features="color", classifier="svm"), photos)["accuracy"]
