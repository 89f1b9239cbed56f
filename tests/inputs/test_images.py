import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image, ImageOps

import fastex as fx
from fastex.inputs.formats.images import read_image
from tests.files import noise, save

GREY, COLOUR = noise(20, 26), noise(20, 26, 3)
DEEP = np.random.default_rng(0).integers(0, 65536, (20, 26, 3), np.uint16)


def features(source, **options):
    table = fx.extract(source, "glcm", **options)
    assert table.errors == {}
    return table.values


def png_bytes(width, height, depth, colour_type, data):
    chunks = [b"IHDR" + struct.pack(">2I5B", width, height, depth, colour_type, 0, 0, 0)]
    chunks += [b"IDAT" + zlib.compress(data), b"IEND"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def sun_raster(pixels, palette=b""):
    head = (0x59A66A95, pixels.shape[1], pixels.shape[0], 8, pixels.size, 1, bool(palette), len(palette))
    return struct.pack(">8I", *head) + palette + pixels.tobytes()


def test_one_picture_in_every_lossless_format(tmp_path):
    for suffix in ("png", "tif", "BMP", "gif", "pgm", "webp"):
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
    (tmp_path / "plain.ras").write_bytes(sun_raster(GREY))
    (tmp_path / "mapped.ras").write_bytes(sun_raster(255 - GREY, inverted.tobytes() * 3))
    assert np.array_equal(features(tmp_path), features(GREY).repeat(19, axis=0))


@pytest.mark.parametrize("options", [{}, {"channels": "each"}, {"value_range": (10, 200)}])
@pytest.mark.filterwarnings("ignore:about .* were clipped")
def test_colour_files_equal_their_arrays(tmp_path, options):
    assert np.array_equal(features(save(tmp_path / "a.png", COLOUR), **options), features(COLOUR, **options))
    palette = Image.fromarray(COLOUR).quantize(200)
    shown = np.asarray(palette.convert("RGB"))
    assert np.array_equal(features(save(tmp_path / "b.png", palette), **options), features(shown, **options))


def test_transparency_is_outside(tmp_path):
    image = GREY.copy()
    image[:6] = 7
    expected = features(image, masks=image != 7)
    for name, mode in (("a.png", "L"), ("b.png", "RGB"), ("c.png", "P"), ("d.gif", "L")):
        key = (7, 7, 7) if mode == "RGB" else 7
        path = save(tmp_path / name, Image.fromarray(image).convert(mode), transparency=key)
        assert np.array_equal(features(path), expected), name


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_a_viewers(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(read_image(save(tmp_path / f"plain.{suffix}", GREY)))
    stored.getexif()[0x0112] = orientation
    turned = read_image(save(tmp_path / f"turned.{suffix}", GREY, exif=exif))
    assert np.array_equal(turned, ImageOps.exif_transpose(stored))


def test_deep_colour_png_keeps_its_depth(tmp_path):
    lines = b"".join(b"\0" + line.astype(">u2").tobytes() for line in DEEP)
    (tmp_path / "a.png").write_bytes(png_bytes(26, 20, 16, 2, lines))
    assert np.array_equal(read_image(tmp_path / "a.png"), DEEP)


def test_twelve_bit_pgm_keeps_its_numbers(tmp_path):
    values = DEEP[..., 0] >> 4
    (tmp_path / "a.pgm").write_bytes(b"P5 26 20 4095\n" + values.astype(">u2").tobytes())
    (tmp_path / "b.pgm").write_text("P2 26 20 4095\n" + " ".join(map(str, values.ravel())) + "\n")
    assert np.array_equal(read_image(tmp_path / "a.pgm"), values)
    assert np.array_equal(read_image(tmp_path / "b.pgm"), values)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_tiff_samples_of_every_type(tmp_path, dtype, order, compression):
    tifffile = pytest.importorskip("tifffile")
    colour = (DEEP / 65536 if dtype[0] == "f" else DEEP * np.int64(65537)).astype(dtype)
    options = {"byteorder": order, "compression": compression}
    tifffile.imwrite(tmp_path / "grey.tif", colour[..., 0], **options)
    tifffile.imwrite(tmp_path / "colour.tif", colour, photometric="rgb", **options)
    tifffile.imwrite(
        tmp_path / "planes.tif",
        colour.transpose(2, 0, 1),
        photometric="rgb",
        planarconfig="separate",
        **options,
    )
    assert np.array_equal(read_image(tmp_path / "grey.tif"), colour[..., 0])
    assert np.array_equal(read_image(tmp_path / "colour.tif"), colour)
    assert np.array_equal(read_image(tmp_path / "planes.tif"), colour)
    if dtype[0] == "u":
        tifffile.imwrite(tmp_path / "white.tif", colour[..., 0], photometric="miniswhite", **options)
        assert np.array_equal(read_image(tmp_path / "white.tif"), ~colour[..., 0])


def test_deep_colour_tiff_names_the_missing_extra(tmp_path, monkeypatch):
    pytest.importorskip("tifffile").imwrite(tmp_path / "a.tif", DEEP, photometric="rgb")
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(fx.FastexError, match=r"full depth.*pip install tifffile"):
        read_image(tmp_path / "a.tif")


def test_each_tiff_page_is_a_row_but_thumbnails_are_not(tmp_path):
    pages = [noise(20, 20 + page, seed=page) * np.uint16(257 * min(page, 1)) for page in range(3)]
    with pytest.importorskip("tifffile").TiffWriter(tmp_path / "a.tif") as file:
        for page in pages:
            file.write(page)
        file.write(pages[1][::2, ::2], subfiletype=1)
    save(tmp_path / "b.png", GREY)
    table = fx.extract(tmp_path, "glcm")
    assert table.ids.tolist() == ["a.tif#page=0", "a.tif#page=1", "a.tif#page=2", "b.png"]
    assert table.meta["page"].tolist() == [0, 1, 2, 0]
    assert table.meta["source"].tolist() == ["a.tif"] * 3 + ["b.png"]
    assert np.array_equal(table.values, features([*pages, GREY]))


def test_bad_files_spoil_only_their_rows(tmp_path):
    save(tmp_path / "good.png", GREY)
    save(tmp_path / "tiny.png", GREY[:1, :1])
    for suffix in ("jpg", "png", "tif", "bmp"):
        cut = save(tmp_path / f"cut.{suffix}", noise(64, 64))
        cut.write_bytes(cut.read_bytes()[:1500])
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.gif").write_text("not a picture at all")
    (tmp_path / "vast.png").write_bytes(png_bytes(50_000, 50_000, 8, 0, b""))
    table = fx.extract(tmp_path, "lbp")
    assert table.ids[~table.failed].tolist() == ["good.png"] and len(table.errors) == 8
    assert np.isnan(table.values[table.failed]).all()
    assert np.array_equal(table.values[~table.failed], fx.LBP()([GREY]))
    for name, cause in {
        "empty.png": "empty",
        "text.gif": "not a PNG",
        "vast.png": "2,147,483,647",
        "tiny.png": "3",
    }.items():
        assert cause in table.errors[name]


def test_a_scan_past_pillows_own_limit_is_read(tmp_path):
    limit = Image.MAX_IMAGE_PIXELS
    path = save(tmp_path / "scan.tif", Image.new("1", (14_000, 13_000)), compression="group4")
    assert read_image(path).shape == (13_000, 14_000)
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("limit", [100, 1000], ids=["refused", "warned of"])
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "gif", "webp", "pgm"])
def test_pillows_limit_holds_for_no_format_or_page_and_is_put_back(tmp_path, monkeypatch, suffix, limit):
    page = Image.fromarray(noise(40, 40))
    pages = {"save_all": True, "append_images": [page], "compression": "tiff_lzw"} if suffix == "tif" else {}
    paths = [save(tmp_path / f"{index}.{suffix}", page, **pages) for index in range(8)]
    expected = fx.extract(paths[0], "lbp").values
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    with ThreadPoolExecutor(4) as pool:
        for table in pool.map(lambda path: fx.extract(path, "lbp"), paths):
            assert not table.errors and np.array_equal(table.values, expected)
    assert limit == Image.MAX_IMAGE_PIXELS


def test_the_official_sun_raster(shared_data):
    image = read_image(shared_data / "ras" / "000000.ras")
    assert image.shape == (128, 128) and abs(image.mean() - 128) < 1 and abs(image.std() - 20) < 1


def test_an_imagej_stack_that_lists_one_page_does_not_pass_for_one_image(tmp_path):
    tifffile = pytest.importorskip("tifffile")
    stack = noise(5, 40, 40)
    tifffile.imwrite(tmp_path / "long.tif", stack, imagej=True, truncate=True)
    assert "first of its 5 images" in fx.extract(tmp_path / "long.tif", "glcm").errors["long.tif"]
    assert np.array_equal(features(tifffile.memmap(tmp_path / "long.tif")), features(stack))
    tifffile.imwrite(
        tmp_path / "page.tif", stack[0], tile=(16, 16), description="ImageJ=1.54\nimages=5\n", metadata=None
    )
    assert np.array_equal(read_image(tmp_path / "page.tif"), stack[0])
