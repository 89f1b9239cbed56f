"""Files give the features of their arrays, through `extract` and the command line alike."""

import shutil
import struct
from pathlib import Path

import imagecodecs
import nibabel
import nrrd
import numpy as np
import png
import pytest
import rasterio
import tifffile
from click.testing import CliRunner
from numpy.testing import assert_array_equal
from PIL import Image, ImageFile

import fastex as fx
from fastex.cli import main
from tests.files import noise, save
from tests.inputs.formats.reading import geotiff, numbers

GREY, COLOUR, DEEP = noise(20, 26), noise(20, 26, 3), numbers("u2", 20, 26, 3)
TWENTY = noise(20, 20, 26)
DISC = np.hypot(*np.ogrid[-10:10, -13:13]) < 9


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(source, *arguments):
    return CliRunner().invoke(main, ["extract", str(source), "-d", "glcm", "-o", "out.h5", *arguments])


def table_of(source, **options):
    """The table that both ways give."""
    arguments = []
    for name, value in options.items():
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
        arguments += [
            "--" + name.removeprefix("value_"),
            *(map(str, value) if isinstance(value, tuple) else [text]),
        ]
    table, result = fx.extract(source, "glcm", **options), command(source, *arguments)
    assert Path("out.h5").exists(), result.output
    stored = fx.load("out.h5")
    assert_array_equal(stored.values, table.values)
    assert_array_equal(stored.ids, table.ids)
    assert stored.errors == table.errors
    Path("out.h5").unlink()
    return table


def features(source, **options):
    table = table_of(source, **options)
    assert table.errors == {}
    return table.values


def expected(images, **options):
    return fx.extract(images, "glcm", **options).values


def assert_asks_for_channels(source):
    with pytest.raises(fx.FastexError, match="channels="):
        fx.extract(source, "glcm")
    result = command(source)
    assert result.exit_code and "--channels" in result.output


def sun_raster(pixels, palette=b""):
    head = (0x59A66A95, pixels.shape[1], pixels.shape[0], 8, pixels.size, 1, bool(palette), len(palette))
    return struct.pack(">8I", *head) + palette + pixels.tobytes()


def test_one_picture_in_every_lossless_format(tmp_path):
    for suffix in ("png", "tif", "BMP", "gif", "pgm", "webp", "jp2"):
        save(tmp_path / f"grey.{suffix}", GREY, lossless=True)
    for suffix in ("png", "tif", "pgm"):
        save(tmp_path / f"deep.{suffix}", GREY * np.uint16(257))
    save(tmp_path / "float.tif", (GREY / 255).astype("f4"))
    save(tmp_path / "lzw.tif", GREY, compression="tiff_lzw")
    save(tmp_path / "misnamed.jpg", GREY, format="PNG")
    for mode in ("RGB", "RGBA", "LA"):
        save(tmp_path / f"{mode}.png", Image.fromarray(GREY).convert(mode))
    inverted = np.arange(255, -1, -1, dtype=np.uint8)
    palette = Image.fromarray(255 - GREY)
    palette.putpalette(inverted.repeat(3).tobytes())
    save(tmp_path / "palette.png", palette)
    save(tmp_path / "palette.gif", palette)
    Path("plain.ras").write_bytes(sun_raster(GREY))
    Path("mapped.ras").write_bytes(sun_raster(255 - GREY, inverted.tobytes() * 3))
    Path("grey.jxl").write_bytes(imagecodecs.jpegxl_encode(GREY, lossless=True))
    nibabel.Nifti1Image(GREY.T, np.eye(4)).to_filename("grey.nii.gz")
    nrrd.write("grey.nrrd", GREY.T)
    assert_array_equal(features(tmp_path), expected(GREY).repeat(23, axis=0))


@pytest.mark.parametrize("options", [{}, {"channels": "each"}, {"value_range": (10, 240)}])
def test_colour_files_equal_their_arrays(tmp_path, options):
    assert_array_equal(features(save(tmp_path / "a.png", COLOUR), **options), expected(COLOUR, **options))
    palette = Image.fromarray(COLOUR).quantize(200)
    shown = np.asarray(palette.convert("RGB"))
    assert_array_equal(features(save(tmp_path / "b.png", palette), **options), expected(shown, **options))


def test_a_palette_label_image_gives_its_indices(tmp_path):
    labels = Image.fromarray(DISC * np.uint8(3))
    labels.putpalette(noise(4, 3).tobytes())
    for name in ("labels.png", "labels.gif"):
        save(tmp_path / name, labels, optimize=False)
        table = table_of(save(tmp_path / "a.png", GREY), regions=name)
        assert table.meta["region"].tolist() == [3]
        assert_array_equal(table.values, expected(GREY, masks=DISC))


def test_transparency_is_outside(tmp_path):
    image = GREY.copy()
    image[:6] = 7
    for name, mode in (("a.png", "L"), ("b.png", "RGB"), ("c.png", "P"), ("d.gif", "L")):
        key = (7, 7, 7) if mode == "RGB" else 7
        path = save(tmp_path / name, Image.fromarray(image).convert(mode), transparency=key)
        assert_array_equal(features(path), expected(image, masks=image != 7), name)


def test_a_turned_photograph_and_its_mask_are_as_a_viewer_shows_them(tmp_path):
    exif, mask = Image.Exif(), DISC & (np.arange(26) < 15)
    exif[0x0112] = 6
    shown = np.rot90(np.asarray(Image.open(save(tmp_path / "a.jpg", GREY, exif=exif))), -1)
    save(tmp_path / "turned.png", mask, exif=exif)
    save(tmp_path / "upright.png", np.rot90(mask, -1))
    for name in ("turned.png", "upright.png"):
        assert_array_equal(features("a.jpg", masks=name), expected(shown, masks=np.rot90(mask, -1)))


def test_deep_files_keep_their_depth():
    twelve, limits = DEEP >> 4, {"value_range": (0, 4095)}
    with open("a.png", "wb") as file:
        png.Writer(26, 20, greyscale=False, bitdepth=16, interlace=True).write(file, twelve.reshape(20, -1))
    tifffile.imwrite("a.tif", twelve, photometric="rgb", compression="lzw")
    Path("a.ppm").write_bytes(b"P6 26 20 4095\n" + twelve.astype(">u2").tobytes())
    assert_array_equal(features("a.*", **limits), expected([twelve] * 3, **limits))
    with open("b.png", "wb") as file:
        rows = np.dstack([twelve[..., 0], DISC * np.uint16(65535)]).reshape(20, -1)
        png.Writer(26, 20, greyscale=True, alpha=True, bitdepth=16).write(file, rows)
    assert_array_equal(features("b.png", **limits), expected(twelve[..., 0], masks=DISC, **limits))


def test_zstd_floats_with_lzw_labels():
    tifffile.imwrite("a.tif", GREY / 255, compression="zstd")
    tifffile.imwrite("labels.tif", DISC * np.uint32(4_000_000_000), compression="lzw")
    table = table_of("a.tif", regions="labels.tif")
    assert table.meta["region"].tolist() == [4_000_000_000]
    assert_array_equal(table.values, expected(GREY, masks=DISC))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("count", [4, 6])
def test_bands_are_columns_or_fastex_asks(count):
    bands = numbers("u2", count, 20, 26)
    geotiff("a.tif", bands, compress="deflate", interleave="band").close()
    tifffile.imwrite("b.tif", bands if count == 4 else bands.transpose(1, 2, 0))
    for name in ("a.tif", "b.tif"):
        assert_asks_for_channels(name)
        assert_array_equal(features(name, channels="each")[0], expected(list(bands)).ravel())
        assert_array_equal(features(name, channels=[3])[0], expected(bands[3])[0])


@pytest.mark.parametrize("nodata", [None, 7])
def test_an_unwritten_tile_is_nodata_or_zeros(nodata):
    image = np.zeros((32, 32), np.uint8)
    image[16:] = noise(16, 32) | 8
    tiles = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    with geotiff("a.tif", (1, 32, 32), nodata=nodata, sparse_ok=True, **tiles) as file:
        file.write(image[None, 16:], window=((16, 32), (0, 32)))
    assert_array_equal(features("a.tif"), expected(image, masks=image > 0 if nodata else None))


def test_nodata_plays_no_part_in_the_range():
    image = np.where(DISC, GREY * np.int16(3), np.int16(-9999))
    geotiff("a.tif", image[None], nodata=-9999).close()
    tifffile.imwrite("b.tif", image)
    inside = expected(image, masks=DISC, value_range="auto")
    assert_array_equal(features("a.tif", value_range="auto"), inside)
    assert_array_equal(features("b.tif", value_range="auto", nodata=-9999), inside)


def test_a_changed_mask_file_is_computed_again():
    tifffile.imwrite("a.tif", GREY)
    assert command("a.tif").exit_code == 0
    tifffile.imwrite("a.tif.msk", DISC * np.uint8(255))
    assert command("a.tif").exit_code == 0
    table = fx.load("out.h5")
    assert_array_equal(table.values, expected(GREY, masks=DISC))


def test_an_ome_channels_tint_changes_nothing():
    description = tifffile.OmeXml()
    description.addimage("u1", GREY.shape, (1, 1, 1, *GREY.shape, 1))
    blue = np.outer([0, 0, 257], np.arange(256)).astype("u2")
    tifffile.imwrite("a.ome.tif", GREY, colormap=blue, description=description.tostring(), metadata=None)
    assert_array_equal(features("a.ome.tif"), expected(GREY))


@pytest.mark.parametrize("kind", ["ome", "imagej"])
def test_planes_are_rows_or_channels_columns_and_masks_match_by_z(tmp_path, kind):
    array, masks = TWENTY[:10].reshape(5, 2, 20, 26), TWENTY[10:15] > 60
    names = {"Channel": {"Name": ["DNA", "GFP"]}} if kind == "ome" else {"Labels": ["DNA", "GFP"] * 5}
    tifffile.imwrite(
        "A01.ome.tif", array, metadata={"axes": "ZCYX", **names}, ome=kind == "ome", imagej=kind != "ome"
    )
    (tmp_path / "masks").mkdir()
    tifffile.imwrite("masks/A01.tif", masks, metadata={"axes": "ZYX"})
    table = table_of("A01.ome.tif", masks="masks")
    assert table.meta["z"].tolist() == np.arange(5).repeat(2).tolist()
    assert table.meta["channel"].tolist() == [0, 1] * 5
    assert_array_equal(table.values, expected(TWENTY[:10], masks=masks.repeat(2, axis=0)))
    columns = table_of("A01.ome.tif", masks="masks", channels=["GFP", "DNA"])
    assert columns.names[0].startswith("GLCM():GFP:")
    assert_array_equal(columns.values, table.values.reshape(5, 2, -1)[:, ::-1].reshape(5, -1))


def test_the_positions_of_an_ome_file_stay_apart():
    with tifffile.TiffWriter("a.ome.tif") as file:
        for position in TWENTY[:6].reshape(3, 2, 20, 26):
            file.write(position, metadata={"axes": "CYX"})
    table = table_of("a.ome.tif", channels="each")
    assert len(set(table.ids)) == 3
    assert_array_equal(table.values, expected(TWENTY[:6]).reshape(3, -1))


@pytest.mark.parametrize("options", [{}, {"imagej": True}])
def test_a_stack_that_lists_one_page_gives_all_its_rows(options):
    tifffile.imwrite("a.tif", TWENTY, truncate=True, **options)
    assert_array_equal(features("a.tif"), expected(TWENTY))


def test_a_stack_cut_after_a_run_is_refused_and_its_rows_are_kept():
    tifffile.imwrite("a.tif", TWENTY)
    assert command("a.tif").exit_code == 0
    data = Path("a.tif").read_bytes()
    Path("a.tif").write_bytes(data[: len(data) // 2])
    result = command("a.tif")
    assert result.exit_code and "cut short" in result.output
    table = fx.load("out.h5")
    assert_array_equal(table.values, expected(TWENTY))


def test_each_tiff_page_is_a_row_but_thumbnails_are_not(tmp_path):
    pages = [noise(20, 20 + page, seed=page) * np.uint16(257 * min(page, 1)) for page in range(3)]
    with tifffile.TiffWriter("a.tif") as file:
        for page in pages:
            file.write(page)
        file.write(pages[1][::2, ::2], subfiletype=1)
    save(tmp_path / "b.png", GREY)
    table = table_of(tmp_path)
    assert table.ids.tolist() == ["a.tif#page=0", "a.tif#page=1", "a.tif#page=2", "b.png"]
    assert table.meta["page"].tolist() == [0, 1, 2, 0]
    assert table.meta["source"].tolist() == ["a.tif"] * 3 + ["b.png"]
    assert_array_equal(table.values, expected([*pages, GREY]))


def test_bad_files_spoil_only_their_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    save(tmp_path / "good.png", GREY)
    causes = {
        "empty.png": "empty",
        "text.gif": "not a PNG",
        "a.czi": ".czi",
        "b.nd2": ".nd2",
        "zeros.png": "damaged",
    }
    for name in causes:
        Path(name).write_text("" if name == "empty.png" else "not a picture at all")
    data = save(tmp_path / "zeros.png", noise(64, 64)).read_bytes()
    Path("zeros.png").write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    for suffix in ("jpg", "png", "tif", "bmp", "gif"):
        cut = save(tmp_path / f"cut.{suffix}", noise(64, 64))
        cut.write_bytes(cut.read_bytes()[:1500])
        causes[cut.name] = "damaged"
    table = table_of(tmp_path)
    assert table.errors.keys() == causes.keys()
    assert all(cause in table.errors[name] for name, cause in causes.items())
    assert np.isnan(table.values[table.failed]).all()
    assert_array_equal(table.values[~table.failed], expected(GREY))


def test_the_official_sun_raster(shared_data):
    path = shared_data / "ras" / "000000.ras"
    assert_array_equal(
        features(path), expected(np.frombuffer(path.read_bytes()[-(128**2) :], "u1").reshape(128, 128))
    )


@pytest.mark.parametrize("name", ["RGB.byte.tif", "RGB2.byte.tif", "cogeo.tif"])
def test_real_scenes(shared_data, name):
    path = shared_data / "files" / "geo" / name
    with rasterio.open(path) as file:
        valid = file.read_masks().all(axis=0)
    assert_array_equal(features(path), expected(tifffile.imread(path), masks=valid))


def test_a_real_ome_file(shared_data):
    path = shared_data / "files" / "ome" / "multi-channel-z-series.ome.tif"
    array, limits = tifffile.imread(path), {"value_range": (-128, 127)}
    table = table_of(path, **limits)
    assert_array_equal(table.values, expected(array[table.meta["channel"], table.meta["z"]], **limits))
    columns = table_of(path, channels="each", **limits)
    assert columns.meta["z"].tolist() == list(range(5))
    assert_array_equal(columns.values, np.hstack([expected(channel, **limits) for channel in array]))


def test_a_real_slide_gives_the_tiles_of_its_full_size_level(shared_data, tmp_path):
    path = shutil.copy(shared_data / "files" / "slide" / "cmu_small_region.svs", tmp_path)
    values = features(tmp_path, tile=256)
    assert len(values) == 88
    assert_array_equal(values, expected(tifffile.imread(path), tile=256))
