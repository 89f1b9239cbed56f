"""Descriptors called on Dask arrays."""

import dask
import dask.array as da
import numpy as np
import pytest
import xarray
from numpy.testing import assert_array_equal

import fastex as fx

COLOUR = np.random.default_rng(0).integers(0, 256, (5, 20, 22, 3), np.uint8)
STACK, MASKS = COLOUR[..., 0], COLOUR[..., 1] > 10


def never(*_, **__):
    raise AssertionError("computed too early")


@pytest.mark.parametrize(
    ("images", "mask", "options"),
    [
        (STACK, None, {}),
        (STACK, MASKS, {}),
        (STACK, MASKS[0], {}),
        (STACK, [None, *MASKS[1:]], {}),
        (STACK[0], MASKS[0], {}),
        (STACK[0, :, :3], None, {}),
        (COLOUR, MASKS, {"channels": "each"}),
        (COLOUR[0], None, {"channels": "each"}),
    ],
)
def test_nothing_is_read_until_asked_for(images, mask, options):
    lazy_mask = da.from_array(mask, 3) if isinstance(mask, np.ndarray) else mask
    with dask.config.set(scheduler=never):
        lazy = fx.LBP()(da.from_array(images, 4), lazy_mask, **options)
    assert_array_equal(lazy.compute(), fx.LBP()(images, mask, **options), strict=True)


@pytest.mark.filterwarnings("ignore:image 1")
def test_chunks_share_one_grey_range():
    images = STACK * np.array([1, 0.01, 1, 3, 1])[:, None, None]
    lazy = fx.LBP()(da.from_array(images, (1, 20, 22)), MASKS[0], value_range="auto")
    assert_array_equal(lazy.compute(), fx.LBP()(images, MASKS[0], value_range="auto"))


def test_unknown_chunk_sizes_are_named():
    stack = da.from_array(STACK, 2)
    with pytest.raises(fx.FastexError, match="compute_chunk_sizes"):
        fx.LBP()(stack[stack[:, 0, 0] > 5])


def test_an_xarray_in_memory_is_not_lazy():
    rows = fx.LBP()(xarray.DataArray(STACK))
    assert isinstance(rows, np.ndarray)
    assert_array_equal(rows, fx.LBP()(STACK))
