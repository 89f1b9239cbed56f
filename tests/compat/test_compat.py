import inspect

import mahotas.features as mahotas
import numpy as np
import pytest
import skimage.feature as skimage
from numpy.testing import assert_allclose, assert_array_equal

from fastex import FastexError, compat
from fastex.compat import graycomatrix, graycoprops, haralick, local_binary_pattern

PROPS = "contrast dissimilarity homogeneity ASM energy correlation entropy mean variance std".split()  # noqa: SIM905


def draw_image(rng, least=1, levels=256):
    shape = rng.integers(least, rng.choice([12, 70, 300]), 2)
    low = rng.integers(levels)
    return rng.integers(low, rng.integers(low, levels) + 1, shape).astype(np.uint8)


def ring_samples(image, points, radius):
    from scipy.ndimage import map_coordinates

    rows, columns = np.indices(image.shape)
    angles = 2 * np.pi * np.arange(points) / points
    places = [(rows - radius * np.sin(a), columns + radius * np.cos(a)) for a in angles]
    return np.array(
        [map_coordinates(image.astype(float), at, order=1, mode="grid-constant") for at in places]
    )


def test_signatures_are_the_originals():
    for name in compat.__all__:
        original = getattr(mahotas if name == "haralick" else skimage, name)
        ours, theirs = (inspect.signature(f).parameters.values() for f in (getattr(compat, name), original))
        assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


@pytest.mark.parametrize("method", ["default", "ror", "uniform", "nri_uniform"])
@pytest.mark.parametrize("seed", range(12))
def test_patterns_agree_but_for_near_ties(method, seed):
    rng = np.random.default_rng(seed)
    image, points, radius = draw_image(rng), int(rng.integers(1, 31)), rng.choice([0.5, 1, 1.5, 2, 3, 7.3])
    ours, theirs = (
        local_binary_pattern(image, points, radius, method),
        skimage.local_binary_pattern(image, points, radius, method),
    )
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    # scikit-image rounds the ring's positions to five decimals, which moves a sample by up to 0.003.
    clear = (np.abs(ring_samples(image, points, radius) - image) > 0.003).all(axis=0)
    assert_array_equal(ours[clear], theirs[clear])


@pytest.mark.parametrize("seed", range(12))
def test_ties_follow_the_definition(seed):
    rng = np.random.default_rng(seed)
    image, points = rng.integers(100, 103, (20, 30)).astype(np.uint8), int(rng.choice([4, 8, 16, 32]))
    rise = ring_samples(image, points, 2) - image
    decided = ((np.abs(rise) < 1e-9) | (np.abs(rise) > 0.00025)).all(axis=0)
    codes = np.tensordot(2.0 ** np.arange(points), rise > -1e-9, 1)
    assert decided.mean() > 0.9
    assert_array_equal(local_binary_pattern(image, points, 2)[decided], codes[decided])


@pytest.mark.parametrize("seed", range(8))
def test_variance_agrees_and_is_zero_where_flat(seed):
    rng = np.random.default_rng(seed)
    image, points, radius = draw_image(rng), int(rng.integers(2, 33)), rng.choice([1, 1.5, 3])
    ours = local_binary_pattern(image, points, radius, "VAR")
    assert_allclose(ours, ring_samples(image, points, radius).var(axis=0), rtol=2e-5, atol=2e-4)
    assert_allclose(
        ours, np.nan_to_num(skimage.local_binary_pattern(image, points, radius, "var")), rtol=2e-4, atol=0.01
    )
    assert not local_binary_pattern(np.zeros((5, 5), np.uint8), points, radius, "var").any()


@pytest.mark.parametrize("seed", range(40))
def test_matrices_and_properties_agree(seed):
    rng = np.random.default_rng(seed)
    levels = int(rng.choice([1, 2, 7, 32, 256]))
    image = draw_image(rng, levels=levels).astype(rng.choice([np.uint8, np.uint16, np.int64]))
    distances = rng.choice([0, 1, 1.5, 2, 3, 20, -1], rng.integers(1, 4))
    angles = [*(rng.integers(-12, 12, rng.integers(1, 4)) * np.pi / 12), rng.uniform(0, 7)]
    arguments = image, distances, angles, levels, seed % 2, seed % 3 == 0
    ours, theirs = graycomatrix(*arguments), skimage.graycomatrix(*arguments)
    assert_array_equal(ours, theirs, strict=True)
    assert ours.flags.c_contiguous
    for prop in PROPS:
        expected = skimage.graycoprops(theirs, prop)
        if prop == "correlation":  # Rounding in scikit-image can hide that one side never varies.
            for side in (0, 1):
                expected[np.count_nonzero(theirs.sum(axis=side), axis=0) == 1] = 1
        assert_allclose(graycoprops(ours, prop), expected, rtol=1e-9, atol=1e-9, strict=True, err_msg=prop)


@pytest.mark.parametrize("seed", range(40))
def test_haralick_agrees(seed):
    rng = np.random.default_rng(seed)
    image = draw_image(rng, least=8)
    if seed % 4 > 1:
        image = rng.choice(image.ravel(), rng.integers(5, 20, 3))
    image[image == 0] = 1
    image[rng.random(image.shape) < 0.1] = 0
    flags = (
        "ignore_zeros",
        "preserve_haralick_bug",
        "use_x_minus_y_variance",
        ("return_mean", "return_mean_ptp")[seed % 2],
    )
    options = {flag: rng.random() < 0.5 for flag in flags} | {"distance": int(rng.integers(1, 4))}
    assert_allclose(
        haralick(image, **options), mahotas.haralick(image, **options), rtol=1e-7, atol=1e-6, strict=True
    )


def test_fourteenth_feature_of_a_volume_comes_from_each_directions_matrix():
    volume = np.random.default_rng(0).integers(0, 3, (6, 7, 8)).cumsum(axis=1).astype(np.uint8) % 5
    for ignore_zeros in (False, True):
        features = haralick(volume, ignore_zeros, compute_14th_feature=True, distance=2)
        for direction, found in enumerate(features[:, 13]):
            p = mahotas.texture.cooccurence(volume, direction, distance=2)[ignore_zeros:, ignore_zeros:]
            q = np.einsum("ik,jk,i,k->ij", p, p, 1 / p.sum(axis=1), 1 / p.sum(axis=0))
            assert found == pytest.approx(np.sqrt(np.sort(np.linalg.eigvals(q).real)[-2]))


def test_floats_are_a_type_error_as_in_mahotas():
    with pytest.raises(TypeError, match="integers"):
        haralick(np.zeros((5, 5)))


def test_fourteenth_feature_is_haralicks():
    image = np.random.default_rng(0).integers(0, 3, (30, 30)).cumsum(axis=1).astype(np.uint8) % 9
    p = graycomatrix(image, [1], [0], 9, symmetric=True, normed=True)[:, :, 0, 0]
    q = np.einsum("ik,jk,i,k->ij", p, p, 1 / p.sum(axis=1), 1 / p.sum(axis=0))
    features = haralick(image, compute_14th_feature=True)
    assert features[0, 13] == pytest.approx(np.sqrt(np.sort(np.linalg.eigvals(q).real)[-2]))
    assert_array_equal(features[:, :13], haralick(image))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: local_binary_pattern(x / 300, 8, 1), "whole numbers"),
        (lambda x: local_binary_pattern(x, 33, 1), "P must"),
        (lambda x: local_binary_pattern(x, 8, 0), "R must"),
        (lambda x: local_binary_pattern(x, 8, 1, "other"), "method must"),
        (lambda x: local_binary_pattern(x[None], 8, 1), "2-dimensional"),
        (lambda x: graycomatrix(x.astype(int), [1], [0]), "levels argument"),
        (lambda x: graycomatrix(x, [1], [0], 8), "smaller than"),
        (lambda x: graycomatrix(x, [1], [0], 4096), "levels must"),
        (lambda x: graycomatrix(x, 1, [0]), "1-dimensional"),
        (lambda x: graycomatrix(x, [np.nan], [0]), "distance"),
        (lambda x: graycomatrix(x * 1.0, [1], [0], 256), "integers"),
        (lambda x: graycoprops(x), "shape"),
        (lambda x: graycoprops(x[:, :, None, None], "other"), "prop must"),
        (lambda x: haralick(x.astype(int) * 100), "0 to 255"),
        (lambda x: haralick(x[None, None]), "2- or 3-dimensional"),
        (lambda x: haralick(x[None]), "no pairs"),
        (lambda x: haralick(x * 0, ignore_zeros=True), "no pairs"),
        (lambda x: haralick(x, return_mean=True, return_mean_ptp=True), "both"),
    ],
)
def test_what_is_unsupported_is_an_error(call, message):
    with pytest.raises(FastexError, match=message):
        call(np.arange(25, dtype=np.uint8).reshape(5, 5))


@pytest.mark.parametrize(("side", "distances"), [(40, 32), (800, 2)], ids=["128 offsets", "a large image"])
@pytest.mark.parametrize("normed", [False, True])
def test_matrices_that_are_laid_out_otherwise_agree(side, distances, normed):
    image = np.random.default_rng(0).integers(0, 256, (side, side), np.uint8)
    arguments = image, range(1, distances + 1), np.arange(4) * np.pi / 4, 256, True, normed
    ours, theirs = graycomatrix(*arguments), skimage.graycomatrix(*arguments)
    assert_allclose(ours, theirs, strict=True)
    assert_allclose(graycoprops(ours), skimage.graycoprops(theirs))
