"""TIFF pages: Pillow where it is right, tifffile for the sample types that it cuts short or lacks."""

import functools
import itertools
import os
import re
from typing import IO, Any

import numpy as np

from fastex.errors import FastexError, import_extra
from fastex.inputs.arrays import check_shape
from fastex.inputs.formats import pillow_limit

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_SUBFILE_TYPE, _BITS, _PHOTOMETRIC, _ORIENTATION, _SAMPLE_FORMAT = 254, 258, 262, 274, 339
_DESCRIPTION, _COLOUR_MAP = 270, 320
_MIN_IS_WHITE, _MIN_IS_BLACK, _RGB = 0, 1, 2
_THUMBNAIL_OR_MASK = 0b101
_RAMP_STEP = 8 * 256  # Neighbours in a display palette are closer than this; in a photograph's they are not.


class Pages:
    def __init__(self, stream: IO[bytes], image: Any) -> None:
        self.stream, self.image = stream, image
        description = image.tag_v2.get(_DESCRIPTION) if image is not None else None
        kinds = self._pillow_kinds() if image is not None else None
        if kinds is None:
            self.image = None
            kinds = [page.subfiletype for page in self._deep_pages]
        if not kinds:
            raise FastexError("damaged: the TIFF has no pages")
        if self.image is None:
            description = self._deep_pages[0].description
        # ImageJ saves its look-up table, inverting or coloured, but measures the values beneath.
        self.is_from_imagej = str(description).startswith("ImageJ=")
        if len(kinds) == 1 and self.image is not None:
            self._check_unlisted_pages(str(description))
        self.numbers = [page for page, kind in enumerate(kinds) if not kind & _THUMBNAIL_OR_MASK] or [0]

    @pillow_limit.lifted()
    def _turn_to(self, page: int) -> None:
        self.image.seek(page)

    def _pillow_kinds(self) -> list[int] | None:
        kinds = []
        for page in itertools.count():
            try:
                self._turn_to(page)
            except EOFError:
                break
            except SyntaxError:
                return None
            kinds.append(self.image.tag_v2.get(_SUBFILE_TYPE, 0))
        return kinds

    def _check_unlisted_pages(self, description: str) -> None:
        """ImageJ lists only the first page of a stack over 4 GB."""
        tags = self.image.tag_v2
        stated = re.match(r"ImageJ=.*\nimages=(\d+)", description)
        count = int(stated[1]) if stated else 1
        # A page split off a stack may keep the description, but not the size.
        page_bytes = self.image.width * self.image.height * sum(tags.get(_BITS, (1,))) // 8
        if count > 1 and self.stream.seek(0, os.SEEK_END) >= count * page_bytes:
            raise FastexError(
                f"this ImageJ stack lists only the first of its {count:,} images: "
                "in Python, pass tifffile.memmap(path) as a stack"
            )

    @functools.cached_property
    def _deep_pages(self) -> Any:
        try:
            tifffile = import_extra("tifffile", "tiff")
        except FastexError as error:
            raise FastexError(f"Pillow cannot read this TIFF at its full depth; {error}") from error
        self.stream.seek(0)
        return tifffile.TiffFile(self.stream).pages

    def glance(self) -> tuple[int, bool]:
        if not self.pillow_reads(self.numbers[0]):
            page = self._deep_pages[self.numbers[0]]
            return page.imagelength * page.imagewidth, True
        return self.image.width * self.image.height, self.image.mode[0] in "IF"

    def pillow_reads(self, page: int) -> bool:
        """Turn to the page, and say whether Pillow decodes it exactly."""
        if self.image is None:
            return False
        self._turn_to(page)
        tags = self.image.tag_v2
        bits, unsigned = tags.get(_BITS, (1,))[0], tags.get(_SAMPLE_FORMAT, (1,))[0] == 1
        if self.image.mode[0] not in "IF":
            return bits <= 8 and unsigned
        if self.image.mode.startswith("I;16"):
            return True
        # It swaps the bytes of compressed big-endian samples twice, and reads uint32 as int32.
        return tags.prefix == b"II" and not unsigned and tags.get(_PHOTOMETRIC) != _MIN_IS_WHITE

    def has_display_palette(self) -> bool:
        """Whether the page's palette only tints its greys, as ImageJ's "Green" or "Fire" does."""
        if not self.is_from_imagej or self.image.mode != "P":
            return False
        steps = np.abs(np.diff(np.reshape(self.image.tag_v2[_COLOUR_MAP], (3, -1)))).max(axis=0)
        return bool(np.median(steps) < _RAMP_STEP)

    def correct(self, pixels: np.ndarray, as_stored: bool) -> np.ndarray:
        """Pillow inverts min-is-white pages up to 8 bits, and no deeper ones."""
        if self.image.tag_v2.get(_PHOTOMETRIC) != _MIN_IS_WHITE:
            return pixels
        return ~pixels if as_stored == (pixels.itemsize == 1) else pixels

    def read_deep(self, number: int, as_stored: bool) -> tuple[np.ndarray, int | None]:
        """Return a page's pixels and orientation."""
        page = self._deep_pages[number]
        check_shape((page.imagelength, page.imagewidth))
        from_white = page.photometric == _MIN_IS_WHITE and (as_stored or page.dtype.kind == "u")
        grey = page.samplesperpixel == 1 and (from_white or page.photometric == _MIN_IS_BLACK)
        if not grey and page.photometric != _RGB:
            raise FastexError(
                f"a TIFF page of {page.samplesperpixel} {page.dtype} samples per pixel and photometric type "
                f"{int(page.photometric)} is neither plain grey nor RGB: pass each channel as an array"
            )
        pixels = np.moveaxis(page.asarray(), 0, -1) if page.axes == "SYX" else page.asarray()
        if not grey and page.extrasamples[:1] == (0,):  # not alpha
            pixels = pixels[..., :3]
        check_shape(pixels.shape)
        return ~pixels if from_white and not as_stored else pixels, page.tags.valueof(_ORIENTATION)
