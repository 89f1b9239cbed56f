"""Deep and many-channel images that must be measured rightly, or refused with a way out."""

import pickle
import re
import shutil

import dask.array
import numpy as np
import pandas as pd
import pytest
import tifffile
import xarray
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from PIL import Image
from scipy import ndimage

import fastex as fx
from fastex.cli import main
from tests.files import noise, save

pytestmark = pytest.mark.filterwarnings("error::fastex.FastexWarning")

LBP, GLCM = fx.LBP(), fx.GLCM()
T12 = np.random.default_rng(0).integers(0, 4096, (64, 64), np.uint16)
FAINT = noise(64, 64) // 32 + np.uint8(120)
CELL = np.pad(np.ones((20, 20), np.uint8), 22)


def from_file(image, folder, **options):
    tifffile.imwrite(folder / "image.tif", image)
    return fx.extract(folder / "image.tif", GLCM, **options)


INTERFACES = {
    "call": lambda image, _, **options: GLCM(image, **options),
    "iterator": lambda image, _, **options: GLCM([image], **options),
    "dask": lambda image, _, **options: GLCM(dask.array.from_array(image[None]), **options).compute(),
    "matrix": lambda image, _, **options: GLCM.matrix(image, **options),
    "codes": lambda image, _, **options: LBP.codes(image, **options),
    "map": lambda image, _, **options: fx.GLCM(measures="contrast").map(image, 3, **options),
    "extract": lambda image, _, **options: fx.extract(image, GLCM, **options),
    "tiles": lambda image, _, **options: fx.extract(image, GLCM, tile=16, **options),
    "regions": lambda image, _, **options: fx.regions(image, np.ones(image.shape, int), **options),
    "transformer": lambda image, _, **options: fx.TextureFeatures(GLCM, **options).fit_transform(image[None]),
    "file": from_file,
}


@pytest.fixture(params=INTERFACES)
def describe(request, tmp_path):
    return lambda image, **options: INTERFACES[request.param](image, tmp_path, **options)


def suggestion(message):
    return tuple(map(float, re.search(r"--range (\S+) ([^ )]+)", str(message)).groups()))


def hot(image, share):
    return np.where(np.random.default_rng(1).random(image.shape) < share, np.uint16(65535), image)


CRUSHED = {
    "12-bit": T12,
    "with an offset": T12 + 1500,
    "with saturated pixels": hot(T12, 0.03),
    "inverted": ~T12,
    "as floats": T12 / 65535,
    "a speck on black": np.pad(T12[:12, :12], 250),
    "a few photons": T12 % 5,
    "floats past 1": T12 / 16,
    "signed": T12.astype(np.int16) - 1024,
}


def test_what_would_be_crushed_or_clipped_asks_and_the_suggestion_serves(describe):
    for image in CRUSHED.values():
        with pytest.raises(fx.FastexError, match=r"values run from .*value_range") as refusal:
            describe(image)
        describe(image, value_range=suggestion(refusal.value))


def test_ordinary_images_are_not_bothered(describe):
    smoothed = ndimage.gaussian_filter(FAINT / 255, 1)
    flats = np.zeros((64, 64), np.uint16), np.full((64, 64), 900, np.uint16), np.full((64, 64), 0.01)
    for image in (
        FAINT * np.uint16(257),
        FAINT // 8 / 255,
        smoothed,
        *flats,
        np.pad(T12 * 16, 200),
        FAINT > 123,
    ):
        describe(image)
    describe(smoothed * 255, value_range=(0, 255))
    describe(T12, value_range=(0, 4095))
    describe(np.where(T12.T < 250, T12, T12 // 64 + 200), value_range=(0, 4095))  # Specks on a dark ground.
    describe(np.random.default_rng(0).normal(30000, 1200, (64, 64)).astype(np.uint16))
    describe(T12, value_range=("2%", "98%"))


@pytest.mark.parametrize(
    ("given", "sign"), [("auto", "of 256 greys"), ((0, 255), "clips 9[34]%"), ("dtype", "greys")]
)
def test_a_given_range_that_does_not_suit_warns(describe, given, sign):
    image = T12.copy()
    image[5, 5] = 65535
    with pytest.warns(fx.FastexWarning, match=f"{sign}.*value_range=\\(0, "):
        describe(image, value_range=given)


def test_a_warning_points_at_the_caller():
    for call in (GLCM, lambda *images, **options: fx.extract(*images, GLCM, **options)):
        with pytest.warns(fx.FastexWarning) as caught:
            call(T12, value_range=(0, 255))
        assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("values", "limits"), [(np.arange(-500, 400), (-500, 400)), (np.arange(1, 7), (1, 7))]
)
def test_bins_are_even(values, limits):
    levels = 36 if len(values) > 6 else 6
    counts = fx.GLCM(levels, offsets=[(1, 0)]).matrix(np.array([values, values]), value_range=limits)[0]
    assert_array_equal(counts, 2 * len(values) // levels * np.eye(levels))


@pytest.mark.parametrize(("first", "mask"), [(0, None), (1, None), (0, CELL.astype(bool))])
def test_levels_that_would_be_binned_again_warn(first, mask):
    image = noise(64, 64) % 6 + np.uint8(first)
    for call in (fx.GLCM(6), lambda image, mask: fx.extract(image, fx.GLCM(6), masks=mask)):
        with pytest.warns(fx.FastexWarning, match=re.escape(f"value_range=({first}, {first + 6})")):
            call(image, mask)


def test_each_file_is_judged_by_itself(tmp_path):
    for number in range(40):
        save(tmp_path / f"{number:02}.png", T12 if number % 10 == 3 else T12 * 16)
    table = fx.extract(tmp_path, GLCM)
    assert list(table.errors) == ["03.png", "13.png", "23.png", "33.png"]
    assert suggestion(table.errors["03.png"]) == (0, 4095)
    assert_array_equal(table.values[~table.failed], [GLCM(T12 * 16)] * 36)
    assert np.isnan(table.values[table.failed]).all()


def test_a_run_that_suits_no_file_is_refused_and_leaves_nothing(tmp_path):
    for number in range(3):
        save(tmp_path / "in" / f"{number}.png", T12)
    with pytest.raises(fx.FastexError, match=r"0\.png.*--range 0 4095"):
        fx.extract(tmp_path / "in", GLCM, out=tmp_path / "f.h5")
    assert not fx.extract(tmp_path / "in", GLCM, out=tmp_path / "f.h5", value_range=(0, 4095)).errors


@pytest.mark.parametrize("given", [(0, 4095), "auto"])
def test_8_bit_files_among_12_bit_ones_ask(tmp_path, given):
    for name, image in {"a": T12, "b": noise(64, 64), "c": T12}.items():
        save(tmp_path / f"{name}.png", image)
    errors = fx.extract(tmp_path, GLCM, value_range=given).errors
    assert list(errors) == ["b.png"] and "uint8" in errors["b.png"]


def test_only_measured_pixels_decide():
    image = np.where(CELL, T12, np.uint16(65535))
    inside = T12[CELL == 1]
    for options in ({"regions": CELL}, {"masks": CELL}, {"nodata": 65535}):
        assert fx.extract(image, GLCM, value_range="auto", **options).settings["value_range"] == (
            inside.min(),
            inside.max(),
        )
        assert len(fx.extract(image, GLCM, value_range=(0, 4095), **options)) == 1
        with pytest.raises(fx.FastexError, match="--range 0 4095"):
            fx.extract(np.where(CELL, T12, image if "nodata" in options else T12 * 16), GLCM, **options)


def test_cautions_stay_in_the_file_and_the_summary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "in/a.png", T12)
    save(tmp_path / "in/b.png", T12 // 16)
    command = ["extract", "in", "-d", "lbp", "--range", "0", "255", "--tile", "48", "-o", "f.h5"]
    for words in (command, command, ["info", "f.h5"]):
        result = CliRunner().invoke(main, words)
        assert result.exit_code == 0 and re.search(r"a\.png.*clips 9\d%.*--range 0 4095", result.output)
        assert words != command or (
            "1 row with a caution" in result.stdout and "44% of the pixels" in result.stdout
        )


@pytest.mark.parametrize("given", [(0, 1023), "auto", ("2%", "98%")])
def test_a_transformer_remembers_the_type(given):
    features = pickle.loads(pickle.dumps(fx.TextureFeatures(GLCM, value_range=given).fit(T12[None] // 4)))
    assert_array_equal(features.transform(T12[None] // 4 * 1.0), features.transform(T12[None] // 4))
    with pytest.raises(fx.FastexError, match="uint8"):
        features.transform(noise(1, 64, 64))


def test_a_transformer_of_8_bit_images_asks_about_14_bit_ones():
    with pytest.raises(fx.FastexError, match=r"uint16.*uint8"):
        fx.TextureFeatures(GLCM).fit(noise(1, 64, 64)).transform(T12[None] * 4)
    told = fx.TextureFeatures(GLCM, value_range="dtype").fit(noise(1, 64, 64))
    assert_array_equal(told.transform(noise(1, 64, 64) * np.uint16(257)), GLCM(noise(1, 64, 64)))


@pytest.mark.parametrize("shape", [(64, 64, 5), (64, 64, 2), (90, 70, 12), (2, 64, 64, 5), (64, 64, 1)])
def test_an_array_with_two_readings_asks(shape):
    array = noise(*shape)
    for call in (
        LBP,
        lambda array: fx.extract(array, LBP),
        fx.TextureFeatures(LBP).fit,
        lambda array: LBP(dask.array.from_array(array)),
    ):
        with pytest.raises(fx.FastexError, match="channel_axis"):
            call(array)
    expected = np.concatenate([LBP(array[..., c], channel_axis=None) for c in range(shape[-1])], axis=-1)
    assert_array_equal(LBP(array, channel_axis=-1, channels="each"), expected)


def test_channel_axis_none_says_a_stack():
    assert_array_equal(LBP(noise(64, 64, 5), channel_axis=None), LBP(list(noise(64, 64, 5))))
    assert LBP(noise(9, 64, 3), channel_axis=None).shape == (9, 10)


def test_a_fourth_channel_is_alpha_only_if_it_plainly_is():
    four = noise(32, 32, 4)
    four[..., 3] *= four[..., 3] > 150
    for options in ({}, {"channels": "each"}, {"channel_axis": -1}):
        with pytest.raises(fx.FastexError, match="channel"):
            LBP(four, **options)
    assert_array_equal(LBP(four, channel_axis=-1, channels=[0]), LBP(four[..., 0]))
    assert_array_equal(LBP(Image.fromarray(four)), LBP(four[..., :3], four[..., 3]))
    four[..., 3] = np.pad(np.full((26, 26), 255), 3, "linear_ramp")
    assert_array_equal(LBP(four), LBP(four[..., :3], four[..., 3]))


def test_a_dim_channel_has_its_own_range_and_check():
    pair = np.stack([T12 * 16, T12.T])
    with pytest.raises(fx.FastexError, match=r"channel 1: .*--range 1=0:4095"):
        GLCM(pair, channel_axis=0, channels="each")
    expected = np.hstack([GLCM(one, value_range="auto") for one in pair])
    assert_array_equal(GLCM(pair, channel_axis=0, channels="each", value_range="auto"), expected)
    named = xarray.DataArray(pair, {"channel": ["DNA", "H2AX"]}, ("channel", "y", "x"))
    table = fx.extract(named, GLCM, channels=["H2AX"], value_range={"H2AX": "auto"})
    assert table.names[0] == "GLCM():H2AX:d1_0_mean" and np.array_equal(table[0], expected[44:])


def test_colour_under_a_range_is_mixed_before_it_is_quantised():
    colour = np.random.default_rng(0).integers(0, 4096, (32, 32, 3), np.uint16)
    luma = np.floor(colour @ [19595, 38470, 7471] / 65536 + 0.5)
    assert_array_equal(fx.GLCM(36)(colour, value_range=(0, 4095)), fx.GLCM(36)(luma, value_range=(0, 4095)))
    with pytest.raises(fx.FastexError, match="--range 0 4095"):
        GLCM(colour)
    with pytest.raises(fx.FastexError, match=r"outside 0\.\.1"):
        GLCM(colour / 4095 * [1, 1, 1.5])


def test_nan_in_a_mask_and_masked_dask_entries_are_outside():
    image, inside = noise(64, 64), CELL == 1
    expected = GLCM(image, inside)
    hidden = dask.array.ma.masked_array(dask.array.from_array(image, 20), ~inside)
    for mask in (np.where(inside, 1, np.nan), np.ma.array(np.ones((64, 64)), mask=~inside)):
        assert_array_equal(GLCM(image, mask), expected)
        assert_array_equal(fx.extract(image[None], GLCM, masks=mask[None])[0], expected)
    assert_array_equal(GLCM(hidden).compute(), expected)
    assert_array_equal(fx.extract(hidden, GLCM)[0], expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"channels": ["DNA"]}, "no channel 'DNA'.*R, G, B"),
        ({"channels": [0, "R"]}, "twice"),
        ({"channels": []}, "channels must be"),
        ({"channel_axis": 3}, "no channel_axis 3"),
        ({"channel_axis": "last"}, "channel_axis must be"),
        ({"nodata": "0"}, "nodata must be"),
        ({"value_range": {"R": "auto"}}, "separate channels"),
        ({"value_range": {"X": "auto"}, "channels": "each"}, "no channel 'X'"),
        ({"value_range": ("98%", "2%")}, "value_range must be"),
        ({"value_range": ("2%", "101%")}, "value_range must be"),
        ({"value_range": (300, "99%")}, "comes to 300"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(fx.FastexError, match=message):
        LBP(noise(16, 16, 3), **options)


def test_real_dim_images_ask(shared_data, tmp_path):
    cells = shared_data / "files" / "cells"
    shutil.copy(cells / "speckles_H2AX.tif", tmp_path)
    save(tmp_path / "bright.png", T12 * 16)
    assert list(fx.extract(tmp_path, GLCM).errors) == ["speckles_H2AX.tif"]
    (landsat,) = (shared_data / "files" / "geo").glob("LC8*.TIF")
    for source in (landsat, tifffile.imread(landsat)):
        with pytest.raises(fx.FastexError, match="--range"):
            fx.extract(source, GLCM)


def test_one_command_gives_each_nucleus_both_channels_and_its_well(shared_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    paths = [shared_data / "files" / "cells" / f"speckles_{name}.tif" for name in ("DNA", "H2AX", "labels")]
    (tmp_path / "plate.csv").write_text(f"well,path:DNA,path:H2AX,regions\nE01,{','.join(map(str, paths))}\n")
    command = "extract plate.csv --channels DNA,H2AX --range DNA=0:4095 --range H2AX=0:4095 -o cells.h5"
    for words in (command, "export cells.h5 cells.csv"):
        result = CliRunner().invoke(main, words.split())
        assert result.exit_code == 0 and "Warning" not in result.output, result.output
    frame, (*images, labels) = (
        pd.read_csv("cells.csv"),
        map(tifffile.imread, paths),
    )
    assert frame.well.tolist() == ["E01"] * 8
    for name, image in zip(("DNA", "H2AX"), images, strict=True):
        expected = fx.regions(image, labels, GLCM, value_range=(0, 4095)).values
        np.testing.assert_allclose(frame.filter(like=f"GLCM():{name}:"), expected, rtol=1e-12)


@pytest.mark.parametrize("fill", [65535, 255, -1, np.nan])
def test_a_label_image_without_data_has_background_there(fill):
    labels = np.where(CELL, 3 - 1e-9 if np.isnan(fill) else 3, fill)
    labels = labels if np.isnan(fill) else np.ma.masked_equal(labels, fill)
    table = fx.regions(np.where(CELL, T12, T12 * 16), labels, GLCM, value_range="auto")
    assert table.meta["region"].tolist() == [3]
    assert_array_equal(table[0], GLCM(T12, CELL, value_range="auto"))


def test_an_xarray_declares_its_nodata_and_its_axes():
    image, inside = noise(64, 64) | 1, np.tri(64, k=9, dtype=bool)
    filled = xarray.DataArray(image * inside, dims=("y", "x"), attrs={"_FillValue": 0})
    whole, turned = xarray.DataArray(image, dims=("y", "x")), xarray.DataArray(inside.T, dims=("x", "y"))
    for found in (
        GLCM(filled),
        fx.extract(filled.expand_dims("time"), GLCM)[0],
        GLCM(whole, turned),
        fx.regions(whole, turned, GLCM)[0],
    ):
        assert_array_equal(found, GLCM(image, inside))


@pytest.mark.parametrize(
    ("shape", "channels"), [((145, 145, 200), "luma"), ((61, 34, 20), "each"), ((5, 20, 20), [0])]
)
def test_a_cube_of_many_bands_asks(shape, channels):
    with pytest.raises(fx.FastexError, match="channel_axis"):
        LBP(noise(*shape), channels=channels)


def test_suggestions_name_the_cameras_range_and_undeclared_fill():
    with pytest.raises(fx.FastexError, match="--range 0 4095"):
        GLCM(T12 // 2 + 600)
    for image in (np.pad(T12 + 7000, 20), np.pad(T12 / 4095, 20, constant_values=-9999)):
        with pytest.raises(fx.FastexError, match=f"nodata={image.min():g}"):
            GLCM(image)
    with pytest.raises(fx.FastexError, match="outside"):
        GLCM(np.array([[-1e308, 1e308], [0, 1]]))


def test_regions_with_their_own_ranges_may_differ_in_brightness():
    table = fx.regions(np.where(CELL, T12 // 40, T12 // 40 + 30000), CELL + 1, GLCM, value_range="each")
    assert_array_equal(table[1], GLCM(T12 // 40, CELL, value_range="each"))
