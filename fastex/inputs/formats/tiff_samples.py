"""What a TIFF page's samples mean: greys, colours, bands, alpha and nodata."""

import html
import re
from typing import cast

import numpy as np
from tifffile import PHOTOMETRIC, TiffPage

from fastex.errors import FastexError
from fastex.inputs.formats.base import named
from fastex.inputs.formats.decoder import GREY, RGB, Plane, Purpose
from fastex.inputs.formats.planes import as_rgb, both, through_palette

_PREMULTIPLIED, _STRAIGHT = 1, 2  # Kinds of alpha.
_GDAL_METADATA, _GDAL_NODATA = 42112, 42113
_JPEG = (6, 7, 33007, 34892)  # Compressions whose decoder turns YCbCr into RGB,
_JPEG_2000 = (33003, 33004, 33005, 34712)  # as these do.
_MODES: dict[int, str] = {
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "YCbCr",
    PHOTOMETRIC.CIELAB: "LAB",
}
_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MASK, PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_RAMP_STEP = 8  # Neighbours in a display palette are closer than this; in a photograph's they are not.


def stated_alpha(page: TiffPage) -> tuple[int | None, bool]:
    """Which sample is marked as alpha, and whether its writer marks any fourth sample so, unasked."""
    extras = page.extrasamples
    if not extras:
        return (
            (3, True) if page.photometric == PHOTOMETRIC.RGB and page.samplesperpixel == 4 else (None, False)
        )
    for index, kind in enumerate(extras, page.samplesperpixel - len(extras)):
        if kind in (_PREMULTIPLIED, _STRAIGHT):
            first = page.parent.pages.first
            by_default = first.is_shaped or first.is_geotiff or first.is_gdal or first.is_ome
            return index, by_default and kind == _STRAIGHT and index == 3
    return None, False


class Samples:
    """Turns a page's stored numbers into a plane. With `alone`, each sample is a plane of its own."""

    def __init__(self, page: TiffPage, purpose: Purpose, alpha: int | None, alone: bool) -> None:
        if page.dtype is None or page.dtype.kind == "c":
            kind = "complex" if page.sampleformat in (5, 6) else f"{page.bitspersample}-bit"
            raise FastexError(f"fastex does not read {kind} TIFF samples: save it as integers or floats")
        self._page, self._purpose, self._alpha = page, purpose, alpha
        self.dtype = np.dtype({"?": "u1", "e": "f4"}.get(page.dtype.char, page.dtype))
        self._count = 1 if alone else page.samplesperpixel - (alpha is not None)
        self._nodata = _nodata(page) if _GDAL_NODATA in page.tags else None
        self.palette: np.ndarray | None = None
        self._mode, self._inverted, self.is_colour = "", False, False
        if page.photometric != PHOTOMETRIC.MINISBLACK and not alone:
            self._interpret(page)

    def _interpret(self, page: TiffPage) -> None:
        kind, first = page.photometric, page.parent.pages.first
        if kind == PHOTOMETRIC.MINISWHITE:
            # Microscopy programs save how they show an image, but measure the values beneath.
            # tifffile marks every boolean array so, and a page without the tag says nothing.
            as_stored = first.is_imagej or first.is_ome or (first.is_shaped and page.bitspersample == 1)
            self._inverted = self._purpose == "image" and not as_stored and 262 in page.tags
            if self._inverted and self.dtype.kind == "f":
                raise FastexError("its floats are marked as shown inverted: save it as min-is-black")
        elif kind == PHOTOMETRIC.PALETTE:
            if self._count == 1 and self._purpose != "labels" and not first.is_ome:
                self.palette = _palette(page, first.is_imagej)
            if self.palette is not None:
                self.dtype = self.palette.dtype
                self.is_colour = bool((self.palette != self.palette[0]).any())
        elif kind == PHOTOMETRIC.RGB or (kind == PHOTOMETRIC.YCBCR and _comes_as_rgb(page)):
            # GDAL marks any three bytes as RGB, also bands that are described as something else.
            bands = self._described() if _GDAL_METADATA in page.tags else RGB
            are_colours = tuple(name[0].upper() for name in bands) in (RGB, named(3))
            self.is_colour = self._count == 3 and are_colours
        elif kind in _MODES and page.bitspersample == 8 and self._count == 3 + (_MODES[kind] == "CMYK"):
            self._mode, self.is_colour = _MODES[kind], True
        elif kind not in _PLAIN and not (kind == PHOTOMETRIC.YCBCR and self._count == 1):
            name = getattr(kind, "name", kind)
            raise FastexError(f"fastex does not read {page.bitspersample}-bit {name} colours: save it as RGB")

    def names(self) -> tuple[str, ...]:
        if self.is_colour:
            return RGB
        return GREY if self._count == 1 else self._described()

    def _described(self) -> tuple[str, ...]:
        items = re.findall(r"<Item ([^>]*)>([^<]*)", self._page.tags.valueof(_GDAL_METADATA, ""))
        described = {
            int(band[1]): html.unescape(html.unescape(text))  # GDAL escapes twice.
            for attributes, text in items
            if 'role="description"' in attributes and (band := re.search(r'sample="(\d+)"', attributes))
        }
        bands = range(self._page.samplesperpixel)
        return named(self._count, [described.get(band) for band in bands if band != self._alpha])

    def plane(self, values: np.ndarray, written: np.ndarray | None) -> Plane:
        valid, bits = None, self._page.bitspersample
        if values.dtype.char in "?e":
            values = values.astype("u1" if values.dtype == bool else "f4")
        if self._alpha is not None:
            opacity = values[self._alpha : self._alpha + 1]
            values = values[:-1] if self._alpha == self._count else np.delete(values, self._alpha, 0)
            valid = None if self._purpose == "labels" else both(None, opacity != 0)
            if _PREMULTIPLIED in self._page.extrasamples:
                values = _straightened(values, opacity)
        if self._nodata is not None:
            if written is not None:
                values = np.where(written[: len(values)], values, self._nodata)
            valid = both(valid, values != self._nodata if self._nodata == self._nodata else ~np.isnan(values))
        if self.palette is not None:
            shown = through_palette(values[0], self.palette, self._purpose)
            return shown._replace(valid=valid)
        if self._mode:
            valid = valid if valid is None else cast(np.ndarray, valid.all(axis=0, keepdims=True))
            return Plane(as_rgb(self._mode, values), valid, True)
        if self._inverted:
            values = values ^ values.dtype.type(2**bits - 1) if values.dtype.kind == "u" else ~values
        if bits in (1, 2, 4) and self._purpose == "image":
            values = values * np.uint8(255 // (2**bits - 1))
        return Plane(values, valid, self.is_colour)


def _comes_as_rgb(page: TiffPage) -> bool:
    return page.planarconfig == 1 and page.compression in _JPEG + _JPEG_2000


def _nodata(page: TiffPage) -> np.generic | None:
    """GDAL's value in the page's type, or None if that cannot hold it. tifffile would say 0 then."""
    text = str(page.tags.valueof(_GDAL_NODATA)).strip().replace(",", ".")
    assert page.dtype is not None
    try:
        number = float(text)
    except ValueError:
        return None
    if page.dtype.kind == "f":
        greatest = float(np.finfo(page.dtype).max)  # Written with few digits, it may round to beyond itself.
        return page.dtype.type(min(max(number, -greatest), greatest) if np.isfinite(number) else number)
    if not number.is_integer():
        return None
    whole = int(text) if text.lstrip("-").isdigit() else int(number)
    limits = np.iinfo("u1" if page.dtype == bool else page.dtype)
    return limits.dtype.type(whole) if limits.min <= whole <= limits.max else None


def _palette(page: TiffPage, is_from_imagej: bool) -> np.ndarray | None:
    """Rows of red, green and blue bytes, or None if they only tint the values, as "Green" or "Fire" does."""
    if page.colormap is None:
        return None
    colours = np.reshape(page.colormap, (3, -1)).astype(int)
    colours >>= 8 if colours.max() > 255 else 0
    if is_from_imagej:
        is_tint = np.median(np.abs(np.diff(colours)).max(axis=0)) < _RAMP_STEP
    else:
        ramp = colours[:, -1:] * np.linspace(0, 1, colours.shape[1])
        is_tint = colours.shape[1] >= 256 and colours[:, -1].max() > 1 and np.abs(colours - ramp).max() <= 1
    return None if is_tint else colours.astype(np.uint8)


def _straightened(values: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    """Undo the multiplication by alpha, which darkens what is partly transparent."""
    if values.dtype.kind == "f":
        return values / np.where(opacity == 0, 1, opacity)
    greatest = np.iinfo(values.dtype).max
    straight = values * np.float64(greatest) // np.maximum(opacity, 1)
    return np.where(opacity == greatest, values, np.minimum(straight, greatest).astype(values.dtype))
