"""Near-copies and groups flatter no score."""

import numpy as np
import pytest
from helpers import CHANGES, cli, quick, scenes, write_folder

from visword import DataError, ImageClassifier, benchmark, evaluate, train
from visword.data import Dataset, check

ORIGINALS = scenes(120, size=32)
LABELS = np.arange(120) % 2  # they have nothing to do with the pictures
KINDS = ["saved again", "mirrored and brightened", "shifted"]


def with_copies(count):
    images = [*ORIGINALS[:count], *(CHANGES[kind](image) for kind in KINDS for image in ORIGINALS[:count])]
    return Dataset(images, np.tile(LABELS[:count], 4))


def test_families_stay_on_one_side_of_every_split():
    model = quick(symmetry="mirror")
    found = train(model, with_copies(120), cv=3)
    assert found["n_train_copies"] == 360 and found["cross_validation"]["accuracy"] < 0.62
    low, high = found["cross_validation"]["accuracy_interval"]
    assert high - low > 0.12  # 480 independent images would give 0.09
    assert model.predict_proba(scenes(50, 1, 32)).max(axis=1).mean() < 0.62  # nor was the inner validation fooled
    assert model.unfamiliar(scenes(200, 1, 32)).mean() <= 0.05
    held_out = train(model, with_copies(120))
    assert held_out["n_images"] % 4 == 0 and evaluate(model, with_copies(120))["n_images"] == held_out["n_images"]


def test_copies_across_a_given_split_are_left_out(tmp_path):
    copies = [CHANGES[kind](image) for kind, image in zip([*KINDS[:2], "turned", "resized"], ORIGINALS, strict=False)]
    write_folder(tmp_path / "train", ORIGINALS[:100], LABELS[:100])
    write_folder(tmp_path / "test", [*copies, *ORIGINALS[100:]], [*LABELS[:4], *LABELS[100:]])
    results = [train(quick(), tmp_path, output=tmp_path / "m"), benchmark(tmp_path, preset="fast", n_words=16)]
    model = ImageClassifier.load(tmp_path / "m")
    results += [evaluate(model, tmp_path), evaluate(model, tmp_path / "test")]  # the last has only the model to go by
    assert [(found["n_images"], found["n_near_copies"]) for found in results] == [(20, 4)] * 4
    assert "Left out: 4 images with a near-copy" in cli("evaluate", tmp_path / "m", tmp_path).stdout
    assert evaluate(model, tmp_path, include_seen=True)["n_images"] == 24
    assert train(quick(), tmp_path, include_seen=True)["n_images"] == 24

    found = check(tmp_path)
    expected = [[str(tmp_path / f"{side}/{i % 2}/{i:04}.png") for side in ("test", "train")] for i in (0, 2, 1, 3)]
    assert list(map(sorted, found["near_copies"])) == list(map(sorted, found["in_train_and_test"])) == expected


def test_a_test_split_of_copies_alone_gives_no_score():
    splits = {"train": Dataset(ORIGINALS, LABELS), "test": Dataset(ORIGINALS[:20, :, ::-1], LABELS[:20])}
    found = train(model := quick(), splits)
    assert (found["scored_on"], found["n_near_copies"]) == (None, 20)
    with pytest.raises(DataError, match="or on their copies"):
        evaluate(model, splits)


def test_a_near_copy_under_another_label_is_listed():
    found = check(Dataset([*ORIGINALS[:30], CHANGES["saved again"](ORIGINALS[0])], [*LABELS[:30], 1]))
    assert found["label_conflicts"] == [["all image 0", "all image 30"]]


def test_groups_that_were_trained_on_are_left_out(tmp_path):
    for folder, numbers in ("old", range(64)), ("new", range(64, 96)):
        for number in numbers:
            slide = number // 8 if folder == "old" else number // 8 - 2  # two of the four new slides were trained on
            (path,) = write_folder(tmp_path / folder, ORIGINALS[number : number + 1], [number % 2])
            path.rename(path.with_name(f"slide{slide}_{number}.png"))
    train(quick(), tmp_path / "old", holdout=0, group_regex=r"slide(\d+)_", output=tmp_path / "m")
    model = ImageClassifier.load(tmp_path / "m")
    results = [evaluate(model, tmp_path / "new", group_regex=r"slide(\d+)_"), evaluate(model, tmp_path / "new")]
    results.append(evaluate(model, Dataset(ORIGINALS[64:96], LABELS[64:96], np.arange(48, 80) // 8)))
    assert [(found["n_images"], found["n_in_training_groups"]) for found in results] == [(16, 16)] * 3
