import io
import logging
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import png
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageFile, ImageOps

from fastex import FastexError
from fastex.inputs.formats import is_image_name, is_readable_name, open_image, side_files, stem_of
from tests.files import noise, save
from tests.inputs.formats.reading import numbers, pixels, plane, properties

GREY, COLOUR = noise(20, 26), noise(20, 26, 3)


def chunk(name, content):
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))


def paletted(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(np.asarray(colours, np.uint8).tobytes())
    return image


def test_names():
    for name, stem in {
        "a/A01.OME.tif": "a/A01",
        "ct.v2.nii.gz": "ct.v2",
        "ct.seg.nrrd": "ct",
        "b.1.JPG": "b.1",
        "x.czi": "x",
    }.items():
        assert is_image_name(name) and stem_of(name) == stem
        assert is_readable_name(name) == (name != "x.czi")
    assert not any(map(is_image_name, ["a.tif.msk", "a.tar.gz", "png", "a.png/notes", "Thumbs.db"]))
    assert side_files("a/b.TIF") == ("a/b.TIF.msk",) and side_files("b.png") == ()


def test_no_library_is_loaded_before_it_is_needed():
    code = "import sys, fastex.inputs.formats; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "fastex.inputs.formats.opening" in loaded
    assert not loaded & {"tifffile", "imagecodecs", "kornia_rs", "simplejpeg", "PIL", "nibabel", "nrrd"}


def test_all_of_pngsuite_equals_pypng(shared_data):
    paths = sorted((shared_data / "files" / "pngsuite").glob("*.png"))
    assert len(paths) > 150
    for path in paths:
        width, height, rows, info = png.Reader(bytes=path.read_bytes()).read()
        stored = np.array([list(row) for row in rows]).reshape(height, width, -1)
        if info["planes"] == 1 and not info["greyscale"]:
            assert_array_equal(pixels(path, "labels"), stored[..., 0], path.name)
            shown = np.array([(*colour, 255)[:4] for colour in info["palette"]])[stored[..., 0]]
            colours, valid = shown[..., :3], shown[..., 3] > 0
        elif info["alpha"]:
            colours, valid = stored[..., :-1], stored[..., -1] > 0
        else:
            colours = stored * max(1, 255 // (2 ** info["bitdepth"] - 1))
            valid = (stored != info.get("transparent", -1)).any(axis=2)
        found = plane(path)
        assert found.values.dtype == ("u2" if info["bitdepth"] == 16 else "u1")
        assert (found.values.transpose(1, 2, 0) == colours).all(), path.name
        assert (valid == (True if found.valid is None else found.valid[0])).all(), path.name


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize("samples", [1, 2, 3, 4])
def test_deep_png_keeps_its_depth(samples, interlace):
    stored = numbers("u2", 20, 26, samples)
    stored[:3] = 0
    alpha = samples in (2, 4)
    writer = png.Writer(26, 20, greyscale=samples < 3, alpha=alpha, bitdepth=16, interlace=interlace)
    with open("a.png", "wb") as file:
        writer.write(file, stored.reshape(20, -1).tolist())
    values, valid, is_colour = plane("a.png")
    assert_array_equal(values, stored.transpose(2, 0, 1)[: samples - alpha])
    assert is_colour == (samples > 2)
    assert (valid[0] == (stored[..., -1] > 0)).all() if alpha else valid is None


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif", "ras", "pnm"])
@pytest.mark.parametrize("image", [GREY, COLOUR, noise(400, 300)], ids=["grey", "colour", "large"])
def test_opencvs_files(suffix, image):
    cv2.imwrite(f"a.{suffix}", image[..., ::-1] if image.ndim == 3 else image)
    assert_array_equal(pixels(f"a.{suffix}"), image)


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
def test_a_palette_gives_colours_or_greys_or_indices(tmp_path, suffix):
    greys, colours = np.random.default_rng(0).permutation(256), noise(256, 3)
    path = save(tmp_path / f"grey.{suffix}", paletted(GREY, greys.repeat(3)), optimize=False)
    assert_array_equal(pixels(path), greys[GREY])
    assert_array_equal(pixels(path, "labels"), GREY)
    path = save(tmp_path / f"colour.{suffix}", paletted(GREY, colours), optimize=False)
    assert_array_equal(pixels(path), colours[GREY])
    assert_array_equal(pixels(path, "labels"), GREY)


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
def test_a_palette_mask_goes_by_colour_or_else_by_index(tmp_path, suffix):
    drawn = (GREY > 100).view(np.uint8)
    path = save(tmp_path / f"a.{suffix}", paletted(drawn, [200, 0, 0, 0, 0, 0]), optimize=False)
    assert_array_equal(pixels(path, "mask"), drawn == 0)
    with open_image(path, "mask") as file:
        row, column = np.argwhere(drawn == 0)[0]
        assert file.read(0, (slice(row, row + 1), slice(column, column + 1))).values.item()
    path = save(tmp_path / f"b.{suffix}", paletted(drawn, [68, 1, 84, 253, 231, 36]), optimize=False)
    assert_array_equal(pixels(path, "mask"), drawn == 1)


@pytest.mark.parametrize("suffix", ["png", "bmp", "pbm", "tif"])
def test_one_bit_is_black_or_white_and_the_label_one(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", GREY > 100)
    assert_array_equal(pixels(path), (GREY > 100) * 255)
    assert_array_equal(pixels(path, "mask"), GREY > 100)
    assert_array_equal(pixels(path, "labels"), GREY > 100)


def test_rules_for_masks_and_labels(tmp_path):
    disc = np.hypot(*np.ogrid[-20:20, -20:20]) < 13
    for shown in (disc * np.uint8(255), np.dstack([disc] * 3) * np.uint8(200)):
        assert_array_equal(pixels(save(tmp_path / "a.jpg", shown, quality=90), "mask"), disc)
    with pytest.raises(FastexError, match="JPEG compression changes labels"):
        open_image("a.jpg", "labels")
    save(tmp_path / "a.png", np.dstack([0 * disc, 0 * disc, 0 * disc + 9, disc]).astype("u1"))
    assert_array_equal(pixels("a.png", "mask"), disc)
    with pytest.raises(FastexError, match="in colour"):
        pixels("a.png", "labels")
    assert_array_equal(pixels(save(tmp_path / "b.png", np.dstack([GREY] * 3)), "labels"), GREY)
    assert_array_equal(pixels(save(tmp_path / "c.png", GREY, transparency=7), "labels"), GREY)
    assert_array_equal(pixels(save(tmp_path / "a.tif", np.where(disc, 1, np.nan).astype("f4")), "mask"), disc)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"progressive": True}, {"keep_rgb": True}])
def test_jpeg_equals_pillows(tmp_path, mode, options):
    path = save(tmp_path / "a.jpg", Image.fromarray(COLOUR).convert(mode), **options)
    assert_array_equal(pixels(path), Image.open(path).convert("L" if mode == "L" else "RGB"))


def test_twelve_bit_jpeg():
    ramp = np.add.outer(np.arange(32), np.arange(32)).astype("u2") * 60
    Path("a.jpg").write_bytes(imagecodecs.jpeg8_encode(ramp, 100, bitspersample=12))
    assert np.abs(pixels("a.jpg").astype(int) - ramp).max() < 4


def test_a_jpegs_harmless_faults_are_passed_over(tmp_path):
    data = save(tmp_path / "a.jpg", noise(64, 64)).read_bytes()
    for changed in (
        data + b"a trailer",
        data[:20] + b"??" + data[20:],
        data[:20] + b"\xff\xff" + data[20:],
        data[:-2] + b"left in a buffer" + data[-2:],
        data[:-2] + bytes(500) + data[-2:],
        data[:2] + b"\xff\xe1\0\x0cExif\0\0junk" + data[2:],
    ):
        Path("b.jpg").write_bytes(changed)
        assert_array_equal(pixels("b.jpg"), pixels("a.jpg"))
    for changed in (data[:1000] + bytes(500) + data[1500:], data[:20] + b"??" + data[20:2000]):
        Path("b.jpg").write_bytes(changed)
        with pytest.raises(FastexError, match="damaged"):
            pixels("b.jpg")


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_a_viewers(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = Image.fromarray(pixels(save(tmp_path / f"plain.{suffix}", GREY)))
    stored.getexif()[0x0112] = orientation
    path = save(tmp_path / f"turned.{suffix}", GREY, exif=exif)
    assert_array_equal(pixels(path), ImageOps.exif_transpose(stored))
    with open_image(path) as file:
        assert file.properties.is_turned == (orientation > 1)
        assert_array_equal(file.read(0, np.s_[2:9, 5:]).values, file.read(0).values[:, 2:9, 5:])


@pytest.mark.parametrize("kind", ["P2", "P3", "P5", "P6"])
@pytest.mark.parametrize("greatest", [15, 255, 4095])
def test_netpbm_keeps_its_numbers(kind, greatest):
    stored = numbers("u2", 20, 26, 3 if kind in "P3 P6" else 1).squeeze() % (greatest + 1)
    body = stored.astype(">u2" if greatest > 255 else "u1").tobytes()
    if kind in "P2 P3":
        body = " ".join(map(str, stored.ravel())).encode()
    Path("a.pnm").write_bytes(f"{kind}\n# 1 2 3\n26 20\n{greatest}\n".encode() + body)
    assert_array_equal(pixels("a.pnm"), stored * (17 if greatest == 15 else 1))


@pytest.mark.parametrize("samples", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_newer_formats(samples, dtype):
    stored = numbers(dtype, 32, 36, samples) >> (4 if dtype == "u2" else 0)
    stored[:3, :, -1] = 0
    for name, data in {
        "a.jp2": imagecodecs.jpeg2k_encode(stored.squeeze(), reversible=True),
        "a.j2k": imagecodecs.jpeg2k_encode(stored.squeeze(), reversible=True, codecformat="j2k"),
        "a.jxl": imagecodecs.jpegxl_encode(stored.squeeze(), lossless=True, effort=1),
        "a.avif": imagecodecs.avif_encode(
            stored.squeeze(), 100, speed=10, bitspersample=12 if dtype == "u2" else 8
        ),
    }.items():
        Path(name).write_bytes(data)
        values, valid, _ = plane(name)
        assert_array_equal(values[:, 3:], stored.transpose(2, 0, 1)[: 1 if samples < 3 else 3, 3:], name)
        assert (valid is None) == (samples in (1, 3)), name


@pytest.mark.parametrize("suffix", ["gif", "webp", "png", "avif"])
def test_an_animation_gives_its_first_frame(tmp_path, suffix):
    later = [Image.fromarray(~GREY)]
    path = save(
        tmp_path / f"a.{suffix}", GREY, save_all=True, append_images=later, lossless=True, quality=100
    )
    assert (plane(path).values == GREY).all()


def test_a_jpeg_xl_animation_gives_its_first_frame():
    Path("a.jxl").write_bytes(imagecodecs.jpegxl_encode(np.stack([COLOUR, ~COLOUR]), lossless=True))
    assert_array_equal(pixels("a.jxl"), COLOUR)


@pytest.mark.parametrize(
    "suffix", ["png", "jpg", "bmp", "gif", "webp", "pgm", "pbm", "ras", "jp2", "avif", "tif"]
)
def test_a_cut_file_is_refused_whatever_the_host_told_pillow(tmp_path, monkeypatch, suffix):
    path, image = tmp_path / f"a.{suffix}", noise(64, 64)
    cv2.imwrite(str(path), image) if suffix == "ras" else save(path, image > 99 if suffix == "pbm" else image)
    data = path.read_bytes()
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    for size in (3, 14, 30, len(data) // 2, len(data) - 40):
        path.write_bytes(data[:size])
        for purpose in ("image", "mask"):
            with pytest.raises(FastexError, match="damaged"):
                pixels(path, purpose)


@pytest.mark.parametrize("name", ["a.png", "palette.png", "a.jpg", "deflate.tif", "jpeg.tif"])
def test_a_file_whose_second_half_is_zeros_is_refused(tmp_path, name):
    image = paletted(noise(64, 64), noise(256, 3)) if name == "palette.png" else noise(64, 64)
    path = save(tmp_path / name, image, compression="jpeg" if "jpeg" in name else "tiff_adobe_deflate")
    data = path.read_bytes()
    spared = data[int.from_bytes(data[4:8], "little") :] if name.endswith("tif") else b""  # The list of tags.
    path.write_bytes(data[: len(data) // 2].ljust(len(data) - len(spared), b"\0") + spared)
    with pytest.raises(FastexError, match="damaged"):
        pixels(path)


def test_a_pngs_harmless_faults_are_passed_over(tmp_path):
    data = save(tmp_path / "a.png", GREY).read_bytes()
    for changed in (data[:-12], data + b"a trailer", data[:33] + chunk(b"gAMA", b"?") + data[33:]):
        Path("a.png").write_bytes(changed)
        assert_array_equal(pixels("a.png"), GREY)


def test_a_png_with_too_few_rows_is_refused(tmp_path):
    data = save(tmp_path / "a.png", GREY).read_bytes()
    Path("a.png").write_bytes(
        data[:8] + chunk(b"IHDR", struct.pack(">2I5B", 26, 21, 8, 0, 0, 0, 0)) + data[33:]
    )
    with pytest.raises(FastexError, match="damaged"):
        pixels("a.png")


def test_a_pngs_checksum_is_compared(tmp_path):
    data = bytearray(save(tmp_path / "a.png", GREY).read_bytes())
    data[-13] ^= 1
    Path("a.png").write_bytes(data)
    with pytest.raises(FastexError, match="CRC"):
        pixels("a.png")


def test_what_cannot_be_read_says_why(tmp_path):
    header = chunk(b"IHDR", struct.pack(">2I5B", 50_000, 50_000, 8, 0, 0, 0, 0))
    preview = save(tmp_path / "preview.tif", GREY).read_bytes()
    for name, (content, cause) in {
        "a.png": (b"", "the file is empty"),
        "b.png": (b"not a picture at all", "not a PNG"),
        "c.png": (b"\x89PNG\r\n\x1a\n" + header, "2,147,483,647"),
        "d.czi": (b"ZISRAWFILE", r"does not read \.czi files"),
        "e.NEF": (preview, r"does not read \.nef files"),
    }.items():
        Path(name).write_bytes(content)
        with pytest.raises(FastexError, match=cause):
            open_image(name)
    with pytest.raises(FastexError, match=r"^No such file"):
        open_image("absent.png")
    assert_array_equal(pixels(save(tmp_path / "misnamed.heic", GREY, format="PNG")), GREY)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "gif", "webp", "pgm"])
def test_pillows_limit_on_pixels_plays_no_part(tmp_path, monkeypatch, suffix):
    path = save(tmp_path / f"a.{suffix}", GREY)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert plane(path).values.shape[1:] == properties(path, "mask").shape == GREY.shape


def test_a_librarys_remarks_are_kept_quiet_only_while_fastex_reads(caplog):
    stream = io.BytesIO()
    Image.fromarray(COLOUR).save(stream, "PNG")
    data = stream.getvalue()[:33] + chunk(b"sRGB", b"too long") + stream.getvalue()[33:]
    Path("a.png").write_bytes(data)
    with caplog.at_level(logging.WARNING):
        assert_array_equal(pixels("a.png"), COLOUR)
        assert not caplog.records
        imagecodecs.png_decode(data)
        assert caplog.records
