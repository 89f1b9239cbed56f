"""Regions and tiles each equal plain calls on their pixels."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastex as fx
from fastex.descriptors import REGISTRY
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
