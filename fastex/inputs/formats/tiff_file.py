"""Every TIFF, through tifffile."""

import os
from typing import IO

import numpy as np
from tifffile import TiffFile, TiffPage

from fastex.errors import FastexError
from fastex.inputs.formats.base import Opened, check_size
from fastex.inputs.formats.decoder import Plane, Properties, Purpose, Window, is_plainly_alpha
from fastex.inputs.formats.planes import both, cropped, stored_window, upright, upright_shape
from fastex.inputs.formats.stack import Stack
from fastex.inputs.formats.tiff_axes import (
    MASK,
    REDUCED,
    Stored,
    is_slide,
    layout_of,
    page_at,
    shape_and_axes,
)
from fastex.inputs.formats.tiff_pixels import Part, chunk_of, read_part
from fastex.inputs.formats.tiff_samples import Samples, stated_alpha

_ORIENTATION = 274
_MOST_TRAILING_CHANNELS = 64
_JUDGED_WHOLE = 2**22  # Pixels. In a larger page, alpha is judged on a grid of windows.


def open_tiff(stream: IO[bytes], path: str, purpose: Purpose) -> Opened:
    file = TiffFile(stream, is_lsm=False, is_scanimage=False, is_ndpi=False)
    if not file.pages:
        raise FastexError("damaged: the TIFF is cut short, or has no pages")
    tiff = Tiff(file, stream, path, purpose)
    return (len(tiff.properties.places) > 1 and _across_pages(file, stream)) or tiff


def _across_pages(file: TiffFile, stream: IO[bytes]) -> Stack | None:
    """tifffile stores (H, W, channels), unless there are 3 or 4, as H pages that are a few pixels wide."""
    first = file.pages.first
    shape, axes, _ = shape_and_axes(first)
    if len(shape) < 3 or first.shape != tuple(shape[-2:]) or np.prod(shape[:-2]) != len(file.pages):
        return None
    if (
        not axes
        and len(shape) == 3
        and shape[2] <= _MOST_TRAILING_CHANNELS
        and min(shape[:2]) > (2 if shape[2] < 16 else 3) * shape[2]
    ):
        axes = "YXS"
    if "Y" not in axes or "X" not in axes or axes.endswith(("YX", "XY")):
        return None
    assert first.dtype is not None
    return Stack(axes, shape, first.dtype, lambda: file.asarray().reshape(shape), stream)


class Tiff(Opened):
    def __init__(self, file: TiffFile, stream: IO[bytes], path: str, purpose: Purpose) -> None:
        self._file, self._stream, self._purpose = file, stream, purpose
        layout = layout_of(file, path)
        self._planes = layout.planes
        self._alpha_is_true: bool | None = None
        self._side_mask = path + ".msk" if os.access(path + ".msk", os.F_OK) else None
        self._side_file: TiffFile | None = None
        self._turn_to(self._planes[0])
        page, samples = self._page, self._samples
        shape, chunk = (page.imagelength, page.imagewidth), chunk_of(page)
        in_parts = (chunk[0] < shape[0] or chunk[1] < shape[1]) and not self._needs_all
        self.properties = Properties(
            upright_shape(shape, self._orientation),
            samples.dtype,
            samples.names(),
            samples.is_colour,
            layout.places(),
            layout.channels,
            upright_shape(chunk, self._orientation) if in_parts else None,
            layout.geometry,
            1 < self._orientation <= 8,
        )

    def close(self) -> None:
        self._file.close()
        self._stream.close()
        if self._side_file:
            self._side_file.close()

    def _turn_to(self, stored: Stored) -> None:
        page = page_at(self._file, stored.page)
        if not any(page.databytecounts) and self._file.is_shaped and not page.is_geotiff:
            raise FastexError("damaged: the TIFF's pixels were never written")
        alone = stored.sample is not None
        alpha, is_doubtful = stated_alpha(page) if page.samplesperpixel > 1 and not alone else (None, False)
        if is_doubtful and alpha is not None and self._purpose == "image":
            if self._alpha_is_true is None:  # Judged once, so that all planes have the same samples.
                self._alpha_is_true = _holds_alpha(page, alpha)
            alpha = alpha if self._alpha_is_true else None
        self._samples = Samples(page, self._purpose, alpha, alone)
        self._page, self._number = page, stored.page
        self._orientation = int(page.tags.valueof(_ORIENTATION, 1))
        self._masks = (
            self._masks_of(page) if self._side_mask or len(self._file.pages) > len(self._planes) else []
        )
        # The rule for a palette mask goes by the colours that the whole of it uses.
        self._needs_all = self._purpose == "mask" and self._samples.palette is not None

    def _masks_of(self, page: TiffPage) -> list[TiffPage]:
        """GDAL keeps a mask on a later page, or in a file beside this one."""
        masks, size = [], page.shaped[2:4]
        for number in range(self._number + 1, len(self._file.pages)):
            later = page_at(self._file, number)
            if not later.subfiletype & (MASK | REDUCED):
                break
            if later.subfiletype & MASK and later.shaped[2:4] == size:
                masks.append(later)
        if self._side_mask and self._number == 0:
            try:
                self._side_file = self._side_file or TiffFile(self._side_mask)
                side = page_at(self._side_file, 0)
            except Exception as error:
                raise FastexError(f"its mask file {os.path.basename(self._side_mask)} is damaged") from error
            if side.shaped[2:4] != size or side.samplesperpixel not in (1, page.samplesperpixel):
                raise FastexError(f"its mask file {os.path.basename(self._side_mask)} is of another size")
            masks.append(side)
        return masks

    def decode(self, plane: int, window: Window | None, threads: int) -> Plane:
        stored = self._planes[plane]
        if stored.page != self._number:
            self._turn_to(stored)
        page, orientation = self._page, self._orientation
        shape = page.imagelength, page.imagewidth
        rows, columns = stored_window(None if self._needs_all else window, shape, orientation)
        check_size(
            len(rows),
            len(columns),
            ": measure it in tiles, with tile= (--tile)" * bool(self.properties.chunk),
        )
        values, written = read_part(page, Part(rows, columns, stored.layer, stored.sample), threads)
        result = self._samples.plane(values, written)
        if self._masks or written is not None:
            valid, count = result.valid, len(result.values)
            others = [read_part(mask, Part(rows, columns), threads)[0] != 0 for mask in self._masks]
            # GDAL leaves out tiles of zeros, and a microscope those that it did not scan.
            if written is not None and (self._file.is_ome or is_slide(self._file.pages.first)):
                others.append(written)
            for other in others:
                valid = both(valid, other if len(other) == count else other.all(axis=0, keepdims=True))
            result = result._replace(valid=valid)
        result = upright(result, orientation)
        return cropped(result, window) if self._needs_all else result


def _holds_alpha(page: TiffPage, sample: int) -> bool:
    height, width = page.imagelength, page.imagewidth
    parts = [Part(range(height), range(width))]
    if height * width > _JUDGED_WHOLE and chunk_of(page)[0] < height:
        spans = [[range(size)[size * step // 8 :][:128] for step in range(1, 8)] for size in (height, width)]
        across = spans[1] if page.is_tiled else [range(width)]
        parts = [Part(rows, columns) for rows in spans[0] for columns in across]
    check_size(len(parts[0].rows), len(parts[0].columns))
    fourth = np.concatenate([read_part(page, part, 1)[0][sample].ravel() for part in parts])
    return is_plainly_alpha(fourth) or (page.is_geotiff and not fourth.any())
