"""From what callers pass to batches of uint8 images and masks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastex.engine.batch import BATCH_PIXELS, Batch
from fastex.errors import FastexError
from fastex.inputs.arrays import Images, open_images
from fastex.inputs.levels import Frames, Range, check_channels, to_grey

__all__ = ["grey_batches", "grey_image", "pack"]


def grey_batches(
    images: Any, mask: Any, value_range: Any, channels: str
) -> tuple[bool, int, Iterator[Batch]]:
    """Return whether `images` is a single image, the batch entries per image, and the batches."""
    plain = type(images) is np.ndarray and images.ndim == 2 and images.dtype == np.uint8
    if plain and images.size and value_range is None and channels == "luma":
        # The commonest small calls, which must cost next to nothing.
        if mask is None:
            return True, 1, iter((Batch.of_stack(images[None], None),))
        if type(mask) is np.ndarray and mask.dtype == bool and mask.shape == images.shape:
            return True, 1, iter((Batch.of_stack(images[None], mask[None]),))
    check_channels(channels)
    opened = open_images(images, mask)
    settled = opened.settle(value_range)
    count = opened.channel_count if channels == "each" else 1
    whole = type(images) is np.ndarray and images.ndim == 3 and images.dtype == np.uint8 and not opened.single
    if whole and images.flags.c_contiguous and mask is None and value_range is None:
        return False, 1, iter((Batch.of_stack(images, None),))  # Nothing is copied, so nothing need be cut.
    return opened.single, count, _batches(opened, settled, count)


def grey_image(image: Any, mask: Any = None, value_range: Any = None) -> tuple[np.ndarray, np.ndarray | None]:
    """Return one image's greys, and which pixels are inside (None for all)."""
    opened = open_images(image, mask)
    if not opened.single:
        raise FastexError("this takes one image, of shape (H, W) or (H, W, 3), not a stack or a list")
    greys, inside = to_grey(*next(opened.frames()), opened.settle(value_range), 1)
    return greys[0], None if inside is None else inside[0]


def pack(parts: list[Frames]) -> Batch:
    """Join grey stacks, each with its masks or None, into one batch."""
    if len(parts) == 1:
        return Batch.of_stack(*parts[0])
    images = [image for greys, _ in parts for image in greys]
    if all(inside is None for _, inside in parts):
        return Batch.of_images(images, None)
    masks: list[np.ndarray | None] = []
    for greys, inside in parts:
        masks.extend([None] * len(greys) if inside is None else inside)
    return Batch.of_images(images, masks)


def _batches(opened: Images, value_range: Range, channel_count: int) -> Iterator[Batch]:
    parts: list[Frames] = []
    pixels = 0
    for frames in opened.frames():
        part = to_grey(*frames, value_range, channel_count)
        if parts and pixels + part[0].size > BATCH_PIXELS:
            yield pack(parts)
            parts, pixels = [], 0
        parts.append(part)
        pixels += part[0].size
    if parts:
        yield pack(parts)
