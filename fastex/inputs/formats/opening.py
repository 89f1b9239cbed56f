"""Choose a file's decoder by its first bytes, since names often lie."""

import functools
import importlib
import io
import os
import re
from collections.abc import Callable

from fastex.errors import FastexError
from fastex.inputs.formats.base import Opened, guarded
from fastex.inputs.formats.decoder import Decoder, Purpose
from fastex.inputs.formats.names import FORMATS, is_image_name, is_readable_name, suffix_of
from fastex.inputs.formats.purposes import Labels, Mask

# Each format's module and signature. The module has a function open_<format>.
_FORMATS = {
    "png": ("png", rb"\x89PNG\r\n\x1a\n"),
    "jpeg": ("jpeg", rb"\xff\xd8\xff"),
    "tiff": ("tiff_file", rb"II[*+]\0|MM\0[*+]"),
    "bmp": ("simple", rb"BM"),
    "gif": ("simple", rb"GIF8[79]a"),
    "sun": ("simple", rb"\x59\xa6\x6a\x95"),
    "netpbm": ("simple", rb"P[1-6f][\s#]"),
    "webp": ("simple", rb"RIFF....WEBP"),
    "jpeg2000": ("simple", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51"),
    "jpegxl": ("simple", rb"\0\0\0\x0cJXL |\xff\x0a"),
    "avif": ("simple", rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,6}avif)"),
    "nrrd": ("volumes", rb"NRRD000"),
    "nifti": ("volumes", rb"\x1f\x8b|.{344}n\+1\0|....n\+2\0"),
}
_identify = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), sign) for name, (_, sign) in _FORMATS.items()), re.DOTALL
).match
_STREAMED = frozenset(("tiff", "nrrd", "nifti"))
_FIRST_READ = 100_000  # All of a small file in one call, and too little for malloc to map fresh pages.
_FLAGS = os.O_RDONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NONBLOCK", 0)  # A pipe must not hang.


def open_image(path: str | os.PathLike[str], purpose: Purpose = "image") -> Decoder:
    """Open a file as an image, a mask or a label image. Close the result, or use it in a `with` block.

    The message of a `FastexError` gives the reason, and leaves naming the file to the caller.
    """
    return guarded(_open, os.fspath(path), purpose)


@functools.cache
def _opener(name: str) -> Callable[..., Opened]:
    return getattr(importlib.import_module(f"{__package__}.{_FORMATS[name][0]}"), f"open_{name}")


def _open(path: str, purpose: Purpose) -> Opened:
    handle = os.open(path, _FLAGS)
    try:
        data = os.read(handle, _FIRST_READ)
        found = _identify(data)
        name = found and found.lastgroup
        if not name or (name in _STREAMED and not _may_be(name, path)):
            raise FastexError(_why_not(path, data))
        if len(data) == _FIRST_READ and name not in _STREAMED:
            with io.FileIO(handle, closefd=False) as whole:
                whole.seek(0)
                data = whole.readall()
    finally:
        os.close(handle)
    if name in _STREAMED:
        stream = io.BytesIO(data) if len(data) < _FIRST_READ else open(path, "rb")  # noqa: SIM115
        try:
            file = _opener(name)(stream, path, purpose)
        except BaseException:
            stream.close()
            raise
    else:
        file = _opener(name)(data, purpose)
    return file if purpose == "image" else Mask(file) if purpose == "mask" else Labels(file)


def _may_be(name: str, path: str) -> bool:
    """Raw photographs and vendors' files look like TIFF but hold a preview first; much else is gzipped."""
    if name == "nifti":
        return suffix_of(path) in ("nii", "nii.gz")
    return is_readable_name(path) or not is_image_name(path)


def _why_not(path: str, start: bytes) -> str:
    if is_image_name(path) and not is_readable_name(path):
        return f"fastex does not read .{suffix_of(path)} files: convert it to TIFF, PNG or NIfTI"
    return f"damaged, or not a {FORMATS} image" if start else "the file is empty"
