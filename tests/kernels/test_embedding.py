"""The kernels, called from a user's own compiled function."""

import numpy as np
import pytest
from numba import njit
from numba.core.errors import TypingError
from numpy.testing import assert_array_equal

import fastex as fx
from fastex_kernels import glcm, lbp, lrs

IMAGE = np.random.default_rng(0).integers(0, 256, (70, 300), np.uint8)
MASK = np.zeros(IMAGE.shape, bool)
MASK[3:60, 20:290] = True
MASK[30, 40] = False

# Five points at radius 10 stop short of the border on the left, so it matters that a mask crops.
LBP = fx.LBP(points=5, radius=10)


@njit
def own_lbp(image, mask, state, out):
    lbp.describe(image, mask, state, out)


@njit
def own_lrs_and_glcm(image, mask, states, outs):
    lrs.describe(image, mask, states[0], outs[0])
    glcm.describe(image, mask, states[1], outs[1])


def read_only(array):
    return np.broadcast_to(array, array.shape)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        (IMAGE, None),
        (IMAGE, MASK),
        (IMAGE, np.zeros_like(MASK)),
        (IMAGE, np.pad(np.ones((40, 200), bool), ((9, 21), (70, 30)))),
        (read_only(IMAGE[::-1, ::2]), None),
        (read_only(IMAGE), np.asfortranarray(MASK * 7)),
    ],
)
def test_any_layout_gives_the_descriptors_row(image, mask):
    before, state, out = image.copy(), LBP.kernel_state(), np.empty(len(LBP.names))
    for _ in range(2):
        own_lbp(image, mask, state, out)
        assert_array_equal(out, LBP(image, mask))
    assert_array_equal(image, before)


def test_two_kernels_in_one_function():
    descriptors = fx.LRS(), fx.GLCM(levels=32, measures="haralick")
    outs = tuple(np.empty(len(descriptor.names)) for descriptor in descriptors)
    own_lrs_and_glcm(IMAGE, MASK, tuple(descriptor.kernel_state() for descriptor in descriptors), outs)
    for descriptor, out in zip(descriptors, outs, strict=True):
        assert_array_equal(out, descriptor(IMAGE, MASK))


@pytest.mark.parametrize(
    ("wrong", "error", "message"),
    [
        ({"state": fx.LRS().kernel_state()}, ValueError, "another kind"),
        ({"state": fx.GLCM().kernel_state()}, ValueError, "another kind"),
        ({"out": np.empty(6)}, ValueError, "one element for each"),
        ({"mask": MASK[1:]}, ValueError, "differ in shape"),
        ({"state": tuple(LBP.kernel_state())}, TypingError, "state must come from"),
        ({"out": np.empty(7, int)}, TypingError, "out must be"),
        ({"out": np.empty((7, 1))}, TypingError, "out must be"),
        ({"out": read_only(np.empty(7))}, TypingError, "out must be"),
        ({"image": IMAGE.astype(np.uint16)}, TypingError, "image must be"),
    ],
)
def test_wrong_arguments_are_refused(wrong, error, message):
    right = {"image": IMAGE, "mask": None, "state": LBP.kernel_state(), "out": np.empty(7)}
    with pytest.raises(error, match=message):
        own_lbp(**right | wrong)
