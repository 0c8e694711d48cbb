import pickle

import numpy as np
import pandas
import pytest
import tifffile
from helpers import noise, quick, shapes, write_folder
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from visword import DataError, ImageClassifier, LinearSVM, Softmax
from visword.features import HOG, BagOfVisualWords, ColorHistogram, FeatureStack

TRAIN, TEST = shapes(20), shapes(10, seed=1)


def test_every_form_of_input_gives_the_same_features(model, tmp_path):
    images = TEST[0]
    paths, expected = write_folder(tmp_path, *TEST), model.transform(images)
    opaque = np.concatenate([images, np.full_like(images[..., :1], 255)], axis=3)
    forms = [
        paths,
        np.array(list(map(str, paths))),
        map(Image.open, paths),
        list(images),
        opaque,
        opaque / [1, 1, 1, 255],
    ]
    for form in *forms, images / 255, images.astype(np.float32), images.astype(int), images * np.uint16(257):
        np.testing.assert_array_equal(model.transform(form), expected)
    np.testing.assert_array_equal(model.transform(images[7:8]), expected[7:8])
    np.testing.assert_array_equal(expected, model.features_.transform(images).astype(np.float16))
    assert expected.dtype == np.float32 and model.score(*TEST) == 1
    assert model.predict([]).shape == (0,)


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        (TEST[0][0], r"\[image\]"),
        ("a.png", r"\[image\]"),
        (TEST[0].transpose(0, 3, 1, 2), "channels first"),
        ([TEST[0][0].transpose(2, 0, 1)], "channels first"),
        (TEST[0] * np.nan, "NaN"),
        (TEST[0] - 300.0, "negative"),
        (TEST[0] * np.uint16(16), "on a scale where white"),
        (TEST[0] * 16.0, "on a scale where white"),
        (TEST[0] / 32, "on a scale where white"),
        (["missing.png"], "missing.png: the file cannot be opened"),
        ([None], "not an image"),
    ],
)
def test_bad_input_is_named(model, images, cause):
    with pytest.raises(DataError, match=cause):
        model.predict(images)


@pytest.mark.parametrize(
    "names", [[3, 1, 20], ["007", "NA", "猫"], [2.0, 0.0, 1.0], [True, False, False], np.array(list("bac"), object)]
)
def test_labels_come_back_as_written(names, tmp_path):
    labels = np.repeat(names, 20)
    quick().fit(TRAIN[0], labels).save(tmp_path / "m")
    predicted = ImageClassifier.load(tmp_path / "m").predict(TRAIN[0])
    assert predicted.dtype == labels.dtype and predicted.tolist() == labels.tolist()


def test_mixed_sizes_and_grey_among_colour():
    images = [np.asarray(Image.fromarray(image).resize((30 + i % 7, 33))) for i, image in enumerate(TRAIN[0])]
    images[::5] = [image[..., 0] for image in images[::5]]
    model = quick().fit([*images, noise(50, 1, 3)], [*TRAIN[1], "disc"])
    assert model.preparation_.shape == (32, 32, 3) and model.score(*TEST) > 0.95


def test_one_colour_image_among_grey_ones_is_noticed():
    images = [image[..., 0] for image in TRAIN[0]]
    assert quick().fit(images, TRAIN[1]).preparation_.channels == 1
    images[1] = TRAIN[0][1]
    assert quick().fit(images, TRAIN[1]).preparation_.channels == 3


@pytest.mark.parametrize("size", [(2, 2), (8, 8), (1, 300), (300, 20)])
def test_tiny_and_thin_images_train_with_no_flags(size):
    images = (noise(12, *size, 1) // 4 + np.uint8([0, 150]).repeat(6)[:, None, None, None]).astype(np.uint8)
    assert ImageClassifier(n_words=16).fit(images, [0] * 6 + [1] * 6).score(images, [0] * 6 + [1] * 6) == 1


@pytest.mark.parametrize(("white", "dtype"), [(4095, "u2"), (65535, "u2"), (1, "f4"), (255, "f4"), (1023, "f4")])
def test_deep_files_keep_their_contrast_through_one_white_level(tmp_path, white, dtype):
    bright = shapes(5)[0]
    images, labels = np.concatenate([bright, bright // 2]), np.repeat(["bright", "dim"], 15)
    paths = [tmp_path / f"{i}.tif" for i in range(30)]
    for path, image in zip(paths, images, strict=True):
        tifffile.imwrite(path, (image / 255 * white).astype(dtype), photometric="rgb")
    model = quick().fit(paths, labels)
    assert model.preparation_.white == white and model.score(paths, labels) == 1
    np.testing.assert_array_equal(model.transform(paths), model.transform(images))
    for factor in 300, 1 / 300:
        with pytest.raises(DataError, match="scale"):
            model.predict(images[:1] / 255 * white * factor)


def test_a_hot_pixel_does_not_set_the_white_level():
    images = TRAIN[0] * np.uint16(16)
    images[3, 5, 5, 0] = 65535
    assert quick().fit(images, TRAIN[1]).preparation_.white == 4095


def test_training_on_two_scales_is_refused():
    with pytest.raises(DataError, match=r"image 0: its values reach 0\."):
        quick().fit([TRAIN[0][0] / 255, *TRAIN[0][1:].astype(float)], TRAIN[1])


def test_explicit_parts_are_cloned_and_only_auto_values_change():
    stack = FeatureStack([ColorHistogram(), HOG(), BagOfVisualWords(16, grid=4)], weights={"hog": 2.0})
    svm = LinearSVM(alpha=0.01)
    model = ImageClassifier(features=stack, classifier=svm).fit(*TRAIN)
    assert not hasattr(stack, "extractors_") and not hasattr(svm, "coef_") and stack.weights == {"hog": 2.0}
    fitted = model.features_
    assert (fitted.symmetry, fitted.given_weights()["hog"], fitted.extractors_[2].grid) == ("none", 2, 4)
    assert (model.classifier_.alpha_, fitted.extractors_[2].n_words) == (0.01, 16)
    np.testing.assert_allclose(
        model.decision_function(TEST[0]), model.classifier_.decision_function(model.transform(TEST[0])), atol=1e-4
    )


def test_scikit_learn_tools(model):
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(TEST[0]), model.predict_proba(TEST[0])
    )
    with pytest.raises(NotFittedError):
        clone(model).predict(TEST[0])
    grid = {"features__orientations": [1, 9], "classifier__alpha": [1e-3]}
    search = GridSearchCV(ImageClassifier(features=HOG(), classifier=Softmax()), grid, cv=2).fit(
        list(TRAIN[0]), TRAIN[1]
    )
    assert search.best_score_ > 0.95


@pytest.mark.parametrize(
    "parameters", [{"preset": "good"}, {"features": "surf"}, {"classifier": "tree"}, {"memory": "lots"}]
)
def test_illegal_parameters(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        ImageClassifier(**parameters).fit(*TRAIN)


def test_few_classes_and_few_images(caplog):
    with pytest.raises(DataError, match="one class, bars"):
        quick().fit(TRAIN[0][:5], TRAIN[1][:5])
    with pytest.raises(DataError, match="60 images, and labels"):
        quick().fit(TRAIN[0], TRAIN[1][1:])
    model = ImageClassifier(n_words=16).fit(TRAIN[0][::20], TRAIN[1][::20])
    assert model.score(TRAIN[0][::20], TRAIN[1][::20]) == 1 and "one training image" in caplog.text


def test_named_columns_in_a_pipeline():
    stack = FeatureStack([ColorHistogram(), HOG()])
    for first in HOG(), stack, quick(features=stack):
        pipeline = make_pipeline(clone(first), StandardScaler()).set_output(transform="pandas")
        table = pipeline.fit_transform(*TRAIN)
        assert table.columns.tolist() == pipeline.get_feature_names_out().tolist()
        assert table.columns[-1] == "hog_143"  # 2x2 blocks of 2x2 cells of 9 directions
        np.testing.assert_array_equal(pipeline[0].transform(TEST[0]), clone(first).fit(*TRAIN).transform(TEST[0]))


def test_alpha_in_a_grid_search():
    search = GridSearchCV(quick(classifier="svm"), {"alpha": [1e4, 1e-2]}, cv=2, scoring="neg_log_loss").fit(*TRAIN)
    assert search.best_estimator_.classifier_.alpha_ == search.best_params_["alpha"]
    weak, strong = (quick(classifier=Softmax(alpha=1), alpha=alpha).fit(*TRAIN).classifier_ for alpha in (1e-2, 1e4))
    assert np.linalg.norm(weak.coef_) > 100 * np.linalg.norm(strong.coef_)


def test_an_image_of_weight_zero_is_left_out():
    kept = np.arange(60) % 4 > 0
    weighted = quick().fit(TRAIN[0], np.where(kept, TRAIN[1], "wrong"), sample_weight=kept)
    without = quick().fit(TRAIN[0][kept], TRAIN[1][kept])
    np.testing.assert_array_equal(weighted.predict_proba(TEST[0]), without.predict_proba(TEST[0]))


def test_weights_give_logistic_regressions_result():
    images = noise(90, 16, 16, 3)
    labels = np.arange(90) % 3
    weights = np.random.default_rng(0).uniform(0.1, 4, 90)
    model = quick(classifier=Softmax(max_iter=500), alpha=0.5, class_weight=None)
    model.fit(images, labels, sample_weight=weights)
    features = model.transform(images)
    reference = LogisticRegression(alpha=weights.sum(), tol=1e-8, max_iter=1000).fit(features, labels, weights)
    np.testing.assert_allclose(model.classifier_.coef_, reference.coef_, atol=1e-3)


@pytest.mark.parametrize("weights", [np.ones(59), -np.ones(60), np.zeros(60), np.full(60, np.nan)])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match=r"sample.weight"):
        quick().fit(*TRAIN, sample_weight=weights)


@pytest.mark.parametrize("missing", [float("nan"), None, "", "nan", pandas.NA])
@pytest.mark.parametrize("container", [list, lambda labels: np.array(labels, object), pandas.Series])
def test_a_missing_label_or_group_is_refused(missing, container):
    holed = container([*TRAIN[1][:-1].tolist(), missing])
    with pytest.raises(DataError, match="label of image 59"):
        quick().fit(TRAIN[0], holed)
    with pytest.raises(DataError, match="group of image 59"):
        quick().fit(*TRAIN, groups=holed)


def test_a_set_of_one_picture_is_refused():
    white_on_nothing = np.concatenate([np.full_like(TRAIN[0], 255), TRAIN[0][..., :1]], axis=3)
    with pytest.raises(DataError, match="become the same picture"):
        quick().fit(white_on_nothing, TRAIN[1])


@pytest.mark.parametrize(("preset", "size"), [("fast", 64), ("default", 128)])
def test_small_marks_on_a_blank_ground(preset, size):
    rng = np.random.default_rng(0)
    images = np.full((60, size, size), 255, np.uint8)
    labels = np.arange(60) % 2
    for image, upright in zip(images, labels, strict=True):
        top, left = rng.integers(5, size - 14, 2)
        image[top : top + (8 if upright else 2), left : left + (2 if upright else 8)] = 0
    model = ImageClassifier(preset, features="words,phrases", n_words=32).fit(images[:30], labels[:30])
    assert model.score(images[30:], labels[30:]) == 1
