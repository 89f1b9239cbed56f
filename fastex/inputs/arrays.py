"""One image, a stack, a list or an iterator, with each image paired with its mask."""

import itertools
import math
import mmap
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastex.engine.batch import BATCH_PIXELS
from fastex.errors import FastexError
from fastex.inputs.formats.decoder import GREY, RGB
from fastex.inputs.images import Axes, Images, batch_bytes
from fastex.inputs.layouts import Layout, as_mask, layout_of

_HEAD_IMAGES = 32
_END = object()


def as_array(item: Any) -> np.ndarray:
    if isinstance(item, str | os.PathLike):
        raise FastexError(f"expected an array, not the path {os.fspath(item)!r}: fastex.extract reads files")
    if hasattr(item, "numblocks"):  # `np.asarray` would drop a Dask array's mask.
        item = item.compute()
    elif hasattr(item, "get_fdata"):
        raise FastexError("a nibabel image is not an array: give its path to extract, or its get_fdata()")
    try:
        array = item if isinstance(item, np.ma.MaskedArray) else np.asarray(item)
    except ValueError as error:
        raise FastexError(f"not an array: {error}") from error
    return without_fill(array, item) if hasattr(item, "dims") else array


def without_fill(pixels: Any, labelled: Any) -> Any:
    """Mask an xarray's pixels where it has no data. Unless it was opened as masked, it only declares that."""
    nodata = labelled.attrs.get("_FillValue")
    if nodata is None or np.isnan(nodata):
        return pixels
    return (
        pixels.map_blocks(np.ma.masked_equal, nodata)
        if hasattr(pixels, "numblocks")
        else np.ma.masked_equal(pixels, nodata)
    )


def aligned(overlay: Any, image: Any) -> Any:
    """An xarray's mask or label image, whose axes may come in another order, in the order of the image's."""
    if not hasattr(overlay, "dims"):
        return overlay
    return overlay.transpose(..., *(name for name in getattr(image, "dims", ()) if name in overlay.dims))


def as_image(item: Any) -> np.ndarray:
    if type(item) is np.ndarray:
        return item
    if not hasattr(item, "getbands") or item.mode.partition(";")[0] in ("1", "L", "I", "F", "RGB"):
        return as_array(item)
    # Such a Pillow image's array may hold palette indices or inks, and its last band is known to be alpha.
    pixels = np.asarray(item.convert("RGBA"))
    return np.ma.array(pixels[..., :3], mask=(pixels[..., 3:] == 0).repeat(3, axis=2))


def check_fits(overlay: tuple[int, ...], image: tuple[int, ...], what: str = "mask") -> None:
    if overlay != image:
        raise FastexError(f"the {what} has shape {overlay}, but the image {image}")


def is_plane(overlay: Any, ndim: int = 2) -> bool:
    """Is this one array of `ndim` axes, rather than one for each image?"""
    if isinstance(overlay, list | tuple):
        first = overlay[0] if overlay else None
        return ndim == 2 and isinstance(first, list | tuple | np.ndarray) and np.ndim(first) == 1
    return len(overlay.shape) == ndim if hasattr(overlay, "shape") else hasattr(overlay, "getbands")


def one_each(
    items: Iterable[Any], overlays: Any, what: str = "mask", ndim: int = 2
) -> Iterator[tuple[Any, Any]]:
    """Pair items with their masks or label images: None, one for all, or one each."""
    if overlays is None or is_plane(overlays, ndim):
        yield from zip(items, itertools.repeat(overlays))
        return
    if isinstance(overlays, str) or not (isinstance(overlays, Iterable) or hasattr(overlays, "shape")):
        raise FastexError(f"a {what} must be an array, or a list of arrays, not {type(overlays).__name__}")
    for item, overlay in itertools.zip_longest(items, overlays, fillvalue=_END):
        if item is _END or overlay is _END:
            raise FastexError(f"there are {'more' if item is _END else 'fewer'} {what}s than images")
        yield item, overlay


def read_slice(stack: Any, start: int, stop: int) -> np.ndarray:
    """Read part of anything with slicing."""
    if isinstance(stack, np.memmap) and stack.mode in ("r", "r+", "w+") and hasattr(mmap, "MADV_DONTNEED"):
        # Pages read earlier would otherwise count as this process's memory until the map is closed.
        stack._mmap.madvise(mmap.MADV_DONTNEED)  # type: ignore[attr-defined]
    return as_array(stack[start:stop])


def one_image(image: np.ndarray, layout: Layout, mask: Any, labels: Any, item: int) -> Images:
    if mask is not None:
        check_fits(mask.shape, layout.sides)
        mask = mask[None]
    if labels is not None:
        check_fits(labels.shape, layout.sides, "label image")
        labels = labels[None]
    return layout.images(image[None], mask, labels, item)


class Stack:
    """Images of one size in anything with a shape and slicing, read a slice at a time."""

    def __init__(self, stack: Any, layout: Layout, masks: Any) -> None:
        if layout.single:
            stack = stack[None] if hasattr(stack, "numblocks") else as_array(stack)[None]
        elif layout.channel_axis == -len(stack.shape):
            if not hasattr(stack, "__array_function__") and not hasattr(stack, "dims"):
                raise FastexError("a stack on disk needs its images on the first axis: load it, or use Dask")
            stack = (
                stack.transpose(*stack.dims[1::-1], ...)
                if hasattr(stack, "dims")
                else np.moveaxis(stack, 0, 1)
            )
            layout = layout._replace(channel_axis=1 - len(stack.shape))
        self.stack, self.layout, self.count = stack, layout, int(stack.shape[0])
        self.single, self.channels = layout.single, layout.channels
        self.masks = self.spread_over(masks, "mask")
        self.image_bytes = math.prod(stack.shape[1:]) * getattr(getattr(stack, "dtype", None), "itemsize", 1)

    def spread_over(self, overlays: Any, what: str) -> Any:
        """Return a stack with one mask or label image for each image."""
        sides = self.layout.sides
        if overlays is None:
            return None
        if is_plane(overlays, len(sides)):
            if not hasattr(overlays, "numblocks"):
                overlays = as_mask(as_array(overlays)) if what == "mask" else as_array(overlays)
            check_fits(overlays.shape, sides, what)
            return overlays[None] if self.count == 1 else np.broadcast_to(overlays, (self.count, *sides))
        if not hasattr(overlays, "shape"):
            opaque = np.ones(sides, bool)
            listed = [
                opaque if one is None else as_mask(as_array(one))
                for _, one in one_each(range(self.count), overlays)
            ]
            for one in listed:
                check_fits(np.shape(one), sides, what)
            return np.array(listed, bool).reshape(-1, *sides)
        if tuple(overlays.shape) != (self.count, *sides):
            raise FastexError(
                f"the {what} has shape {overlays.shape}, not {(self.count, *sides)[self.single :]}"
            )
        return overlays

    def slices(self) -> Iterator[tuple[int, int]]:
        step = max(1, batch_bytes(len(self.layout.sides)) // self.image_bytes)
        return ((start, min(start + step, self.count)) for start in range(0, self.count, step))

    def images(self) -> Iterator[Images]:
        for start, stop in self.slices():
            masks = None if self.masks is None else read_slice(self.masks, start, stop)
            yield self.layout.images(read_slice(self.stack, start, stop), masks, None, start)


class Series:
    """Images of any sizes in a list, or in an iterator, which is read once."""

    single = False

    def __init__(self, images: Iterable[Any], masks: Any, axes: Axes) -> None:
        self.count, self.axes = len(images) if isinstance(images, list | tuple) else None, axes
        self.rest = (self._entry(*pair) for pair in one_each(images, masks, ndim=axes.ndim))
        self.head: list[tuple[Any, Layout | FastexError, Any]] = []
        pixels = 0
        for entry in self.rest:
            self.head.append(entry)
            if self.count is None:
                pixels += np.size(entry[0])
                if len(self.head) == _HEAD_IMAGES or pixels > 4 * BATCH_PIXELS:
                    break
        seen = (layout.channels for _, layout, _ in self.head if isinstance(layout, Layout))
        may_turn_colour = self.count is None and axes.channels == "each" and axes.channel_axis == "auto"
        self.channels = next((names for names in seen if names != GREY), RGB if may_turn_colour else GREY)

    def _entry(self, item: Any, mask: Any) -> tuple[Any, Layout | FastexError, Any]:
        """An image, its layout and its mask. In an iterator, which cannot be mended, a fault is kept."""
        try:
            image = as_image(item) if self.count is not None else as_image(item).copy()
            layout = layout_of(item if hasattr(item, "dims") else image, self.axes, alone=True)
            return image, layout, self.keep(mask)
        except FastexError as error:
            if self.count is not None:
                raise
            return None, error, None

    def keep(self, item: Any) -> Any:
        """Return an array that stays as it is: an iterator may fill the same buffer with its next image."""
        if item is None:
            return None
        return as_array(item) if self.count is not None else as_array(item).copy()

    def entries(self) -> Iterator[tuple[Any, Layout | FastexError, Any]]:
        return itertools.chain(self.head, self.rest)

    def images(self) -> Iterator[Images]:
        for item, (image, layout, mask) in enumerate(self.entries()):
            if isinstance(layout, FastexError):
                raise layout
            yield one_image(image, layout, mask, None, item)


def open_images(images: Any, masks: Any, axes: Axes) -> Stack | Series:
    if isinstance(images, str | os.PathLike) or hasattr(images, "getbands"):
        images = as_image(images)
        return Stack(images, layout_of(images, axes._replace(channel_axis="auto"), alone=True), masks)
    if isinstance(images, list | tuple) and is_plane(images):
        images = as_array(images)
    elif isinstance(images, np.ndarray) and images.dtype == object and images.ndim == 1:
        images = list(images)
    if hasattr(images, "shape"):
        return Stack(images, layout_of(images, axes), aligned(masks, images))
    if not isinstance(images, Iterable):
        raise FastexError(f"expected an image, a stack or a list of images, not {type(images).__name__}")
    return Series(images, masks, axes)
