"""Users' own extractors and classifiers work inside `ImageClassifier`."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import python, quick, shapes

import visword
from visword import DataError, ImageClassifier, Softmax, evaluate, train
from visword.features import HOG, ColorHistogram, Extractor, FeatureStack
from visword.pipeline.linear import squared_hinge

TRAIN = shapes(20)
TEST = shapes(10, seed=1)


class Spreads(Extractor):
    """How much the rows differ, and the columns."""

    def n_features(self, shape):
        return 2

    def encode(self, batch, out):
        out[:, 0] = batch.mean(axis=(2, 3)).std(axis=1)
        out[:, 1] = batch.mean(axis=(1, 3)).std(axis=1)


class MyHOG(HOG):
    pass


class MySoftmax(Softmax):
    pass


@pytest.mark.parametrize("features", [Spreads(), FeatureStack([Spreads(), HOG(), Spreads()], symmetry="auto")])
def test_two_methods_are_enough(features):
    model = ImageClassifier(features=features).fit(*TRAIN)
    assert model.score(*TEST) == 1
    assert model.get_feature_names_out()[1] == "spreads_1"
    assert np.corrcoef(model.transform(TEST[0])[:, 0], TEST[0].mean(axis=(2, 3)).std(axis=1))[0, 1] > 0.9999
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict_proba(TEST[0]), model.predict_proba(TEST[0]))


def test_plain_subclasses_give_what_their_parents_do():
    ours = quick(features=HOG(), classifier=Softmax()).fit(*TRAIN)
    theirs = quick(features=MyHOG(), classifier=MySoftmax()).fit(*TRAIN)
    np.testing.assert_allclose(theirs.predict_proba(TEST[0]), ours.predict_proba(TEST[0]), atol=1e-6)
    np.testing.assert_allclose(theirs.explain(TEST[0][0]).map, ours.explain(TEST[0][0]).map, atol=1e-6)


def test_a_classifiers_own_methods_are_used():
    class Hinged(Softmax):
        def loss_and_curvature(self, n_classes):
            return squared_hinge, 2 * n_classes

    class NeverBars(Softmax):
        def fit(self, X, y, **others):
            self.total_ = X.sum()
            return super().fit(X, y, **others)

        def decision_function(self, X):
            return super().decision_function(X) - [1e3, 0, 0]

    assert quick(classifier=Hinged()).fit(*TRAIN).classifier_.history_["loss"][0] == pytest.approx(2)
    model = quick(classifier=NeverBars()).fit(*TRAIN)
    assert set(model.predict(TEST[0])) == {"disc", "rows"}
    assert model.classifier_.total_ == pytest.approx(model.transform(TRAIN[0]).sum(), abs=0.1)
    with pytest.raises(DataError, match="NeverBars has its own decision_function"):
        model.explain(TEST[0][0])


def test_the_cache_is_never_stale(photos):
    outside = {"axes": (2, 3)}  # no key could know of this

    class Profile(Extractor):
        def n_features(self, shape):
            return 24

        def encode(self, batch, out):
            out[:] = batch.mean(axis=outside["axes"])

    def weights(cache):
        model = quick(features=Profile(), cache=cache)
        train(model, photos)
        return model.classifier_.coef_.tolist()

    first = weights(cache=True)
    outside["axes"] = (1, 3)
    assert first != weights(cache=True) == weights(cache=False)


def test_only_save_and_explain_refuse(photos, tmp_path):
    model = quick(features=FeatureStack([Spreads(), ColorHistogram()]), classifier=MySoftmax())
    with pytest.raises(DataError, match="holds no code"):
        train(model, photos, output=tmp_path / "m")
    assert not hasattr(model, "model_")  # it was refused before the work
    assert train(model, photos, cv=2, report=tmp_path / "r.html")["accuracy"] == evaluate(model, photos)["accuracy"]
    assert "spreads" in (tmp_path / "r.html").read_text()
    with pytest.raises(DataError, match="your own Spreads, MySoftmax"):
        model.save(tmp_path / "m")
    with pytest.raises(DataError, match="Spreads makes features in its own way"):
        model.explain(TEST[0][0])
    assert not (tmp_path / "m").exists()


def test_an_inherited_evidence_map_is_not_used_for_other_features():
    class Reversed(HOG):
        def encode(self, batch, out):
            super().encode(np.ascontiguousarray(batch[:, ::-1]), out)

    with pytest.raises(DataError, match="Reversed makes features in its own way"):
        quick(features=Reversed()).fit(*TRAIN).explain(TEST[0][0])


def test_slips_in_encode_are_caught_or_do_no_harm():
    class Forgetful(Spreads):
        def encode(self, batch, out):
            out[:, 0] = 1

    class Scribbling(Spreads):
        def encode(self, batch, out):
            super().encode(batch, out)
            batch[:] = 0

    with pytest.raises(ValueError, match="left some features unset"):
        quick(features=Forgetful()).fit(*TRAIN)
    tidy, untidy = (quick(features=FeatureStack([kind(), HOG()])).fit(*TRAIN) for kind in (Spreads, Scribbling))
    np.testing.assert_array_equal(untidy.transform(TEST[0]), tidy.transform(TEST[0]))


NEW_FILE = """
from .base import Extractor

class RowMeans(Extractor):
    name = "rows"
    presets = ("fast",)

    def __init__(self, n_jobs=1):
        self.n_jobs = n_jobs

    def n_features(self, shape):
        return shape[0]

    def encode(self, batch, out):
        out[:] = batch.mean(axis=(2, 3))
"""
USE = """
import visword
from visword.features import RowMeans
visword.train(visword.ImageClassifier("fast", n_words=16, symmetry="none"), "photos", output="m")
assert isinstance(visword.ImageClassifier.load("m").features_.blocks_["rows"], RowMeans)
assert "rows" in [row["features"] for row in visword.benchmark("photos", preset="fast", n_words=16)["rows"]]
"""


def test_a_new_built_in_extractor_is_one_file_and_one_line(photos, tmp_path):
    package = tmp_path / "visword"
    for name in "data", "features", "pipeline":
        shutil.copytree(Path(visword.__file__).parent / name, package / name)
    shutil.copy(visword.__file__, package)
    (package / "features/rows.py").write_text(NEW_FILE)
    registry = package / "features/registry.py"
    registry.write_text(registry.read_text().replace('    "hog":', '    "rows": "RowMeans",\n    "hog":'))
    run = python("-c", USE, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
