"""Local descriptors and their pooling, each against a plain statement of it."""

import numpy as np
import pytest
from helpers import noise
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg, ndimage
from skimage import data
from skimage.feature import fisher_vector
from sklearn.mixture import GaussianMixture

from visword import ImageClassifier
from visword.features import (
    HOG,
    DenseSIFT,
    FeatureStack,
    FisherVector,
    LearnedDescriptors,
    LocalColor,
    SecondOrderPooling,
)
from visword.features.codebooks.mixture import learn_mixture
from visword.features.codebooks.windows import Windows
from visword.features.kernels import cpu
from visword.features.symmetry import EXACT, view

PHOTOS = np.ascontiguousarray(sliding_window_view(data.astronaut(), (48, 48, 3))[::90, ::90].reshape(-1, 48, 48, 3))
GREYS = PHOTOS[..., 1:2].copy()


def in_windows(spots, side):
    return sliding_window_view(spots, (side, side, spots.shape[2])).reshape(-1, side * side * spots.shape[2])


@pytest.mark.kernel
@pytest.mark.parametrize("step", [1, 2, 3, 4, 8])
def test_sift_is_the_root_of_pooled_gradient_directions(step):
    image = np.vstack([GREYS[7], noise(24, 48, 1)])
    padded = np.pad(image[..., 0].astype(float), 1, "edge")
    gradients = np.stack([padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]], axis=2)
    eighths = np.arctan2(gradients[..., 1], gradients[..., 0]) / (np.pi / 4)
    gaps = np.abs((eighths[..., None] - np.arange(8) + 4) % 8 - 4)
    by_sines = np.sin(np.maximum(1 - gaps, 0) * np.pi / 4) / np.sin(np.pi / 4)
    parts = np.linalg.norm(gradients, axis=2, keepdims=True) * by_sines
    tent = step - np.abs(np.arange(2 * step) - step + 0.5)
    patches = sliding_window_view(parts, (2 * step, 2 * step), axis=(0, 1))[::step, ::step]
    expected = in_windows(np.round(15.9 * np.sqrt(patches @ tent @ tent / tent.sum() ** 2)).clip(0, 255), 4)
    expected /= np.sqrt((expected**2).sum(axis=1, keepdims=True) + 12_800)
    found = DenseSIFT(step, (1,)).describe(image[None])[0]
    np.testing.assert_allclose(found, expected, atol=0.01)  # a cell may round the other way
    assert np.abs(found - expected).mean() < 1e-5


@pytest.mark.kernel
@pytest.mark.parametrize("channels", [1, 3, 5])
def test_local_colour_is_means_and_deviations(channels):
    image = np.dstack([PHOTOS[8], PHOTOS[9]])[:36, :, :channels]
    values = image.astype(float)
    if channels == 3:
        luma = values @ [0.299, 0.587, 0.114]
        values = np.dstack([luma, 128 + 1.426 * (values[..., 0] - luma), 128 + 1.128 * (values[..., 2] - luma)])
    cells = values.reshape(9, 4, 12, 4, channels)
    found = 255 * LocalColor(4, (1,)).describe(image[None])[0].reshape(-1, 2, channels)
    means, deviations = (in_windows(one, 3).reshape(-1, channels) for one in (cells.mean((1, 3)), cells.std((1, 3))))
    np.testing.assert_allclose(found[:, 0], means.clip(0, 255), atol=2)
    np.testing.assert_allclose((found[:, 1] / 22) ** 2, deviations, atol=1.2)


@pytest.mark.kernel
@pytest.mark.parametrize(("step", "size"), [(2, 5), (4, 6)])
def test_learned_descriptors_are_roots_of_pooled_codes(step, size):
    learned = LearnedDescriptors(step, (1,), n_words=24, symmetry="mirror").fit(PHOTOS)
    image = PHOTOS[8, :, :36]
    patches = sliding_window_view(image.astype(float), (size, size, 3))[:: step // 2, :: step // 2]
    patches = patches.reshape(*patches.shape[:2], -1)
    z = patches @ learned.filters_.T * learned.gains_ / np.sqrt(patches.var(axis=2, keepdims=True) + 150)
    codes = np.maximum(np.dstack([z, -z]) - 0.5, 0)
    spots = np.sqrt(sliding_window_view(codes, (4, 4), axis=(0, 1))[::2, ::2].mean(axis=(3, 4)))
    found = 255 * learned.describe(image[None])[0].reshape(-1, 4, 54)
    np.testing.assert_allclose(found[..., :48], in_windows(80 * spots, 2).reshape(-1, 4, 48).clip(0, 255), atol=0.6)
    luma = ndimage.uniform_filter(image @ [0.299, 0.587, 0.114], step)
    first_centre = (size + 3 * step // 2) // 2
    assert found[0, 0, 48] == pytest.approx(luma[first_centre, first_centre], abs=1)


@pytest.mark.kernel
@pytest.mark.parametrize("path", cpu.available())
def test_points_are_upright_descriptors_projected(path, monkeypatch):
    pooled = FisherVector(DenseSIFT(2, (1,)), 4, 70, position=2, symmetry="mirror").fit(GREYS)
    monkeypatch.setenv("VISWORD_ENCODER", path)
    plain = DenseSIFT(2, (1,)).describe(GREYS[7:8])[0].astype(float)
    mirrored = DenseSIFT(2, (1,)).describe(GREYS[7:8, :, ::-1])[0].reshape(20, 20, -1)[:, ::-1].reshape(400, -1)
    lead = (mirrored - plain) @ pooled.compasses_[0]
    upright = np.where(lead[:, None] > 0, mirrored, plain)
    points = pooled.points(GREYS[7:8])[0]
    is_clear = np.abs(lead) > 1e-4
    assert is_clear.mean() > 0.9 and 0.1 < (lead > 0).mean() < 0.9
    expected = upright @ pooled.filters_.T * pooled.gains_ + pooled.shifts_
    np.testing.assert_allclose(points[is_clear, :-2], expected[is_clear], atol=1e-3)
    centres = (np.indices((20, 20)).reshape(2, -1) + 2) / 23 - 0.5
    np.testing.assert_allclose(points[:, -2:].T, 2 * np.array([centres[0], 2 * np.abs(centres[1]) - 0.5]), atol=1e-6)


def mixture_of(fisher):
    mixture = GaussianMixture(fisher.n_gaussians, covariance_type="diag")
    mixture.weights_ = fisher.weights_.astype(float)
    mixture.means_ = fisher.means_.astype(float)
    mixture.covariances_ = fisher.variances_.astype(float)
    mixture.precisions_cholesky_ = mixture.covariances_**-0.5
    return mixture


@pytest.mark.kernel
@pytest.mark.parametrize(
    "local", [DenseSIFT(2), LocalColor(2), LearnedDescriptors(2, n_words=16)], ids=lambda e: e.name
)
def test_fisher_vector_is_scikit_images(local):
    fisher = FisherVector(local, 11, 13).fit(PHOTOS)
    mixture = mixture_of(fisher)
    chosen = PHOTOS[6:10]
    for found, points in zip(fisher.transform(chosen), fisher.points(chosen).astype(float), strict=True):
        assert found @ fisher_vector(points, mixture, improved=True) > 0.999

    def without_the_negligible(points):
        posteriors = GaussianMixture.predict_proba(mixture, points)
        posteriors *= posteriors >= np.exp(-5.3) * posteriors.max(axis=1, keepdims=True)
        return posteriors / posteriors.sum(axis=1, keepdims=True)

    mixture.predict_proba = without_the_negligible
    expected = fisher_vector(points, mixture, improved=True)
    np.testing.assert_allclose(found * np.abs(found), expected * np.abs(expected), atol=1e-5)


@pytest.mark.filterwarnings("ignore:Best performing initialization")
def test_mixture_is_scikit_learns_from_the_same_start():
    points = FisherVector(DenseSIFT(2), 8, 6).fit(PHOTOS).points(PHOTOS).reshape(-1, 8)[::3]
    points = points / points.std(axis=0)
    found = learn_mixture(points, 8, np.random.default_rng(0))
    start = points[np.random.default_rng(0).choice(len(points), 8, replace=False)]
    expected = GaussianMixture(8, covariance_type="diag", reg_covar=0.02, max_iter=8, tol=0, means_init=start)
    expected.set_params(weights_init=np.full(8, 1 / 8), precisions_init=np.full((8, 8), 1 / 0.3)).fit(points)
    np.testing.assert_allclose(found.weights, expected.weights_, atol=0.01)
    np.testing.assert_allclose(found.means, expected.means_, atol=0.05)
    np.testing.assert_allclose(found.variances, expected.covariances_, atol=0.05)


def moments_of(points, n_roots):
    """The points with their 1, the mean of their products, and its root."""
    lifted = np.column_stack([points, np.ones(len(points))])
    moments = lifted.T @ lifted / len(points)
    return lifted, moments, linalg.fractional_matrix_power(moments, 0.5**n_roots).real


def upper(matrix):
    return (matrix * np.where(np.eye(len(matrix)), 1, 2**0.5))[np.triu_indices(len(matrix))]


@pytest.mark.parametrize("n_roots", [1, 2])
def test_second_order_pooling_is_a_matrix_root_with_signed_roots(n_roots):
    pooled = SecondOrderPooling(DenseSIFT(2), 20, n_roots).fit(PHOTOS)
    expected = upper(moments_of(pooled.points(PHOTOS[7:8])[0], n_roots)[2])
    found = pooled.transform(PHOTOS[7:8])[0]
    np.testing.assert_allclose(found * np.abs(found) * np.abs(expected).sum(), expected, atol=0.01 * expected.max())


@pytest.mark.parametrize("n_roots", [1, 2])
def test_each_descriptor_gets_its_own_share_of_moments(n_roots):
    pooled = SecondOrderPooling(DenseSIFT(2), 6, n_roots).fit(PHOTOS)
    points = pooled.points(PHOTOS[7:8])[0]
    weights = np.random.default_rng(0).normal(size=45)
    lifted, moments, root = moments_of(points, n_roots)
    shares = [weights @ upper(root @ np.linalg.solve(moments, np.outer(z, z))) for z in lifted]
    scale = np.linalg.norm(root) / np.linalg.norm(pooled.pool(points[None]))
    found = pooled.shares(points, weights) * len(points) * scale
    np.testing.assert_allclose(found, shares, atol=0.02 * np.abs(shares).max())


def test_each_descriptor_gets_its_own_share_of_a_fisher_vector():
    rng = np.random.default_rng(0)
    fisher = FisherVector(DenseSIFT(2), 1, 6).fit(PHOTOS)
    points = fisher.points(PHOTOS[7:8])[0]
    weights = np.append(0, rng.normal(size=16))
    own = np.array([fisher_vector(point[None], mixture_of(fisher)) for point in points.astype(float)])[:, 1:]
    shares = own / own.sum(axis=0) @ (weights * fisher.transform(PHOTOS[7:8])[0])[1:]
    expected = fisher.local.windows(PHOTOS.shape[1:]).onto_pixels(shares)
    np.testing.assert_allclose(fisher.attribute(PHOTOS[7], weights), expected, atol=1e-5)


@pytest.mark.parametrize("symmetry", EXACT)
@pytest.mark.parametrize(
    "local", [DenseSIFT(2, stride=1.7), LocalColor(3), LearnedDescriptors(2)], ids=lambda e: e.name
)
def test_a_symmetry_hides_its_own_views_and_no_others(local, symmetry):
    batch = PHOTOS[:, :46, :46].copy()
    pooled = SecondOrderPooling(local, 12, symmetry=symmetry).fit(batch)
    for number in range(8):
        gap = np.linalg.norm(pooled.transform(view(batch[7:9], number)) - pooled.transform(batch[7:9]), axis=1).max()
        assert gap < 1e-3 if number in EXACT[symmetry] else gap > 0.02


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(8, 90), st.integers(8, 90), st.integers(1, 5), st.integers(0, 3), st.floats(1, 9))
def test_windows_lie_inside_their_maps_and_symmetrically(height, width, step, overlap, stride):
    windows = Windows((height, width), (1, 0.6), step, overlap, 3, stride)
    assert len(np.unique(windows.starts)) == len(windows)
    assert (windows.spots_of(slice(None)) < windows.n_spots).all()
    spread = windows.onto_pixels(np.ones(len(windows)))
    assert spread.sum() == pytest.approx(len(windows))
    np.testing.assert_allclose(spread, spread[::-1, ::-1], atol=1e-9)


@pytest.mark.parametrize("kind", [FisherVector, SecondOrderPooling])
def test_blank_training_images_give_finite_features(kind):
    pooled = kind(symmetry="all").fit(np.zeros_like(PHOTOS[:2]))
    np.testing.assert_allclose(np.linalg.norm(pooled.transform(PHOTOS[:3]), axis=1), 1, atol=1e-4)


def test_what_cannot_work_is_named():
    with pytest.raises(ValueError, match="too small"):
        FisherVector().fit(PHOTOS[:, :12])
    with pytest.raises(ValueError, match="needs square"):
        FisherVector(symmetry="all").fit(PHOTOS[:, :40])
    for change in {"n_gaussians": 5}, {"descriptors__step": 3}, {"symmetry": "all"}:
        with pytest.raises(ValueError, match="Fit it again"):
            FisherVector(DenseSIFT(), 4).fit(PHOTOS).set_params(**change).transform(PHOTOS)


def test_only_the_other_blocks_see_shrunk_images():
    blocks = [HOG(), FisherVector(DenseSIFT(2), 4, 6)]
    stack = FeatureStack(blocks, symmetry="mirror", small_side=24).fit(PHOTOS)
    assert [block.shape_.tolist() for block in stack.extractors_] == [[24, 24, 3], [48, 48, 3]]
    features = stack.transform(PHOTOS[7:8])[0]
    weights = np.random.default_rng(0).normal(size=len(features))
    for name, evidence in stack.evidence(PHOTOS[7], features, weights).items():
        assert evidence.shape == (48, 48)
        assert evidence.sum() == pytest.approx((weights * features)[stack.slices_[name]].sum(), abs=1e-2)


def stripes(count, size, seed):
    """Fine stripes, upright or level, that shrinking wipes out; and spots and patches, which have no direction."""
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 4
    fine = np.broadcast_to(np.arange(size) % 4 // 2 * 40.0 - 20, (size, size))
    images = [ndimage.gaussian_filter(rng.normal(0, 200, (size, size)), 4 + 0.7 * (label == 3)) for label in labels]
    images = [128 + image + (fine, fine.T, 0, 0)[label] for image, label in zip(images, labels, strict=True)]
    return np.clip(images, 0, 255).astype(np.uint8), labels


def test_a_preset_keeps_fine_directions_and_its_file_keeps_the_model(tmp_path):
    model = ImageClassifier().fit(*stripes(48, 256, 0))
    assert {"fisher", "moments", "words", "hog", "color"} <= set(model.model_.stack.names)
    images, labels = stripes(16, 256, 1)
    np.testing.assert_array_equal(model.predict(images)[labels < 2], labels[labels < 2])
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(ImageClassifier.load(tmp_path / "model").transform(images), model.transform(images))
