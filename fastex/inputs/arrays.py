"""Tell one image from a stack, a list or an iterator, and pair each image with its mask."""

import itertools
import math
import mmap
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastex.engine.batch import BATCH_PIXELS, MAX_PIXELS
from fastex.errors import FastexError
from fastex.inputs.levels import Frames, Range, extremes, settle

SAMPLE_IMAGES = 32
_END = object()


def spread(count: int, most: int = SAMPLE_IMAGES) -> list[int]:
    """Return the places of a fixed sample, spread evenly over `count` items."""
    taken = min(count, most)
    return [(2 * step + 1) * count // (2 * taken) for step in range(taken)]


def check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 and (len(shape) != 3 or shape[2] not in (1, 3, 4)):
        raise FastexError(f"an image must have shape (H, W), (H, W, 3) or (H, W, 4), not {shape}")
    if not 0 < shape[0] * shape[1] <= MAX_PIXELS:
        raise FastexError(f"an image must have 1 to {MAX_PIXELS:,} pixels; this one is {shape[0]}×{shape[1]}")


def as_array(item: Any) -> np.ndarray:
    if isinstance(item, str | os.PathLike):
        raise FastexError(f"expected an array, not the path {os.fspath(item)!r}: fastex.extract reads files")
    try:
        return item if isinstance(item, np.ma.MaskedArray) else np.asarray(item)
    except ValueError as error:
        raise FastexError(f"not an array: {error}") from error


def as_image(item: Any) -> np.ndarray:
    if hasattr(item, "getbands") and item.mode.partition(";")[0] not in ("1", "L", "I", "F", "RGB", "RGBA"):
        item = item.convert("RGBA")  # such a Pillow image's array holds palette indices or inks, not colours
    image = as_array(item)
    check_shape(image.shape)
    return image


def check_fits(overlay: tuple[int, ...], image: tuple[int, ...], what: str = "mask") -> None:
    if overlay != image[:2]:
        raise FastexError(f"the {what} has shape {overlay}, but the image is {image[0]}×{image[1]}")


def paired(image: np.ndarray, mask: Any) -> Frames:
    """Return one image and its mask, or None, as stacks of one."""
    if mask is None:
        return image[None], None
    inside = as_array(mask).astype(bool, copy=False)
    check_fits(inside.shape, image.shape)
    return image[None], inside[None]


def is_plane(overlay: Any) -> bool:
    """Is this one 2-D array, rather than one for each image?"""
    if isinstance(overlay, list | tuple):
        return (
            len(overlay) > 0
            and isinstance(overlay[0], list | tuple | np.ndarray)
            and np.ndim(overlay[0]) == 1
        )
    return len(overlay.shape) == 2 if hasattr(overlay, "shape") else hasattr(overlay, "getbands")


def one_each(items: Iterable[Any], overlays: Any, what: str = "mask") -> Iterator[tuple[Any, Any]]:
    """Pair items with their masks or label images: None, one for all, or one each."""
    if overlays is None or is_plane(overlays):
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


class Images(ABC):
    single: bool
    count: int | None  # None for an iterator
    channel_count: int

    @abstractmethod
    def frames(self) -> Iterator[Frames]:
        """Yield all the images, a few at a time."""

    @abstractmethod
    def sample(self) -> Iterator[Frames]:
        """Yield the fixed sample on which the data is judged."""

    def settle(self, value_range: Any) -> Range:
        """Resolve "auto", or judge the data once if no range is given."""
        survey = None if self.count is None else lambda: [extremes(self.frames())]
        return settle(value_range, self.sample(), survey)


class Stack(Images):
    """Images of one size in anything with a shape and slicing, read a slice at a time."""

    count: int

    def __init__(self, stack: Any, masks: Any, single: bool = False) -> None:
        if any(side is None or math.isnan(side) for side in stack.shape):
            raise FastexError("the stack's shape is unknown: call a Dask array's compute_chunk_sizes()")
        self.stack, self.single, self.count = stack, single, int(stack.shape[0])
        self.shape = tuple(map(int, stack.shape[1:]))
        check_shape(self.shape)
        self.channel_count = 3 if self.shape[2:] in ((3,), (4,)) else 1
        self.masks = self.spread_over(masks, "mask")
        self.itemsize = getattr(getattr(stack, "dtype", None), "itemsize", 1)
        self.step = max(1, BATCH_PIXELS // (math.prod(self.shape) * self.itemsize))

    def spread_over(self, overlays: Any, what: str) -> Any:
        """Return a stack with one mask or label image for each image."""
        if overlays is None:
            return None
        if is_plane(overlays):
            plane = as_array(overlays)
            overlays = np.broadcast_to(plane, (self.count, *plane.shape))
        if len(overlays.shape) != 3 or overlays.shape[0] != self.count:
            raise FastexError(f"the {what} has shape {overlays.shape}, not {(self.count, *self.shape[:2])}")
        check_fits(tuple(overlays.shape[1:]), self.shape, what)
        return overlays

    def read(self, start: int, stop: int) -> Frames:
        images = read_slice(self.stack, start, stop)
        return images, None if self.masks is None else read_slice(self.masks, start, stop).astype(
            bool, copy=False
        )

    def frames(self) -> Iterator[Frames]:
        return (
            self.read(start, min(start + self.step, self.count)) for start in range(0, self.count, self.step)
        )

    def sample(self) -> Iterator[Frames]:
        if getattr(self.stack, "dtype", None) != np.uint8:
            yield from (self.read(place, place + 1) for place in spread(self.count))


class Series(Images):
    """Images of any sizes in a list, or in an iterator, which is read once."""

    single = False

    def __init__(self, images: Iterable[Any], masks: Any) -> None:
        self.count = len(images) if isinstance(images, list | tuple) else None
        self.rest = ((self.keep(as_image(image)), self.keep(mask)) for image, mask in one_each(images, masks))
        self.head: list[tuple[np.ndarray, Any]] = []
        pixels = 0
        for pair in self.rest:
            self.head.append(pair)
            pixels += pair[0].size
            if self.count is None and (len(self.head) == SAMPLE_IMAGES or pixels > 4 * BATCH_PIXELS):
                break
        colour = any(image.shape[2:] in ((3,), (4,)) for image, _ in self.head)
        self.channel_count = 3 if colour or self.count is None else 1

    def keep(self, item: Any) -> Any:
        """Return an array that stays as it is: an iterator may fill the same buffer with its next image."""
        if item is None:
            return None
        return as_array(item) if self.count is not None else as_array(item).copy()

    def pairs(self) -> Iterator[tuple[np.ndarray, Any]]:
        return itertools.chain(self.head, self.rest)

    def frames(self) -> Iterator[Frames]:
        return itertools.starmap(paired, self.pairs())

    def sample(self) -> Iterator[Frames]:
        """An iterator's sample is its first images."""
        deep = [
            (image, mask)
            for image, mask in self.head
            if image.dtype != np.uint8 and (mask is None or mask.shape == image.shape[:2])
        ]
        return (paired(*deep[place]) for place in spread(len(deep)))


def open_images(images: Any, masks: Any) -> Stack | Series:
    if isinstance(images, str | os.PathLike) or hasattr(images, "getbands"):
        images = as_image(images)
    elif isinstance(images, list | tuple) and is_plane(images):
        images = as_array(images)
    elif isinstance(images, np.ndarray) and images.dtype == object and images.ndim == 1:
        images = list(images)
    if not hasattr(images, "shape"):
        if not isinstance(images, Iterable):
            raise FastexError(f"expected an image, a stack or a list of images, not {type(images).__name__}")
        return Series(images, masks)
    shape = tuple(images.shape)
    if not 2 <= len(shape) <= 4:
        raise FastexError(
            f"expected an image (H, W) or a stack (N, H, W), with or without colour, not {shape}"
        )
    single = len(shape) == 2 or (len(shape) == 3 and shape[2] in (3, 4) and shape[1] > 4)
    if single:
        check_shape(shape)
        images = as_array(images)[None]
    if masks is None or is_plane(masks) or hasattr(masks, "shape"):
        return Stack(images, masks, single)
    opaque = np.ones(images.shape[1:3], bool)
    listed = [
        opaque if mask is None else as_array(mask) for _, mask in one_each(range(images.shape[0]), masks)
    ]
    for mask in listed:
        check_fits(mask.shape, images.shape[1:])
    return Stack(images, np.array(listed, bool).reshape(-1, *opaque.shape), single)
