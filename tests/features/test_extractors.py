"""One suite for every extractor, and the stack."""

import pickle

import numpy as np
import pytest
from helpers import noise, shapes
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from visword import Softmax
from visword.features import (
    HOG,
    LBP,
    BagOfVisualWords,
    ColorHistogram,
    DenseSIFT,
    FeatureStack,
    FisherVector,
    LearnedDescriptors,
    LocalColor,
    RawPixels,
    SecondOrderPooling,
    VisualPhrases,
)

BLOCKS = [
    RawPixels(),
    ColorHistogram(grid=2),
    HOG(),
    HOG(pixels_per_cell=(5, 7), transform_sqrt=True),
    LBP(grid=2),
    BagOfVisualWords(20, scales=(1, 0.5), grid=(1, 2), smooth=True),
    BagOfVisualWords(20, stride=2, encoding="hard"),
    BagOfVisualWords(20, encoding="triangle"),
    VisualPhrases(20, 16, 8),
    DenseSIFT(3),
    LocalColor(stride=1.5),
    LearnedDescriptors(n_words=8),
    FisherVector(DenseSIFT(2), 5, 6, symmetry="flips"),
    SecondOrderPooling(LearnedDescriptors(2, n_words=16), 9, symmetry="mirror"),
]
everything = pytest.mark.parametrize(
    "extractor", [*BLOCKS, FeatureStack(BLOCKS[1:6], symmetry="mirror")], ids=lambda e: e.name
)
BATCH, LABELS = shapes(30)


@everything
def test_rows_depend_on_their_image_alone(extractor):
    fitted = clone(extractor).fit(BATCH)
    rows = fitted.transform(BATCH)
    assert rows.dtype == np.float32 and rows.shape == (90, fitted.n_features((24, 24, 3)))
    np.testing.assert_array_equal(fitted.transform(BATCH[41:42]), rows[41:42])
    np.testing.assert_array_equal(fitted.transform(BATCH[::-1]), rows[::-1])
    np.testing.assert_array_equal(fitted.transform(list(BATCH / 255)), rows)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).transform(BATCH), rows)
    threaded = clone(extractor).set_params(n_jobs=3).fit(BATCH)
    np.testing.assert_array_equal(threaded.transform(np.tile(BATCH, (11, 1, 1, 1))), np.tile(rows, (11, 1)))
    assert fitted.transform(BATCH[:0]).shape == (0, rows.shape[1])


@everything
@pytest.mark.parametrize(
    ("images", "cause"),
    [
        (BATCH[0], r"\[image\]"),
        (BATCH[0, ..., 0], "not a batch"),
        (BATCH.transpose(0, 3, 1, 2), "channels first"),
        (BATCH.astype(float), "white level"),
        (BATCH / 255 - 0.5, "negative"),
        (BATCH * np.nan, "NaN"),
        ([BATCH[0], BATCH[0, 1:]], "one size"),
        (["a.png"], "not a batch"),
    ],
)
def test_bad_input_is_named(extractor, images, cause):
    with pytest.raises(ValueError, match=cause):
        clone(extractor).fit_transform(images)


@pytest.mark.parametrize("extractor", BLOCKS, ids=lambda e: e.name)
def test_attribution_sums_to_the_weighted_features(extractor):
    image = np.ascontiguousarray(BATCH[31, :, :23])
    row = (fitted := clone(extractor).fit(BATCH)).transform(image[None])[0]
    weights = np.random.default_rng(0).normal(size=len(row))
    assert fitted.attribute(image, weights).shape == fitted.footprint(image.shape, weights).shape == (24, 23)
    assert fitted.attribute(image, weights).sum() == pytest.approx(weights @ row, abs=1e-4)
    assert fitted.footprint(image.shape, weights).sum() == pytest.approx(weights.sum())


@pytest.mark.parametrize(
    "extractor",
    [
        HOG(orientations=0),
        HOG(block_norm="l2"),
        LBP(radius=-1),
        BagOfVisualWords(stride=1.5),
        FeatureStack([]),
        RawPixels(0),
        FisherVector(HOG()),
        FisherVector(DenseSIFT(step=0)),
        LearnedDescriptors(n_words=12),
    ],
)
def test_illegal_parameters_are_named(extractor):
    with pytest.raises(ValueError, match="It must be"):
        extractor.fit(BATCH)


def test_unfitted():
    for extractor in BagOfVisualWords(), FisherVector(), LearnedDescriptors(), FeatureStack([HOG()]):
        with pytest.raises(NotFittedError):
            extractor.transform(BATCH)


def test_in_a_grid_search():
    pipeline = make_pipeline(FeatureStack([HOG(), ColorHistogram()]), Softmax(alpha=1e-3))
    search = GridSearchCV(pipeline, {"featurestack__symmetry": ["all", "mirror"]}, cv=2).fit(BATCH, LABELS)
    assert search.best_params_ == {"featurestack__symmetry": "mirror"}  # a quarter turn makes bars into rows
    assert search.best_score_ > 0.95


def test_stack_scales_each_block_from_the_training_set():
    stack = FeatureStack([ColorHistogram(), HOG(), RawPixels(), HOG(4)], weights={"hog": 3}).fit(BATCH)
    new, rows = noise(5, 24, 24, 3), stack.transform(BATCH)
    assert list(stack.slices_) == ["color", "hog", "raw", "hog2"]
    variances = np.array([rows[:, at].var(axis=0).sum() for at in stack.slices_.values()])
    np.testing.assert_allclose(variances, np.array([1, 9, 1, 1]) / 12 * rows.shape[1], rtol=1e-3)
    roots = np.sqrt(HOG().transform(BATCH))
    expected = (np.sqrt(HOG().transform(new)) - roots.mean(axis=0)) * np.sqrt(variances[1] / roots.var(axis=0).sum())
    np.testing.assert_allclose(stack.transform(new)[:, stack.slices_["hog"]], expected, atol=2e-3)
    assert stack.get_feature_names_out()[stack.slices_["hog"].start] == "hog_0"
    with pytest.raises(ValueError, match="fitted on images of shape"):
        stack.transform(noise(1, 32, 32, 3))


@pytest.mark.parametrize(
    ("symmetry", "blind"),
    [("none", ""), ("mirror", "m"), ("flips", "mu"), ("turns", "t"), ("all", "mut")],
)
def test_symmetries(symmetry, blind):
    batch = noise(4, 24, 24, 3)
    stack = FeatureStack([HOG(), BagOfVisualWords(8)], symmetry=symmetry).fit(batch)
    for name, changed in {"m": batch[:, :, ::-1], "u": batch[:, ::-1], "t": np.rot90(batch, axes=(1, 2))}.items():
        assert np.allclose(stack.transform(changed), stack.transform(batch), atol=1e-3) == (name in blind)
