import math
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

import fastex as fx
from fastex.inputs.calls import only_image, open_with_rule, whole_greys
from fastex.inputs.images import Axes
from tests.files import noise

LBP = fx.LBP()


def grey_image(image, mask=None, value_range=None):
    opened, rule = open_with_rule(image, mask, Axes(), value_range, None)
    return whole_greys(LBP, rule, only_image(opened))[0]


def greys(image, value_range=None):
    return grey_image(image, None, value_range)[0]


@pytest.mark.filterwarnings("ignore:.*clips")
@pytest.mark.parametrize("dtype", ["u1", "u2", ">u2", "i2", "i8", "f4", "f8"])
@pytest.mark.parametrize("limits", [(0, 4095), (3, 100), (-7, 250)])
def test_a_range_follows_the_formula(dtype, limits):
    values = np.arange(256 if dtype == "u1" else 4200).astype(dtype)[None]
    low, high = limits = (0, 1000) if (dtype, limits) == ("u1", (0, 4095)) else limits
    expected = [min(255, max(0, math.floor(Fraction((int(v) - low) * 256, high - low)))) for v in values[0]]
    assert greys(values, limits)[0].tolist() == expected


def test_each_type_has_its_own_range():
    image = np.arange(256, dtype=np.uint8).reshape(16, 16)
    for same in (image * np.uint16(257), image / 255, (image / 255).astype("f4"), image.astype(int)):
        assert np.array_equal(greys(same), image)
    assert np.array_equal(greys(image > 9), np.where(image > 9, 255, 0))
    every = np.arange(65536, dtype=np.uint16)[None]
    assert np.array_equal(greys(every), greys(every, (0, 65535)))


@pytest.mark.parametrize(
    ("values", "seen"),
    [
        ([0.0, 255.0], "0 to 255"),
        ([-1, 9], "-1 to 9"),
        ([0, 256], "0 to 256"),
        (np.uint16([0, 4000, 4001, 4095, 4090]), "0 to 4095"),
    ],
)
def test_data_that_would_be_ruined_is_refused(values, seen):
    with pytest.raises(fx.FastexError, match=f"{seen}.*value_range"):
        greys(np.array([values]))


@pytest.mark.parametrize("bad", [(5, 5), (9, 1), (0, math.inf), (1, 2, 3), "12", 7])
def test_a_bad_range_is_refused(bad):
    with pytest.raises(fx.FastexError, match="value_range must be"):
        greys(noise(4, 4), bad)


@pytest.mark.parametrize("form", [np.asarray, list, iter])
def test_neither_a_dark_frame_nor_a_hot_pixel_decides(form):
    stack = noise(5, 32, 32)
    stack[0] = 0
    assert np.array_equal(LBP(form(stack * np.uint16(257))), LBP(stack))
    twelve_bit = stack * np.uint16(16)
    twelve_bit[2, 3, 3] = 65535
    with pytest.raises(fx.FastexError, match="--range 0 4095"):
        LBP(form(twelve_bit))


def test_auto_takes_one_range_over_what_is_inside():
    stack = noise(3, 12, 12) * np.array([1.0, 2.0, 5.0])[:, None, None]
    stack[0, 0, 0], stack[1, 0, 0] = np.nan, -9999
    mask = stack != -9999
    inside = stack[mask & ~np.isnan(stack)]
    expected = fx.GLCM()(stack, mask, value_range=(inside.min(), inside.max()))
    assert np.array_equal(fx.GLCM()(stack, mask, value_range="auto"), expected)
    assert np.array_equal(fx.GLCM()(list(stack), list(mask), value_range="auto"), expected)
    assert greys(np.full((2, 2), 7.0), "auto").tolist() == [[0, 0], [0, 0]]
    with pytest.raises(fx.FastexError, match="iterator"):
        LBP(iter(stack), value_range="auto")


def test_luma_is_pillows_at_any_depth():
    colour = noise(300, 300, 3)
    expected = np.asarray(Image.fromarray(colour).convert("L"))
    assert np.array_equal(greys(colour), expected)
    assert np.array_equal(greys(colour * np.uint16(257)), expected)


def test_transparent_nan_and_masked_pixels_are_outside():
    image, inside = noise(8, 8), noise(8, 8, seed=1) > 50
    rgba = np.dstack([image] * 3 + [inside * np.uint8(9)])
    for holed in (rgba, np.where(inside, image / 255, np.nan), np.ma.array(image, mask=~inside)):
        found, mask, _ = grey_image(holed)
        assert np.array_equal(mask, inside) and np.array_equal(found[inside], image[inside])
    assert grey_image(np.dstack([image] * 3 + [np.full_like(image, 255)]))[1] is None


def test_three_axes_are_a_stack_unless_they_look_like_colour():
    assert LBP(noise(9, 5, 3)).shape == (10,)
    assert LBP(noise(9, 4, 3)).shape == (9, 10)
    assert LBP([noise(9, 4, 3)]).shape == (1, 10)
    with pytest.raises(fx.FastexError, match="channel_axis"):
        LBP([noise(9, 9, 9)])


def test_each_channel_gets_its_own_columns():
    colour, mask = noise(2, 12, 12, 3), noise(2, 12, 12) > 20
    expected = np.hstack([LBP(colour[..., channel], mask) for channel in range(3)])
    assert np.array_equal(LBP(colour, mask, channels="each"), expected)
    assert np.array_equal(LBP(list(colour), list(mask), channels="each"), expected)


def test_an_iterator_may_reuse_its_buffer():
    stack, buffer = noise(40, 8, 8), np.empty((8, 8), np.uint8)

    def frames():
        for image in stack:
            buffer[:] = image
            yield buffer

    assert np.array_equal(LBP(frames()), LBP(stack))
    assert np.array_equal(fx.extract(frames(), LBP).values, LBP(stack))


def test_a_pillow_palette_image_gives_its_colours():
    image = Image.fromarray(noise(8, 8))
    image.putpalette(np.arange(255, -1, -1, dtype=np.uint8).repeat(3).tobytes())
    assert np.array_equal(greys(image), 255 - noise(8, 8))


@pytest.mark.parametrize(
    ("images", "mask", "message"),
    [
        ("a.png", None, "extract reads files"),
        (noise(9), None, "expected an image"),
        (noise(0, 9), None, "pixels"),
        (np.zeros((9, 9), complex), None, "complex"),
        (noise(9, 9), noise(9, 8), "mask has shape"),
        (noise(2, 9, 9), noise(3, 9, 9), "mask has shape"),
        ([noise(9, 9)] * 2, [noise(9, 9)], "fewer masks"),
        (np.broadcast_to(np.uint8(0), (2**16, 2**16)), None, "2,147,483,647"),
    ],
)
def test_bad_input_is_named(images, mask, message):
    with pytest.raises(fx.FastexError, match=message):
        LBP(images, mask)
