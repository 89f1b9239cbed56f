"""LETRIST's shrinking, against the mean of areas worked out the slow way."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastex as fx
from fastex.descriptors import parse
from tests.descriptors import draws
from tests.reference.filters import letrist, slowly_shrunk
from tests.reference.pixels import crop_to_mask

every_factor = pytest.mark.parametrize("factor", [1.5, 2])


@every_factor
@pytest.mark.parametrize("content", draws.CONTENTS)
def test_it_is_letrist_of_the_shrunk_image(factor, content):
    rng = draws.seeded(factor, content)
    images = [draws.image(rng, tuple(rng.integers(3, top, 2)), content) for top in [6, 12, 60, 300] * 5]
    expected = fx.LETRIST()([slowly_shrunk(image, factor).astype(np.uint8) for image in images])
    for threads in (1, 3):
        assert_array_equal(fx.LETRIST(shrink=factor)(images, threads=threads), expected)


@every_factor
def test_a_shrunk_pixel_is_inside_if_all_that_it_reads_is(factor):
    rng = draws.seeded(factor, "masks")
    images = [draws.image(rng, tuple(rng.integers(90, 130, 2))) for _ in range(6)]
    masks = [draws.mask(rng, image.shape) for image in images]
    masks[2][:] = True
    for image, mask, found in zip(images, masks, fx.LETRIST(shrink=factor)(images, masks), strict=True):
        expected = letrist(slowly_shrunk(crop_to_mask(image, mask), factor))
        assert np.abs(found - expected).sum() < 0.004


@every_factor
def test_a_mask_that_shrinks_to_nothing_gives_nan(factor):
    row, column = np.indices((41, 43))
    masks = [row < 0, row == 3, (row == 3) & (column == 5), row == column, (row + column) % 2 == 0]
    image, descriptor = draws.image(draws.seeded(), row.shape), fx.LETRIST(shrink=factor)
    assert all(np.isnan(descriptor(image, mask)).all() for mask in masks)
    *empty, whole = descriptor([image] * 6, [*masks, row >= 0])
    assert np.isnan(empty).all()
    assert_allclose(whole, descriptor(image))


@pytest.mark.parametrize(("factor", "least"), [(1.5, 3), (2, 2)])
def test_the_least_sizes_are_exact(factor, least):
    descriptor, image = fx.LETRIST(shrink=factor), draws.image(draws.seeded(), (90, 90))
    assert np.isfinite(descriptor(image[:least, :least])).all()
    with pytest.raises(fx.FastexError, match=f"{least}×{least}"):
        descriptor(image[: least - 1])

    def is_enough(side, start):
        mask = np.zeros(image.shape, bool)
        mask[0, 0] = mask[-1, -1] = mask[start : start + side, start : start + side] = True
        return np.isfinite(descriptor(image, mask)).all()

    side = descriptor.min_masked_size[0]
    assert all(is_enough(side, start) for start in (9, 10, 11))
    assert not all(is_enough(side - 1, start) for start in (9, 10, 11))


def test_spelling():
    assert repr(fx.LETRIST(shrink=1.0)) == "LETRIST()"
    assert repr(parse("letrist(shrink=2.0)")) == "LETRIST(shrink=2)"
    for factor in (0, 1.25, 3, True, "2", None, np.nan, (1, 2)):
        with pytest.raises(fx.FastexError, match="shrink must be"):
            fx.LETRIST(shrink=factor)
