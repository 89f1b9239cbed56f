"""Channels, nodata and ranges of a map; and Dask and xarray maps, which equal the whole one bit for bit."""

import pickle

import dask
import dask.array as da
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import fastex as fx
from tests.descriptors import draws

GLCM = fx.GLCM(levels=12, measures=("contrast", "homogeneity", "entropy", "shade"), pool="mean")
RNG = draws.seeded("lazy maps")
IMAGE = draws.image(RNG, (40, 53))
T12 = RNG.integers(0, 4096, IMAGE.shape, np.uint16)
CUBE = np.stack([draws.image(RNG, IMAGE.shape) for _ in range(5)], axis=2)
HOLE = np.zeros(IMAGE.shape, bool)
HOLE[8:25, :22] = HOLE[30, 40] = True

whole_and_lazy = pytest.mark.parametrize(
    "made", [np.asanyarray, lambda array: da.from_array(array, 11, asarray=False)], ids=["whole", "lazy"]
)


def forbid_computing():
    return dask.config.set(scheduler=lambda *_, **__: pytest.fail("it was computed"))


@pytest.mark.parametrize("chunks", [-1, 16, (3, 20), ((39, 0, 1), (1, 2, 50))])
@pytest.mark.parametrize("window", [3, 9, 121])
def test_any_chunks_give_the_whole_map(chunks, window):
    glcm = fx.GLCM(levels=20, measures=draws.MEASURES, pool="merged")
    with forbid_computing():
        lazy = glcm.map(da.from_array(IMAGE, chunks), window, da.from_array(~HOLE, 25))
    assert (lazy.shape, lazy.dtype) == ((40, 53, 24), np.float32)
    assert lazy.compute().tobytes() == glcm.map(IMAGE, window, ~HOLE).tobytes()
    assert lazy.blocks[-1, -1].compute().shape == lazy.blocks[-1, -1].shape


def test_a_huge_image_is_lazy_and_its_bands_come_in_small_chunks():
    with forbid_computing():
        lazy = fx.GLCM().map(da.zeros((70_000, 70_000), np.uint16, chunks=7000), 7, value_range=(0, 9))
    assert lazy.blocks[0, 0].nbytes <= 2**27


def test_a_lazy_map_can_be_sent_to_other_processes():
    lazy = GLCM.map(da.from_array(T12, 30), 5, value_range="auto")
    assert_array_equal(pickle.loads(pickle.dumps(lazy)), GLCM.map(T12, 5, value_range="auto"))


@whole_and_lazy
@pytest.mark.parametrize("value_range", ["auto", "each", ("0%", "100%")])
def test_the_range_is_that_of_all_measured_pixels(made, value_range):
    image = np.where(HOLE, 60000, T12 // 2 + 40 * np.arange(53)).astype(np.uint16)
    limits = image[~HOLE].min(), image[~HOLE].max()
    expected = GLCM.map(image, 5, ~HOLE, value_range=limits)
    assert_array_equal(GLCM.map(made(image), 5, ~HOLE, value_range=value_range), expected)


@whole_and_lazy
def test_values_are_quantised_once(made):
    glcm = fx.GLCM(levels=36, measures="mean", offsets=[(1, 0)])
    values = np.tile(np.arange(-500, 400, 5, np.int16), (2, 1))
    means = np.asarray(glcm.map(made(values.repeat(3, axis=1)), 3, value_range=(-500, 400)))
    assert_array_equal(means[:, 1::3, 0], (values + 500) // 25)


@whole_and_lazy
@pytest.mark.parametrize("image", [T12 + 1500, T12 / 65535, T12.astype(np.float32)])
def test_a_range_that_does_not_suit_asks(made, image):
    with pytest.raises(fx.FastexError, match="value_range"):
        np.asarray(GLCM.map(made(image), 5))


@whole_and_lazy
@pytest.mark.parametrize("value_range", ["auto", (0, 255)])
def test_a_given_range_that_does_not_suit_warns_once(made, value_range):
    image = T12.copy()
    image[3, 3] = 65535
    with pytest.warns(fx.FastexWarning, match="value_range") as caught:
        np.asarray(GLCM.map(made(image), 5, value_range=value_range))
    assert len(caught) == 1


def test_an_island_that_the_sample_misses_is_checked_too():
    image = np.zeros((4000, 53), np.uint16)
    image[:40] = T12
    with pytest.raises(fx.FastexError, match="value_range"):
        GLCM.map(da.from_array(image, 1000), 5, nodata=0).compute()


def test_a_dark_chunk_is_not_judged_by_itself():
    image = np.where(HOLE, T12, T12 * 16)
    assert_array_equal(GLCM.map(da.from_array(image, 8), 5), GLCM.map(image, 5))


@whole_and_lazy
@pytest.mark.parametrize(
    ("image", "options"),
    [
        (np.where(HOLE, 300, IMAGE.astype(int)), {"nodata": 300}),
        (np.where(HOLE, np.nan, IMAGE), {"value_range": (0, 256)}),
        (np.ma.array(IMAGE, mask=HOLE), {}),
        (np.dstack([IMAGE] * 3 + [255 * ~HOLE]).astype(np.uint8), {}),
    ],
    ids=["nodata", "NaN", "masked", "alpha"],
)
def test_nodata_is_outside_the_mask_and_stays_nan(made, image, options):
    expected = GLCM.map(IMAGE, 5, ~HOLE)
    assert np.isfinite(expected[30, 40]).all()  # Outside a mask, a pixel has its window's value.
    expected[HOLE] = np.nan
    assert_array_equal(GLCM.map(made(image), 5, **options), expected)


@whole_and_lazy
def test_channels_lie_side_by_side_with_their_own_ranges_and_nodata(made):
    cube = np.ma.array(np.moveaxis(CUBE, 2, 0), mask=np.multiply.outer(np.arange(5) == 3, HOLE))
    found = GLCM.map(made(cube), 5, channels=[3, 0], channel_axis=0, value_range={3: "each", 0: (0, 300)})
    expected = GLCM.map(cube[3], 5, value_range="auto"), GLCM.map(cube[0], 5, value_range=(0, 300))
    assert_array_equal(found, np.dstack(expected))


@whole_and_lazy
@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (CUBE, {}, "channel_axis"),
        (CUBE, {"channel_axis": -1}, "channels="),
        (CUBE[..., :4], {}, "alpha"),
        (CUBE, {"channel_axis": None}, "expected an image"),
        (IMAGE, {"mask": HOLE[1:]}, "mask has shape"),
    ],
)
def test_what_is_not_plainly_one_image_is_refused(made, image, options, message):
    with pytest.raises(fx.FastexError, match=message):
        np.asarray(GLCM.map(made(image), 5, **options))


def scene(values, dims=("y", "x"), **coordinates):
    coordinates |= {"y": 50.0 - np.arange(40), "x": ("x", np.arange(53) * 30.0, {"units": "m"})}
    coordinates |= {"spatial_ref": ((), 0, {"crs_wkt": "any"}), "height": (("y", "x"), T12)}
    return xr.DataArray(values, coordinates, dims, attrs={"grid_mapping": "spatial_ref", "scale_factor": 2})


@whole_and_lazy
def test_a_data_array_keeps_its_coordinates_and_names_its_bands(made):
    image = scene(made(IMAGE))
    with forbid_computing():
        found = GLCM.map(image, 5, scene(~HOLE).T)
    assert found.dims == ("y", "x", "band")
    assert tuple(found.band.values) == GLCM.names
    assert found.drop_vars("band").coords.identical(image.coords)
    assert found.attrs == {"grid_mapping": "spatial_ref"}
    assert_array_equal(found, GLCM.map(IMAGE, 5, ~HOLE))


@whole_and_lazy
def test_a_raster_of_one_band_with_a_fill_value(made):
    values = np.where(HOLE, 0, IMAGE | 1)
    image = scene(made(values[None]), ("band", "y", "x"), band=[1]).assign_attrs(_FillValue=0)
    expected = GLCM.map(values, 5, nodata=0)
    assert_array_equal(GLCM.map(image, 5), expected)
    assert_array_equal(GLCM.map(image.squeeze(), 5), expected)


@whole_and_lazy
def test_a_data_arrays_bands_are_chosen_by_name(made):
    image = scene(made(np.moveaxis(CUBE, 2, 0)), ("band", "y", "x"), band=["a", "b", "nir", "d", "e"])
    found = GLCM.map(image, 5, channels=["nir", "a"])
    assert_array_equal(found.sel(band="nir:d1_entropy"), GLCM.map(CUBE[..., 2], 5)[..., 2])
    with pytest.raises(fx.FastexError, match="channels="):
        GLCM.map(image, 5).compute()
