"""Images with any number of bands. All of these are made up."""

import io

import numpy as np
import pytest
import tifffile
from helpers import cli, noise, quick, shapes
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from skimage.feature import hog

import visword
from visword import DataError, ImageClassifier
from visword.data import check, read_bands, read_image
from visword.data.arrays import resize
from visword.features import HOG, LBP, ColorHistogram, FeatureStack

LAYOUTS = {
    "interleaved": lambda bands: (bands, {"photometric": "minisblack", "planarconfig": "contig"}),
    "planar": lambda bands: (np.moveaxis(bands, 2, 0), {"photometric": "minisblack", "planarconfig": "separate"}),
    "ImageJ": lambda bands: (np.moveaxis(bands, 2, 0), {"imagej": True, "metadata": {"axes": "CYX"}}),
    "OME": lambda bands: (
        np.moveaxis(bands, 2, 0),
        {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}},
    ),
    "a page for each row": lambda bands: (bands, {"photometric": "minisblack"}),
    "pages": lambda bands: (np.moveaxis(bands, 2, 0), {"photometric": "minisblack", "metadata": None}),
}


def as_file(bands, layout="interleaved"):
    values, options = LAYOUTS[layout](bands)
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def tiles(count, n_bands, telling, seed=0):
    """Each band has a range of its own. One holds a shape, and the others smooth noise."""
    pictures, labels = shapes(count, seed)
    rng = np.random.default_rng(seed + 100)
    values = 128 + 90 * ndimage.gaussian_filter(rng.normal(size=(*pictures.shape[:3], n_bands)), (0, 1, 1, 0))
    values[..., telling - 1] = pictures[..., 1]
    gains = np.resize([90, 20, 7, 1], n_bands)[::-1] if telling % 4 else np.resize([90, 20, 7, 1], n_bands)
    return (values.clip(0, 255) * gains + 2000 * np.arange(n_bands)).astype(np.uint16), labels


def written(folder, images, labels):
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        (folder / label / f"{number:03}.tif").write_bytes(as_file(image))
    return folder


@pytest.mark.parametrize("layout", LAYOUTS)
@given(n_bands=st.integers(2, 16), dtype=st.sampled_from([np.uint8, np.uint16, np.float32]))
def test_read_bands_gives_what_was_written(tmp_path, layout, n_bands, dtype):
    bands = noise(20, 33, n_bands).astype(dtype)
    (tmp_path / "a.tif").write_bytes(as_file(bands, layout))
    found = read_bands(tmp_path / "a.tif")
    assert found.dtype == dtype and np.array_equal(found, bands)
    assert read_image(tmp_path / "a.tif").shape == (20, 33, 3)


@pytest.mark.parametrize(("n_bands", "telling"), [(2, 2), (4, 4), (13, 13)])
def test_classes_that_differ_in_one_band(n_bands, telling):
    model = ImageClassifier("fast", symmetry="none", n_words=64).fit(*tiles(15, n_bands, telling))
    images, labels = tiles(10, n_bands, telling, seed=1)
    assert model.preparation_.channels == n_bands and model.score(images, labels) >= 0.95
    for layout in LAYOUTS:
        np.testing.assert_array_equal(model.transform([as_file(images[0], layout)]), model.transform(images[:1]))


def test_every_band_keeps_its_contrast():
    images, labels = tiles(10, 13, 13)
    seen = quick().fit(images, labels).explain(images[0]).image
    for band in range(13):
        assert np.corrcoef(seen[..., band].ravel(), images[0, ..., band].ravel())[0, 1] > 0.99
    assert np.ptp(seen, axis=(0, 1)).min() > 50


def test_three_deep_channels_of_a_microscope_get_their_own_levels():
    images, labels = tiles(10, 4, 4)
    files = [as_file(image[..., [0, 1, 3]], "ImageJ") for image in images]
    assert np.ptp(quick().fit(files, labels).explain(files[0]).image[..., 2]) > 50


def test_bands_of_noise_are_left_out_unless_they_are_asked_for():
    images, labels = shapes(20)
    noisy = np.concatenate([noise(60, 24, 24, 5), images, noise(60, 24, 24, 5, seed=1)], axis=3)
    parameters = {"preset": "fast", "symmetry": "none", "n_words": 64}
    model = ImageClassifier(**parameters).fit(noisy, labels)
    assert model.choices_["bands"].startswith("6, 7, 8;")
    np.testing.assert_array_equal(model.transform(noisy), ImageClassifier(**parameters).fit_transform(images, labels))
    model = ImageClassifier(**parameters, bands="all").fit(noisy, labels)
    assert model.features_.blocks_["words"].words_.shape == (64, 5 * 5 * 13)


def test_bands_that_tell_only_together_are_kept():
    """Spots in the first two bands lie on each other, or apart. The third shows another class."""
    rng = np.random.default_rng(0)
    images = (ndimage.gaussian_filter(rng.normal(size=(150, 24, 24, 5)), (0, 1, 1, 0)) > 0.2) * np.uint8(200)
    labels = np.arange(150) % 3
    images[labels == 1, ..., 1] = images[labels == 1, ..., 0]
    images[labels == 2, ..., 2] //= 2
    model = ImageClassifier("fast", symmetry="none", n_words=64).fit(images[:120], labels[:120])
    assert model.score(images[120:], labels[120:]) >= 0.9


def test_chosen_bands_are_those_bands_in_that_order():
    images, labels = shapes(6)
    more = np.concatenate([noise(18, 24, 24, 1), images[..., ::-1], noise(18, 24, 24, 2)], axis=3)
    model = quick(bands=(4, 3, 2)).fit(more, labels)
    np.testing.assert_array_equal(model.transform(more), quick().fit_transform(images, labels))
    with pytest.raises(DataError, match="it has 3 bands, and the training images have 6"):
        model.predict(images)
    with pytest.raises(DataError, match="Band 7 is asked for, and the images have 6"):
        quick(bands=[7]).fit(more, labels)
    for wrong in 4, (0, 1, 2), (1, 1), "4,3,2":
        with pytest.raises(ValueError, match="counted from 1"):
            quick(bands=wrong).fit(more, labels)


def test_four_channels_of_bytes_are_rgba_unless_bands_are_given():
    images, labels = shapes(6)
    four = np.concatenate([images, noise(18, 24, 24, 1)], axis=3)
    opaque = np.pad(images / 255, [(0, 0)] * 3 + [(0, 1)], constant_values=1)
    cases = [(four, None), (opaque, None), (four, "all"), (four, range(1, 5)), (four.astype(np.uint16), None)]
    assert [quick(bands=bands).fit(x, labels).preparation_.channels for x, bands in cases] == [3, 3, 4, 4, 4]


def test_an_image_with_other_bands_or_on_another_scale_is_named():
    images, labels = tiles(6, 5, 4)
    mixed = [images[0, ..., :3], *images[1:]]
    with pytest.raises(DataError, match=r"image 0: it has 3 bands.*--bands"):
        quick().fit(mixed, labels)
    assert quick(skip_unreadable=True).fit(mixed, labels).preparation_.channels == 5
    assert quick(bands=(1, 2)).fit(mixed, labels).predict(mixed).shape == (18,)
    with pytest.raises(DataError, match="on a scale where"):
        quick().fit(images, labels).predict(images[:1] / 20_000)
    with pytest.raises(DataError, match="channels first"):
        quick().fit(np.moveaxis(images, 3, 1), labels)
    with pytest.raises(DataError, match="limit is 64"):
        quick().fit(noise(18, 70, 70, 65), labels)


@pytest.mark.kernel
@pytest.mark.parametrize("n_bands", [2, 4, 13])
def test_what_the_other_blocks_do(n_bands):
    batch = noise(3, 24, 32, n_bands)
    expected = [hog(image, 9, (8, 8), (2, 2), channel_axis=2) for image in batch]
    np.testing.assert_allclose(HOG().fit_transform(batch), expected, atol=1e-5)
    counts = [[np.histogram(band, 16, (0, 256))[0] / band.size for band in image.T] for image in batch]
    np.testing.assert_allclose(ColorHistogram().fit_transform(batch), np.reshape(counts, (3, -1)), atol=1e-6)
    each = [LBP(grid=2).fit_transform(batch[..., band]) for band in range(n_bands)]
    np.testing.assert_array_equal(LBP(grid=2).fit_transform(batch), np.hstack(each))
    halved = batch[0].reshape(12, 2, 16, 2, -1).mean(axis=(1, 3))
    np.testing.assert_allclose(resize(batch[0], 12, 16), halved, atol=0.51)


@pytest.mark.parametrize("bands", [None, "all", (5, 4), (4,)])
def test_models_of_bands_are_saved_explained_and_reported(tmp_path, bands):
    images, labels = tiles(15, 5, 4)
    features = "raw,color,hog,lbp,words,phrases"
    model = ImageClassifier(features=features, n_words=16, grid=2, symmetry="mirror", bands=bands)
    wrong = np.roll(labels, 2)
    splits = {"train": (images, labels), "test": (tiles(15, 5, 4, seed=1)[0], wrong)}
    visword.train(model, splits, output=tmp_path / "m", report=tmp_path / "r.html" if bands != "all" else None)
    np.testing.assert_array_equal(ImageClassifier.load(tmp_path / "m").transform(images), model.transform(images))
    why = model.explain(images[0])
    assert why.map.sum() + why.constant == pytest.approx(why.score, abs=1e-3)


def test_a_stack_can_be_given_its_bands():
    batch = noise(4, 16, 16, 5)
    expected = FeatureStack([ColorHistogram()]).fit_transform(batch[..., [4, 0, 1]])
    np.testing.assert_array_equal(FeatureStack([ColorHistogram()], bands=(5, 1, 2)).fit_transform(batch), expected)


def test_the_commands(tmp_path):
    folder = written(tmp_path / "tiles", *tiles(8, 6, 4))
    model = tmp_path / "m"
    assert check(folder)["bands"] == {"6": 24} and not check(folder)["partly_used"]
    assert "in 6 bands" in cli("train", folder, "-o", model, "--features", "hog").stdout
    assert "4, 1, 2" in cli("train", folder, "-o", model, "--features", "hog", "--bands", "4,1-2").stdout
    assert ",bars," in cli("predict", model, folder / "bars/000.tif").stdout
    cli("explain", model, folder / "bars/000.tif", "-o", tmp_path / "why.png")
    cli("train", folder, "-o", model, "--bands", "0,1", status=2)
