"""Regions, tiles and maps each equal plain calls on their pixels."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastex as fx
from fastex.descriptors import REGISTRY
from tests import reference
from tests.descriptors import draws

every_kind = pytest.mark.parametrize("kind", REGISTRY)


def scene():
    """Sparse labels that touch, enclose, come in two parts and reach the edges."""
    row, column = np.indices((90, 131))
    labels = np.zeros(row.shape, np.int64)
    labels[:50, :61] = 7
    labels[np.hypot(row - 55, column - 80) < 30] = 2**31
    labels[4:7, 5:9] = 1000
    labels[70:, :20] = labels[:9, 120:] = 3
    labels[89, 130] = 41
    labels[60:62, 30] = 5
    return draws.image(draws.seeded("scene"), labels.shape), labels


@every_kind
def test_regions_equal_masked_calls(kind):
    (image, labels), descriptor = scene(), REGISTRY[kind]()
    table = fx.regions(image, labels, [descriptor])
    present, pixels = np.unique(labels[labels > 0], return_counts=True)
    assert_array_equal(table.meta["region"], present)
    assert_array_equal(table.meta["pixels"], pixels)
    assert_array_equal(table.values, [descriptor(image, labels == label) for label in present])
    assert np.isfinite(table.values[-1]).all()


@every_kind
def test_moving_regions_changes_nothing(kind):
    image, labels = scene()
    margins = ((201, 3), (178, 30))
    moved = fx.regions(np.pad(image, margins, constant_values=255), np.pad(labels, margins), [kind])
    assert_array_equal(moved.values, fx.regions(image, labels, [kind]).values)


@every_kind
@pytest.mark.parametrize("stride", [None, 23])
def test_tiles_equal_crops(kind, stride):
    (image, _), descriptor, tile = scene(), REGISTRY[kind](), 41
    table = fx.extract(image, [descriptor], tile=tile, stride=stride)
    tops, lefts = (range(0, side - tile + 1, stride or tile) for side in image.shape)
    corners = [(top, left) for top in tops for left in lefts]
    assert list(zip(table.meta["top"], table.meta["left"], strict=True)) == corners
    assert_array_equal(table.values, [descriptor(image[top:, left:][:tile, :tile]) for top, left in corners])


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


@pytest.mark.parametrize("kind", REGISTRY)
def test_the_least_masked_size_is_exact(kind):
    descriptor = REGISTRY[kind]()
    image = np.random.default_rng(0).integers(0, 256, (60, 60), np.uint8)
    rows, columns = descriptor.min_masked_size
    for less, whole in ((0, True), (1, rows == 1)):
        mask = np.zeros(image.shape, bool)
        mask[0, 0] = mask[-1, -1] = True  # or it would be cropped to a plain image
        mask[17 : 17 + rows - less, 17 : 17 + columns - less] = True  # just past a line of a window grid
        assert np.isfinite(descriptor(image, mask)).all() == whole


@pytest.mark.parametrize("count", [1, 2])
def test_matrices_of_large_images_count_every_pair(count):
    stack = np.random.default_rng(0).integers(0, 256, (count, 700, 800), np.uint8)
    offsets = [(0, 1), (2, 0), (1, 1), (3, 3), (4, 4)]
    matrices = fx.GLCM(offsets=offsets).matrix(stack, threads=2)
    for image, found in zip(stack.astype(int), matrices, strict=True):
        for offset, (down, across) in enumerate(offsets):
            first, second = image[: 700 - down, : 800 - across], image[down:, across:]
            counts = np.bincount((first * 256 + second).ravel(), minlength=256**2).reshape(256, 256)
            assert np.array_equal(found[offset], counts + counts.T)
