import itertools
import tracemalloc
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from fastex import FastexError
from fastex.inputs.formats import open_image
from tests.files import noise, save
from tests.inputs.formats.reading import geotiff, numbers, pixels, plane, properties

GREY, COLOUR = noise(40, 52), noise(40, 52, 3)
DISC = np.hypot(*np.ogrid[-20:20, -26:26]) < 15
WINDOW = np.s_[7:35, 15:50]
TILES = {"tiled": True, "blockxsize": 16, "blockysize": 16}


def check(path, bands):
    found = plane(path)
    assert_array_equal(found.values, bands)
    assert found.valid is None
    with open_image(path) as file:
        assert_array_equal(file.read(0, WINDOW).values, bands[:, *WINDOW])


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", "<>")
def test_tifffiles_types_layouts_and_compressions(dtype, order):
    bands = numbers(dtype, 3, 40, 52)
    for compression, layout in itertools.product(
        [None, "zlib", "lzw", "zstd"], [{"rowsperstrip": 9}, {"tile": (16, 32)}]
    ):
        predictor = compression == "lzw" and dtype != "u8"
        options = {"byteorder": order, "compression": compression, "predictor": predictor, **layout}
        tifffile.imwrite("a.tif", bands[0], **options)
        check("a.tif", bands[:1])
        tifffile.imwrite("a.tif", bands, photometric="rgb", planarconfig="separate", **options)
        check("a.tif", bands)
        tifffile.imwrite("a.tif", bands.transpose(1, 2, 0), photometric="rgb", **options)
        check("a.tif", bands)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "u4", "f4", "f8"])
@pytest.mark.parametrize("count", [1, 2, 4, 6])
def test_rasterios_bands(dtype, count):
    bands = numbers(dtype, count, 40, 52)
    for compress, interleave, tiles in [
        ("none", "band", {}),
        ("deflate", "band", {}),
        ("lzw", "pixel", TILES),
        ("zstd", "band", TILES),
        ("packbits", "pixel", {"bigtiff": "yes"}),
        ("lerc", "pixel", {}),
    ]:
        geotiff("a.tif", bands, compress=compress, interleave=interleave, **tiles).close()
        check("a.tif", bands)
        assert properties("a.tif").samples == tuple("012345"[:count])


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f4", "f8"])
def test_opencvs_types(dtype):
    bands = numbers(dtype, 3, 40, 52)
    cv2.imwrite("a.tif", bands[0])
    check("a.tif", bands[:1])
    cv2.imwrite("a.tif", bands[::-1].transpose(1, 2, 0), [cv2.IMWRITE_TIFF_COMPRESSION, 5])
    check("a.tif", bands)


@pytest.mark.parametrize("bits", [1, 2, 4, 10, 12, 14])
def test_odd_depths(bits):
    stored = (numbers("u2", 1, 40, 52) >> 16 - bits).astype("u1" if bits < 8 else "u2")
    stretch = max(1, 255 // (2**bits - 1))
    geotiff("a.tif", stored, nbits=bits).close()
    check("a.tif", stored * stretch)
    assert_array_equal(pixels("a.tif", "labels"), stored[0])
    geotiff("a.tif", stored, nbits=bits, photometric="miniswhite").close()
    check("a.tif", (2**bits - 1 - stored) * stretch)


@pytest.mark.parametrize("compression", ["group3", "group4", "tiff_ccitt"])
def test_faxes(tmp_path, compression):
    check(save(tmp_path / "a.tif", DISC, compression=compression), DISC[None] * 255)


def test_a_boolean_array_is_not_inverted():
    tifffile.imwrite("a.tif", DISC)
    check("a.tif", DISC[None] * 255)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("CMYK", "tiff_lzw"), ("LAB", None), ("L", "jpeg"), ("RGB", "jpeg"), ("YCbCr", "jpeg")],
)
def test_other_colours_come_as_pillow_shows_them(tmp_path, mode, compression):
    path = save(tmp_path / "a.tif", Image.fromarray(COLOUR).convert(mode), compression=compression)
    assert_array_equal(pixels(path), Image.open(path).convert("L" if mode == "L" else "RGB"))


def test_what_is_not_read_is_named():
    for cause, (array, options) in {
        "complex": (GREY.astype("c8"), {}),
        "16-bit SEPARATED": (numbers("u2", 9, 9, 4), {"photometric": "separated"}),
        "inverted": (GREY.astype("f4"), {"photometric": "miniswhite"}),
    }.items():
        tifffile.imwrite("a.tif", array, **options)
        with pytest.raises(FastexError, match=cause):
            pixels("a.tif")


def test_a_tint_never_changes_the_values():
    ramp = np.arange(256)
    blue = np.outer([0, 0, 257], ramp).astype("u2")
    fire = (np.clip([3 * ramp, 3 * ramp - 255, 3 * ramp - 510], 0, 255) * 256).astype("u2")
    for colours, options in [(blue, {}), (blue, {"imagej": True}), (fire, {"imagej": True})]:
        tifffile.imwrite("a.tif", GREY, colormap=colours, **options)
        check("a.tif", GREY[None])
    description = tifffile.OmeXml()
    description.addimage("u1", GREY.shape, (1, 1, 1, *GREY.shape, 1))
    for options in ({"colormap": blue}, {"colormap": fire}, {"photometric": "miniswhite"}):
        tifffile.imwrite("a.tif", GREY, description=description.tostring(), metadata=None, **options)
        check("a.tif", GREY[None])
    tifffile.imwrite("a.tif", GREY, colormap=noise(3, 256) * np.uint16(256), imagej=True)
    check("a.tif", noise(3, 256)[:, GREY])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_a_fourth_channel_is_not_alpha_but_alpha_is(dtype):
    channels = numbers(dtype, 4, 40, 52)
    opaque = channels.copy()
    opaque[3] = DISC * (1 if dtype == "f4" else np.iinfo(dtype).max)
    for write in (
        lambda bands: tifffile.imwrite("a.tif", bands, photometric="rgb", planarconfig="separate"),
        lambda bands: tifffile.imwrite("a.tif", bands.transpose(1, 2, 0), photometric="rgb"),
        lambda bands: cv2.imwrite("a.tif", bands[[2, 1, 0, 3]].transpose(1, 2, 0)),
    ):
        write(channels)
        check("a.tif", channels)
        assert properties("a.tif")[2:4] == (("0", "1", "2", "3"), False)
        write(opaque)
        values, valid, is_colour = plane("a.tif")
        assert is_colour and (values == opaque[:3]).all() and (valid == DISC).all()


@pytest.mark.parametrize("layout", [{"tile": (256, 256)}, {}])
def test_alpha_is_judged_in_a_large_page(layout):
    image = np.zeros((2100, 2100, 4), np.uint8)
    image[500:, :1500] = 255
    tifffile.imwrite("a.tif", image, **layout)
    assert properties("a.tif").is_colour
    image[..., 3] = noise(2100, 2100)
    tifffile.imwrite("a.tif", image, **layout)
    assert len(properties("a.tif").samples) == 4


def test_kinds_of_alpha(tmp_path):
    soft = GREY * DISC
    for mode, shown in (("RGBA", COLOUR), ("LA", GREY)):
        found = plane(save(tmp_path / f"{mode}.tif", np.dstack([shown, soft])))
        assert (found.values.transpose(1, 2, 0) == np.dstack([shown])).all() and (
            found.valid == (soft > 0)
        ).all()
    darkened = np.dstack([COLOUR * (soft[..., None] / 255), soft]).astype("u1")
    tifffile.imwrite("a.tif", darkened, photometric="rgb", extrasamples=["assocalpha"])
    assert_array_equal(plane("a.tif").values[:, DISC], np.asarray(Image.open("a.tif"))[DISC].T[:3])
    tifffile.imwrite("a.tif", np.dstack([COLOUR, DISC]), photometric="rgb", extrasamples=["unspecified"])
    check("a.tif", np.dstack([COLOUR, DISC]).transpose(2, 0, 1))


def test_bands_have_their_descriptions_if_those_are_distinct():
    for descriptions, names in [
        (("red", "NIR <8µm> & more"), ("red", "NIR <8µm> & more")),
        (("red", "red"), ("0", "1")),
        (("red", ""), ("0", "1")),
    ]:
        with geotiff("a.tif", numbers("u2", 2, 9, 9)) as file:
            file.descriptions = descriptions
        assert properties("a.tif").samples == names


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [
        ("u1", 0),
        ("u2", 65535),
        ("i2", -9999),
        ("f4", np.nan),
        ("f4", -3.4e38),
        ("f4", np.finfo("f4").min),
        ("f8", -np.inf),
    ],
)
def test_nodata_is_gdals(dtype, nodata):
    bands = numbers(dtype, 2, 40, 52)
    bands[0, DISC] = bands[1, :9] = nodata
    geotiff("a.tif", bands, nodata=nodata).close()
    with rasterio.open("a.tif") as file:
        assert_array_equal(plane("a.tif").valid, file.read_masks() > 0)
    geotiff("a.tif", np.where(DISC, 7, nodata).astype(dtype)[None], nodata=nodata).close()
    assert_array_equal(pixels("a.tif", "mask"), DISC)
    assert_array_equal(pixels("a.tif", "labels"), DISC * 7)


@pytest.mark.parametrize("text", ["-9999", "0.5", "nan", "none"])
def test_nodata_that_the_type_cannot_hold_masks_nothing(text):
    tifffile.imwrite("a.tif", GREY * DISC, extratags=[(42113, "s", 0, text)])
    check("a.tif", (GREY * DISC)[None])


@pytest.mark.parametrize("internal", [True, False])
def test_gdals_masks(internal):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=internal), geotiff("a.tif", noise(3, 40, 52), **TILES) as file:
        file.write_mask(DISC)
        file.build_overviews([2, 4])
    assert Path("a.tif.msk").exists() != internal
    assert_array_equal(plane("a.tif").valid, DISC[None])
    with open_image("a.tif") as file:
        assert_array_equal(file.read(0, WINDOW).valid[0], DISC[WINDOW])
    tifffile.imwrite("a.tif.msk", GREY[1:])
    with pytest.raises(FastexError, match=r"a\.tif\.msk is of another size"):
        open_image("a.tif")


@pytest.mark.parametrize("nodata", [None, 0, 7])
@pytest.mark.parametrize("layout", [TILES, {"blockysize": 16}, {"compress": "deflate", **TILES}])
def test_an_unwritten_tile_is_nodata_or_zeros(nodata, layout):
    with geotiff("a.tif", (1, 48, 48), nodata=nodata, sparse_ok=True, **layout) as file:
        file.write(np.full((1, 16, 48), 9, "u1"), window=((16, 32), (0, 48)))
    with rasterio.open("a.tif") as file:
        expected = file.read()
    values, valid, _ = plane("a.tif")
    assert_array_equal(values, expected)
    assert valid is None if nodata is None else (valid == (expected == 9)).all()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_window_of_a_turned_page(orientation):
    tifffile.imwrite("a.tif", GREY, tile=(16, 32), extratags=[(274, "H", 1, orientation)])
    check("a.tif", np.asarray(Image.open("a.tif"))[None])


def test_threads_give_the_same_window():
    image = noise(1100, 1300)
    tifffile.imwrite("a.tif", image, tile=(128, 128), compression="zstd")
    with open_image("a.tif") as file:
        assert_array_equal(file.read(0, np.s_[5:, 70:], threads=3).values[0], image[5:, 70:])


def test_a_window_of_a_vast_page_costs_only_its_own_tiles():
    tile = noise(1024, 1024) >> 7
    packed = imagecodecs.zlib_encode(tile)
    tiles = (packed if number in (3000, 3001) else b"not deflate" for number in range(59 * 59))
    tifffile.imwrite(
        "a.tif", tiles, shape=(60_000, 60_000), dtype="u1", tile=(1024, 1024), compression="zlib"
    )
    with open_image("a.tif") as file:
        assert file.properties.chunk == (1024, 1024)
        with pytest.raises(FastexError, match=r"2,147,483,647.*tile="):
            file.read(0)
        tracemalloc.start()
        found = file.read(0, np.s_[51_200:51_300, 52_000:52_300])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert_array_equal(found.values[0], np.tile(tile, 2)[:100, 800:1100])
        assert peak < 4e6
        with pytest.raises(FastexError, match="damaged"):
            file.read(0, np.s_[:9, :9])


def test_a_strip_that_decodes_short_is_damage():
    tifffile.imwrite("a.tif", GREY, compression="packbits")
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        file.pages[0].tags["StripByteCounts"].overwrite(len(imagecodecs.packbits_encode(GREY[:20])))
    with pytest.raises(FastexError, match="damaged"):
        pixels("a.tif")


def test_missing_tiles_are_damage():
    tifffile.imwrite("a.tif", GREY, tile=(16, 16))
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        file.pages[0].tags["TileOffsets"].overwrite(file.pages[0].dataoffsets[:-2])
    with pytest.raises(FastexError, match="damaged"):
        pixels("a.tif")


def test_real_scenes_equal_gdals(shared_data):
    for path in (shared_data / "files" / "geo").glob("*.[tT][iI][fF]"):
        values, valid, _ = plane(path)
        with rasterio.open(path) as file:
            # Builds of libjpeg smooth subsampled colours in different ways.
            assert np.abs(values - file.read().astype(float)).mean() <= (path.stem == "cogeo"), path.name
            assert ((file.read_masks() > 0) == (True if valid is None else valid)).all(), path.name
