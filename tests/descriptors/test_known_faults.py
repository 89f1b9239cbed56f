"""Small inputs on which texture tools are known to go wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastex as fx
from fastex.descriptors import parse
from tests.descriptors import draws

HARALICKS_EXAMPLE = np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]], np.uint8)


def test_ties_on_a_ramp_hold_at_every_brightness():
    lbp, ramp = fx.LBP(points=8, radius=2, mapping="none"), np.add(*np.indices((5, 5)))
    assert {lbp.codes((ramp + base).astype(np.uint8)).item() for base in range(248)} == {227}


def test_32_points_do_not_overflow():
    codes = fx.LBP(points=32, radius=4, mapping="none").codes(np.zeros((9, 9), np.uint8))
    assert codes.dtype.kind == "u"
    assert codes.tolist() == [[4294967295]]


@pytest.mark.filterwarnings("error")
def test_flat_images_of_every_grey():
    stack = np.repeat(np.arange(256, dtype=np.uint8), 81).reshape(256, 9, 9)
    for points, radius in ((8, 1), (16, 2), (24, 3), (7, 1.3)):
        assert (fx.LBP(points=points, radius=radius)(stack)[:, points] == 1).all()
        assert (fx.VAR(points=points, radius=radius)(stack)[:, 0] == 1).all()
    glcm = fx.GLCM(measures=("correlation", "information_correlation_1", "information_correlation_2"))
    assert_array_equal(glcm(stack), np.tile([1, 0, 0], (256, 4)))


@pytest.mark.parametrize(
    "spec", ["LBP(mapping='none')", "LBP(16, 2.5)", "CDP(radius=2)", "LRS(distances=[3])"]
)
@pytest.mark.parametrize("content", ["ramp", "faint"])
def test_a_crop_has_the_codes_of_that_part_of_the_image(spec, content):
    descriptor, image = parse(spec), draws.image(draws.seeded("crop"), (300, 700), content)
    part = descriptor.codes(image[241:290, 500:533])
    assert_array_equal(part, descriptor.codes(image)[241:, 500:][: part.shape[0], : part.shape[1]])


@pytest.mark.parametrize("brightness", [0, 100, 252])
def test_haralicks_example(brightness):
    glcm = fx.GLCM(offsets=((0, 1),), measures=("contrast", "correlation", "difference_variance"))
    assert_allclose(glcm(HARALICKS_EXAMPLE + brightness), [0.583333, 0.719533, 0.409722], atol=1e-6)


def test_diagonal_distances_are_not_rounded_together():
    assert fx.GLCM(offsets=((2, 2),), measures=("contrast",))(HARALICKS_EXAMPLE).tolist() == [6.5]
    near, far = fx.GLCM(distances=(1, 2), measures=("contrast",))(HARALICKS_EXAMPLE).reshape(2, 4)
    assert far[3] == 6.5 != near[3]


def test_a_masked_pixel_is_left_out_and_a_black_one_is_not():
    contrast, image = fx.GLCM(measures=("contrast",)), np.full((3, 3), 4, np.uint8)
    image[0, 0] = 200
    mask = image == 4
    assert_array_equal(contrast(image, mask), [0, 0, 0, 0])
    image[2, 2] = 0
    assert_allclose(contrast(image, mask), [16 / 5, 0, 16 / 5, 16 / 3])


def test_a_region_one_pixel_wide_has_only_vertical_pairs():
    image, mask = np.arange(25, dtype=np.uint8).reshape(5, 5), np.zeros((5, 5), bool)
    mask[1:3, 2] = True
    assert_array_equal(fx.GLCM(measures=("contrast",))(image, mask), [np.nan, np.nan, 25, np.nan])
    assert_array_equal(fx.GLCM(measures=("contrast",), pool="mean")(image, mask), [25])


def test_twelve_bit_values_span_all_greys():
    glcm = fx.GLCM(offsets=((0, 1),), measures=("mean", "dissimilarity"))
    assert_array_equal(glcm(np.array([[0, 4095]], np.uint16), value_range=(0, 4095)), [127.5, 255])


def test_gabor_responses_do_not_wrap():
    stripes = np.tile(np.array([0, 0, 255, 255], np.uint8), (32, 8))
    assert fx.Gabor()(stripes)[4] == pytest.approx(63.756, abs=1e-3)


@pytest.mark.parametrize(("spec", "too_small", "enough"), [("LETRIST", 15, 18), ("Gabor", 10, 12)])
def test_a_disc_too_small_for_the_filters_gives_nan(spec, too_small, enough):
    descriptor, image = parse(spec), draws.image(draws.seeded("disc"), (45, 45))
    distance = np.hypot(*(np.indices(image.shape) - 22))
    assert np.isnan(descriptor(image, distance <= too_small)).all()
    assert np.isfinite(descriptor(image, distance <= enough)).all()
