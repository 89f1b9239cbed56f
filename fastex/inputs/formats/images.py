"""Decode image files to arrays, as a viewer shows them and at their full depth."""

import functools
import importlib
import io
import os
from typing import IO, Any, Literal

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.arrays import check_shape
from fastex.inputs.formats import pillow_limit, tiff

# What the caller wants of a file: its colours, their luma where that is quicker, colours that are never
# inverted for display, or the numbers as stored.
Want = Literal["colours", "luma", "uninverted", "numbers"]

PLUGINS = {
    **dict.fromkeys((".png",), "Png"),
    **dict.fromkeys((".jpg", ".jpeg", ".jpe", ".jfif"), "Jpeg"),
    **dict.fromkeys((".tif", ".tiff"), "Tiff"),
    **dict.fromkeys((".bmp",), "Bmp"),
    **dict.fromkeys((".gif",), "Gif"),
    **dict.fromkeys((".pgm", ".ppm", ".pbm", ".pnm"), "Ppm"),
    **dict.fromkeys((".ras", ".sun"), "Sun"),
    **dict.fromkeys((".webp",), "WebP"),
}
# Pictures all the same: passing over them would lose part of a data set in silence.
UNREAD = (".heic", ".heif", ".avif", ".jxl", ".jp2", ".dcm")
FORMATS = "PNG, JPEG, TIFF, BMP, GIF, WebP, PGM or Sun raster"
_READ_WHOLE = 2**22  # bytes; below this one read beats Pillow's many small ones
_LIMITED_AT_OPENING = ("Gif", "Jpeg", "Tiff", "WebP")


class ImageFile:
    """An open image file. `pages` lists the pages that are images in their own right."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.stream: IO[bytes] = open(path, "rb", buffering=0)  # noqa: SIM115
        try:
            if os.fstat(self.stream.fileno()).st_size < _READ_WHOLE:
                with self.stream as file:
                    self.stream = io.BytesIO(file.read())
            else:
                self.stream = io.BufferedReader(self.stream)
            self.image = _identify(self.stream, os.path.splitext(path)[1].lower())
            self.format = "TIFF" if self.image is None else self.image.format
            self.tiff = tiff.Pages(self.stream, self.image) if self.format == "TIFF" else None
        except BaseException:
            self.stream.close()
            raise
        self.pages = self.tiff.numbers if self.tiff else [0]

    def __enter__(self) -> "ImageFile":
        return self

    def __exit__(self, *_: object) -> None:
        self.stream.close()

    @property
    def mode(self) -> str | None:
        """Pillow's, of the page last read."""
        return None if self.image is None else self.image.mode

    def glance(self) -> tuple[int, bool]:
        """From the header alone: the pixel count, and whether samples may be deeper than 8 bits."""
        if self.tiff:
            return self.tiff.glance()
        deep = self.image.mode[0] in "IF" or ";16" in str(self.image.tile)
        return self.image.width * self.image.height, deep

    def read(self, page: int, want: Want) -> np.ndarray:
        if self.tiff:
            as_stored = want in ("uninverted", "numbers") or self.tiff.is_from_imagej
            if not self.tiff.pillow_reads(page):
                return _upright(*self.tiff.read_deep(page, as_stored))
            if self.tiff.has_display_palette():
                want = "numbers"
        image = self.image
        check_shape((image.height, image.width))
        if self.format == "PNG" and image.mode[0] == "R" and ";16" in image.tile[0].args:
            pixels = self._deep_png()
        elif self.format == "PPM":
            pixels = _netpbm(image, want)
        else:
            with pillow_limit.lifted(image.width * image.height):
                pixels = _pixels(image, want)
        if self.tiff:
            return self.tiff.correct(pixels, as_stored)  # Pillow has turned it upright
        if "transparency" in image.info and image.mode != "P" and want != "numbers":
            pixels = _with_colour_key(pixels, image.info["transparency"])
        return _upright(pixels, image.getexif().get(0x0112)) if "exif" in image.info else pixels

    def _deep_png(self) -> np.ndarray:
        """Pillow keeps a colour sample's high byte; told that the order is reversed, the low one."""
        layout = self.image.tile[0].args
        if layout.startswith("LA"):
            raise FastexError("16-bit grey with alpha would be cut to 8 bits: save the PNG without alpha")
        again = _identify(self.stream, ".png")
        again.tile = [again.tile[0]._replace(args=layout.replace("16B", "16L"))]
        return np.asarray(again) + (np.asarray(self.image).astype(np.uint16) << 8)


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """Return a file's only image: (H, W), (H, W, 3), or (H, W, 4) with alpha."""
    try:
        with ImageFile(path) as file:
            if len(file.pages) > 1:
                raise FastexError(f"it has {len(file.pages)} pages, and one image is needed")
            return file.read(file.pages[0], "colours")
    except Exception as error:
        raise FastexError(f"cannot read {os.fspath(path)}: {reason_of(error)}") from error


def reason_of(error: Exception) -> str:
    """Say in one line why a file failed. Decoders raise errors of every type."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return " ".join(text.split()) or type(error).__name__


@functools.cache
def _opener(plugin: str) -> Any:
    opener = getattr(importlib.import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    return pillow_limit.lifted()(opener) if plugin in _LIMITED_AT_OPENING else opener


def _identify(stream: IO[bytes], suffix: str) -> Any:
    """Return Pillow's image, or None for a TIFF beyond it. `Image.open` is slower and refuses large scans."""
    for plugin in (PLUGINS.get(suffix, "Png"), *_EVERY_PLUGIN):
        stream.seek(0)
        start = stream.read(12)
        if plugin != "WebP" or start[8:] == b"WEBP":  # the only plugin that does not check for itself
            stream.seek(0)
            try:
                return _opener(plugin)(stream)
            except SyntaxError:
                if start[:4] in tiff.SIGNATURES and plugin == "Tiff":
                    return None
    if suffix in UNREAD:
        raise FastexError(f"fastex does not read {suffix} files: convert it to PNG, JPEG or TIFF")
    raise FastexError(f"damaged, or not a {FORMATS} image" if start else "the file is empty")


_EVERY_PLUGIN = tuple(dict.fromkeys(PLUGINS.values()))


def _pixels(image: Any, want: Want) -> np.ndarray:
    mode = image.mode
    if mode in ("L", "RGBA", "F") or mode[0] == "I" or (mode == "P" and want == "numbers"):
        return np.asarray(image)
    if mode == "1":
        return np.asarray(image.convert("L"))
    if mode in ("P", "RGB") and want == "luma" and not image.has_transparency_data:
        return np.asarray(image.convert("L"))
    if mode == "RGB":
        return np.asarray(image)
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def _netpbm(image: Any, want: Want) -> np.ndarray:
    """Pillow stretches samples to the header's maximum, and then a given range would not fit them."""
    tile = image.tile[0]
    if tile.codec_name != "raw" and image.mode != "1":
        deep = tile.args[-1] > 255
        if deep and image.mode != "I":
            raise FastexError("16-bit colour PPM would be cut to 8 bits: save it as PNG or TIFF")
        if deep and tile.codec_name == "ppm":
            image.tile = [tile._replace(codec_name="raw", args="I;16B")]
        elif deep or want == "numbers":
            image.tile = [tile._replace(args=(tile.args[0], 65535 if deep else 255))]
    pixels = _pixels(image, want)
    return pixels.astype(np.uint16) if image.mode == "I" else pixels


def _with_colour_key(pixels: np.ndarray, key: Any) -> np.ndarray:
    colours = pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)
    return np.dstack([colours, (colours != key).any(axis=2)])


def _upright(pixels: np.ndarray, orientation: int | None) -> np.ndarray:
    """Apply an EXIF or TIFF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels
