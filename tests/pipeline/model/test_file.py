import json
import os
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import shapes
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from visword import DataError, ImageClassifier, evaluate
from visword.data import Dataset
from visword.pipeline.model import container

STORED = Path(__file__).parents[2] / "stored"


def rewrite(source, target, change):
    """A file with a valid checksum, as someone who knows the format could make."""
    settings, arrays = container.read(source)
    change(settings, arrays)
    text = json.dumps(settings | {"sha256": container.digest(settings, arrays)})
    safetensors.numpy.save_file(arrays, target, {"visword": text})
    return target


def test_round_trip(model, model_file, tmp_path):
    loaded, images = ImageClassifier.load(model_file), shapes(3, seed=2)[0]
    for method in "transform", "predict_proba", "unfamiliar":
        np.testing.assert_array_equal(getattr(loaded, method)(images), getattr(model, method)(images))
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == model_file.read_bytes()
    assert "auto" not in json.dumps(container.read(model_file)[0]["features"])
    assert clone(loaded).fit(*shapes(30)).score(*shapes(3, seed=2)) == 1


def test_a_stored_version_1_model_still_predicts_the_same():
    expected = json.loads((STORED / "version-1.json").read_text())
    model, images = ImageClassifier.load(STORED / "version-1.visword"), np.load(STORED / "version-1-images.npy")
    assert model.predict(images).tolist() == expected["labels"]
    assert model.unfamiliar(images).tolist() == expected["unfamiliar"]
    np.testing.assert_allclose(model.decision_function(images), expected["scores"], atol=5e-3)
    np.testing.assert_allclose(model.predict_proba(images), expected["probabilities"], atol=5e-3)


@settings(max_examples=150)
@given(place=st.floats(0, 1, exclude_max=True), bit=st.integers(0, 7), cut=st.booleans())
def test_any_flipped_bit_or_cut_is_refused(model_file, tmp_path, place, bit, cut):
    data = bytearray(model_file.read_bytes())
    at = int(place**4 * len(data))  # mostly in the header
    data[at] ^= 1 << bit
    (tmp_path / "bad.visword").write_bytes(data[:at] if cut else data)
    with pytest.raises(DataError, match=r"bad\.visword"):
        ImageClassifier.load(tmp_path / "bad.visword")


def test_foreign_and_newer_files(model_file, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (tmp_path / "ran",)

    (tmp_path / "pickle").write_bytes(pickle.dumps(Trap()))
    safetensors.numpy.save_file({"a": np.zeros(2)}, tmp_path / "other")
    rewrite(model_file, tmp_path / "newer", lambda settings, arrays: settings.update(version=3))
    for name, cause in {
        "pickle": "not a visword model",
        "other": "another program",
        "newer": "Upgrade",
        "none": "not a file",
    }.items():
        with pytest.raises(DataError, match=cause):
            ImageClassifier.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda settings, arrays: settings["preparation"].update(height=10**6, width=10**6),
        lambda settings, arrays: settings["preparation"].update(height=4096, width=4096),
        lambda settings, arrays: settings["features"]["blocks"][4]["parameters"].update(n_words=60_000),
        lambda settings, arrays: settings["features"]["blocks"][4]["parameters"].update(patch_size=7),
        lambda settings, arrays: settings["features"]["blocks"][0].update(kind="os.system"),
        lambda settings, arrays: settings["classes"].update(values=["a"]),
        lambda settings, arrays: settings["classes"].update(values=["a", "a", "b"]),
        *(lambda settings, arrays, bad=bad: settings.update(temperature=bad) for bad in (0, -1, np.nan, np.inf)),
        *(
            lambda settings, arrays, name=name, bad=bad: arrays.update({name: arrays[name] + np.float32(bad)})
            for name in ("classifier.coef", "features.scale", "features.4.gains", "familiarity.radii", "seen.limits")
            for bad in (np.nan, 1e30)
        ),
        lambda settings, arrays: arrays["familiarity.edges"].put([1, 2], [2**63 - 1, -(2**62)]),
        lambda settings, arrays: arrays["seen.counts"].put(0, 10**12),
        lambda settings, arrays: arrays.update({"bounds.noises": arrays["bounds.noises"][:1]}),
        lambda settings, arrays: settings.update(version=0),
        lambda settings, arrays: arrays.pop("features.4.filters"),
        lambda settings, arrays: arrays.update({"familiarity.edges": arrays["familiarity.edges"] * 9}),
    ],
)
def test_a_crafted_file_is_refused_without_a_large_allocation(model_file, tmp_path, change):
    path = rewrite(model_file, tmp_path / "crafted", change)
    tracemalloc.start()
    with pytest.raises(DataError, match="not a valid visword model"):
        ImageClassifier.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * path.stat().st_size


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_the_old_file(model, tmp_path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    (tmp_path / "m").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        model.save(tmp_path / "m")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("m", "old")]


def test_a_version_1_model_keeps_its_predictions_when_saved_again(tmp_path):
    old = ImageClassifier.load(STORED / "version-1.visword")
    old.save(tmp_path / "m")
    assert container.read(tmp_path / "m")[0]["version"] == 2
    images = np.load(STORED / "version-1-images.npy")
    new = ImageClassifier.load(tmp_path / "m")
    np.testing.assert_array_equal(new.predict_proba(images), old.predict_proba(images))
    np.testing.assert_array_equal(new.unfamiliar(images), old.unfamiliar(images))
    assert evaluate(new, Dataset(images, new.predict(images)))["accuracy"] == 1


def test_a_small_file_cannot_take_more_than_the_budget(tmp_path):
    def enlarge(settings, arrays):
        settings["preparation"].update(height=4096, width=4096)
        arrays["features.shape"][:2] = 4096

    ImageClassifier(features="words", n_words=8, grid=1).fit(*shapes(5)).save(tmp_path / "m")
    model = ImageClassifier.load(rewrite(tmp_path / "m", tmp_path / "large", enlarge)).set_params(memory="500MB")
    image = shapes(1)[0][0]
    for call in lambda: model.predict([image]), lambda: model.predict([image] * 2), lambda: model.explain(image):
        with pytest.raises(DataError, match="Raise --memory"):
            call()
