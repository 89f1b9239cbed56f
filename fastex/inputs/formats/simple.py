"""The formats that need little more than one call: BMP, GIF, Sun raster, Netpbm, WebP and newer ones."""

import importlib
import io
import re
import struct
from typing import Any

import imagecodecs
import numpy as np

from fastex.errors import FastexError
from fastex.inputs.formats.base import check_size
from fastex.inputs.formats.decoder import Plane, Purpose
from fastex.inputs.formats.picture import Picture, decoded
from fastex.inputs.formats.planes import exif_orientation, plane_of, through_palette

_BMP_HEADER = struct.Struct("<14xIii2xHI").unpack_from
_GAP = rb"(?:\s|#[^\r\n]*+)++"
_NETPBM_HEADER = re.compile(rb"P([2356])" + (_GAP + rb"(\d+)") * 3 + rb"\s")


class _Whole(io.BytesIO):
    """Raises at its end, where Pillow would fill in the rest if the host set `LOAD_TRUNCATED_IMAGES`."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self.size = len(data)

    def read(self, size: int | None = -1) -> bytes:
        if self.tell() >= self.size:
            raise FastexError("damaged: the file is cut short")
        return super().read(size)


def _pillow_image(plugin: str, stream: io.BytesIO) -> Any:
    """`Image.open` would refuse large scans, by a limit that holds for the whole process."""
    image = getattr(importlib.import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")(stream)
    check_size(image.height, image.width)
    return image


def pillow_plane(plugin: str, data: bytes, purpose: Purpose) -> Plane:
    image = _pillow_image(plugin, _Whole(data))
    pixels = np.asarray(image)
    if image.mode == "1":
        return plane_of(np.where(pixels, np.uint8(1 if purpose == "labels" else 255), np.uint8(0)))
    if image.mode == "P":
        image.apply_transparency()
        colours = np.reshape(image.getpalette("RGBA"), (-1, 4))
        palette = np.tile(np.array([0, 0, 0, 255], np.uint8), (256, 1))
        palette[: len(colours)] = colours[:256]
        return through_palette(pixels, palette.T, purpose)
    if "transparency" in image.info and purpose != "labels":  # A grey GIF's.
        pixels = np.dstack([pixels, pixels != image.info["transparency"]])
    return plane_of(pixels)


def open_bmp(data: bytes, purpose: Purpose) -> Picture:
    header, columns, rows, bits, compression = _BMP_HEADER(data.ljust(34))
    if header >= 40 and not compression and (bits == 24 or (bits == 8 and purpose == "image")):
        check_size(abs(rows), columns)
        pixels = imagecodecs.bmp_decode(data)  # Several times as fast as Pillow.
        if bits == 24 or pixels.ndim == 2:  # It takes a palette for grey only if that is in order.
            return decoded(plane_of(pixels))
    return decoded(pillow_plane("Bmp", data, purpose))


def open_gif(data: bytes, purpose: Purpose) -> Picture:
    return decoded(pillow_plane("Gif", data, purpose))


def open_sun(data: bytes, purpose: Purpose) -> Picture:
    return decoded(pillow_plane("Sun", data, purpose))


def open_netpbm(data: bytes, purpose: Purpose) -> Picture:
    """NumPy takes the numbers as they stand. Pillow would stretch 12 bits to 16, and cut colour to 8."""
    header = _NETPBM_HEADER.match(data)
    if not header:
        return decoded(pillow_plane("Ppm", data, purpose))
    kind, columns, rows, greatest = map(int, header.groups())
    check_size(rows, columns)
    count = rows * columns * (3 if kind in (3, 6) else 1)
    dtype = np.dtype("u1" if greatest < 256 else "u2")
    if kind > 3:
        numbers = np.frombuffer(data, dtype.newbyteorder(">"), count, header.end()).astype(dtype)
    else:
        numbers = np.array(re.sub(rb"#[^\r\n]*", b"", data[header.end() :]).split()[:count], dtype)
    if numbers.size < count or not 0 < greatest < 65536:
        raise FastexError("damaged: the file does not hold what its header says")
    if greatest < 255 and purpose == "image":
        numbers = np.minimum(np.rint(np.arange(256) / greatest * 255), 255).astype(dtype)[numbers]
    return decoded(plane_of(numbers.reshape(rows, columns, -1)))


def open_webp(data: bytes, purpose: Purpose) -> Picture:
    at, orientation = 12, 1
    while at + 8 < len(data):
        name, size = struct.unpack_from("<4sI", data, at)
        if name == b"EXIF":
            orientation = exif_orientation(data[at + 8 : at + 8 + size])
        elif name == b"ANIM":  # Pillow lays the first frame on its canvas.
            return decoded(pillow_plane("WebP", data, purpose))
        at += 8 + size + size % 2
    return decoded(plane_of(imagecodecs.webp_decode(data)), orientation)


def open_jpeg2000(data: bytes, purpose: Purpose) -> Picture:
    mode = _pillow_image("Jpeg2K", io.BytesIO(data)).mode
    if mode == "CMYK":
        raise FastexError("fastex does not read JPEG 2000 in CMYK: convert it to RGB")
    return decoded(plane_of(imagecodecs.jpeg2k_decode(data, planar=False)))


def open_jpegxl(data: bytes, purpose: Purpose) -> Picture:
    pixels = imagecodecs.jpegxl_decode(data, index=0)
    return decoded(plane_of(pixels.astype(np.float32) if pixels.dtype == np.float16 else pixels))


def open_avif(data: bytes, purpose: Purpose) -> Picture:
    image = _pillow_image("Avif", io.BytesIO(data))
    # Pillow gives only 8 bits. imagecodecs 2026.3 writes past its buffer when asked for one frame of many.
    pixels = np.asarray(image) if image.is_animated else imagecodecs.avif_decode(data)
    return decoded(plane_of(pixels), image.getexif().get(0x0112, 1))
