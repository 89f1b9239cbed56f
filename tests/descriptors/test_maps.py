"""A map equals plain calls on its windows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastex as fx
from tests import reference
from tests.descriptors import draws


def windows(array, window, positions):
    half = window // 2
    return [array[max(0, r - half) : r + half + 1, max(0, c - half) : c + half + 1] for r, c in positions]


def assert_map_equals_windows(glcm, image, window, mask=None):
    found = glcm.map(image, window, mask=mask)
    assert found.shape == (*image.shape, len(glcm.names))
    assert found.dtype == np.float32
    inside = np.ones(image.shape, bool) if mask is None else mask
    positions = list(np.ndindex(image.shape))
    # Masks make a window with no pair at some offset NaN there, not an error.
    crops = [np.pad(crop, 1) for crop in windows(image, window, positions)]
    expected = glcm(crops, [np.pad(crop, 1) for crop in windows(inside, window, positions)])
    assert_allclose(found.reshape(expected.shape), expected, 1e-4, 1e-5, err_msg=f"{glcm!r}, window {window}")


@pytest.mark.parametrize("content", draws.CONTENTS)
@pytest.mark.parametrize("masked", [False, True])
def test_map_equals_the_descriptor_of_each_window(content, masked):
    rng = draws.seeded(content, masked, "map")
    for parameters in draws.settings("GLCM", rng, 5):
        image = draws.image(rng, tuple(rng.integers(9, 20, 2)), content)
        mask = draws.mask(rng, image.shape) if masked else None
        glcm = fx.GLCM(**parameters)
        window = (max(glcm.min_size) | 1) + draws.pick(rng, 0, 2, 4, 30)
        assert_map_equals_windows(glcm, image, window, mask)


@pytest.mark.parametrize("shape", [(3, 1100), (1100, 3)])
def test_map_does_not_drift_along_a_long_image(shape):
    image = draws.image(draws.seeded("drift"), shape, "noise")
    image[-20:, -20:] = 200
    assert_map_equals_windows(fx.GLCM(measures=draws.MEASURES), image, 5)


def test_map_of_a_large_image_on_any_number_of_threads():
    rng = draws.seeded("large map")
    image = draws.image(rng, (701, 773))
    parameters = {"levels": 32, "measures": ("contrast", "entropy", "correlation"), "pool": "mean"}
    found = fx.GLCM(**parameters).map(image, 7, threads=1)
    assert_array_equal(fx.GLCM(**parameters).map(image, 7, threads=2), found)
    positions = np.array([(0, 0), (700, 772), (255, 256), (256, 255), *rng.integers(0, 700, (40, 2))])
    expected = [reference.describe("GLCM", crop, **parameters) for crop in windows(image, 7, positions)]
    assert_allclose(found[tuple(positions.T)], expected, 1e-4, 1e-5)


@pytest.mark.parametrize("window", [-3, 0, 1, 4, 3.5])
def test_map_refuses_a_window_without_a_centre_or_pairs(window):
    with pytest.raises(fx.FastexError, match="window"):
        fx.GLCM().map(np.zeros((9, 9), np.uint8), window)


@pytest.mark.parametrize("measure", draws.MEASURES)
def test_a_measure_alone_equals_its_band_among_all(measure):
    rng = draws.seeded("alone")
    image = draws.image(rng, (21, 30))
    mask = draws.mask(rng, image.shape)
    bands = fx.GLCM(levels=16, measures=draws.MEASURES).map(image, 5, mask)
    # The sums that a call does not gather keep what the one before left, so let that be another image's.
    fx.GLCM(levels=9, measures=draws.MEASURES).map(draws.image(rng, image.shape, "noise"), 9)
    alone = fx.GLCM(levels=16, measures=(measure,)).map(image, 5, mask)
    assert_array_equal(alone, bands[..., draws.MEASURES.index(measure) :: len(draws.MEASURES)])


@pytest.mark.parametrize("pool", ["mean", "merged"])
def test_the_largest_window_on_the_extremes_of_grey(pool):
    rng = draws.seeded("largest window")
    image = np.where(rng.random((520, 515)) < 0.999, 255, 0).astype(np.uint8)
    glcm = fx.GLCM(measures=("homogeneity", "contrast", "correlation", "shade", "prominence"), pool=pool)
    positions = [(0, 0), (260, 257), (519, 300)]
    found = glcm.map(image, 511)[tuple(np.transpose(positions))]
    assert_allclose(found, glcm(windows(image, 511, positions)), 1e-6)
    assert_map_equals_windows(
        fx.GLCM(measures=draws.MEASURES, pool=pool), image[:9, :14] ^ np.eye(9, 14, dtype=np.uint8), 511
    )


@pytest.mark.parametrize("offsets", [None, [(0, 2), (-1, 1), (3, 0)]])
def test_merged_matrices_and_levels_from_one(offsets):
    rng = draws.seeded("merged")
    image = draws.image(rng, (13, 17))
    parameters = {
        "levels": 6,
        "measures": draws.MEASURES,
        "offsets": offsets,
        "pool": "merged",
        "first_level": 1,
    }
    assert_map_equals_windows(fx.GLCM(**parameters), image, 5, draws.mask(rng, image.shape))
    expected = reference.describe("GLCM", image[4:9, 4:9], **parameters)
    assert_allclose(fx.GLCM(**parameters).map(image, 5)[6, 6], expected, 1e-5, 1e-6)


def test_map_refuses_volumes_and_more_merged_pairs_than_it_can_count():
    image = np.zeros((9, 9), np.uint8)
    with pytest.raises(fx.FastexError, match="volumes"):
        fx.GLCM(ndim=3).map(image, 3)
    glcm = fx.GLCM(offsets=[(down, across) for down in range(1, 5) for across in range(4)], pool="merged")
    with pytest.raises(fx.FastexError, match="at most 255"):
        glcm.map(image, 257)
    assert np.isfinite(glcm.map(image, 255)).all()
