"""Masks and label images that go with image files."""

import contextlib
import os
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.arrays import check_fits
from fastex.inputs.formats.images import ImageFile, reason_of
from fastex.inputs.sources.matching import MASK, Overlay
from fastex.inputs.sources.stamps import array_state, file_state


def overlay_state(overlay: Overlay) -> Any:
    if isinstance(overlay, str):
        return overlay, file_state(overlay)
    return str(overlay) if isinstance(overlay, FastexError) else array_state(overlay)


class OverlayReader:
    """Gives an image file's overlay page by page. A single page serves all of the image's."""

    def __init__(self, overlay: Overlay, what: str) -> None:
        self.overlay, self.what = overlay, what
        self.file: ImageFile | None = None

    def close(self) -> None:
        if self.file:
            self.file.stream.close()

    def read(self, place: int, page_count: int, shape: tuple[int, ...]) -> np.ndarray | None:
        """Return the overlay of an image of this shape, as a stack of one."""
        if isinstance(self.overlay, FastexError):
            raise FastexError(str(self.overlay))
        if self.overlay is None:
            return None
        plane = (
            self._decode(self.overlay, place, page_count) if isinstance(self.overlay, str) else self.overlay
        )
        check_fits(plane.shape, shape, self.what)
        return (plane.astype(bool, copy=False) if self.what == MASK else plane)[None]

    def _decode(self, path: str, place: int, page_count: int) -> np.ndarray:
        try:
            file = self.file = self.file or ImageFile(path)
            if len(file.pages) not in (1, page_count):
                raise FastexError(f"it has {len(file.pages)} pages, but the image has {page_count}")
            page = file.pages[place if len(file.pages) > 1 else 0]
            plane = _read_mask(file, page) if self.what == MASK else _read_labels(file, page)
        except Exception as error:
            raise FastexError(f"{self.what} {os.path.basename(path)}: {reason_of(error)}") from error
        if len(file.pages) == 1:
            self.overlay = plane
        return plane


def read_mask(path: str, shape: tuple[int, ...]) -> np.ndarray:
    """Return the mask in a file, for one image of this shape."""
    with contextlib.closing(OverlayReader(path, MASK)) as reader:
        masks = reader.read(0, 1, shape)
    assert masks is not None
    return masks[0]


def _read_mask(file: ImageFile, page: int) -> np.ndarray:
    if file.format == "JPEG":  # compression leaves faint non-zero ripples outside every edge
        greys = file.read(page, "luma")
        return (greys if greys.ndim == 2 else greys.max(axis=2)) > greys.max() // 2
    pixels = file.read(page, "uninverted")
    if pixels.ndim == 2:
        return pixels != 0
    inside = np.logical_and(pixels[..., :3].any(axis=2), pixels[..., 3:].all(axis=2))
    if file.mode == "P" and inside.all() and (indices := file.read(page, "numbers")).any():
        return indices != 0  # drawn on a background that is not black
    return inside


def _read_labels(file: ImageFile, page: int) -> np.ndarray:
    if file.format == "JPEG":
        raise FastexError("JPEG compression changes labels: save it as PNG or TIFF")
    pixels = file.read(page, "numbers")
    if pixels.ndim == 2:
        return pixels != 0 if file.mode == "1" else pixels
    if (pixels[..., 1:3] != pixels[..., :1]).any():
        raise FastexError("it is in colour: save the label numbers as a grey or palette image")
    return pixels[..., 0]
