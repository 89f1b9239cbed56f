"""Images of any sizes in one buffer: the only form in which pixels reach a kernel."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fastex.errors import FastexError

MAX_PIXELS = 2**31 - 1
"""The most pixels in one image; no counter overflows below it."""

BATCH_PIXELS = 2**24

_NO_MASKS = np.empty(0, np.uint8)


class _HasLeastSize(Protocol):
    def check_size(self, rows: int, columns: int) -> None: ...


@functools.lru_cache(maxsize=64)
def _single_frame(height: int, width: int, masked: bool) -> np.ndarray:
    return frames_of(np.array([(height, width)]), masked)


def frames_of(shapes: np.ndarray, masked: bool | Sequence[bool]) -> np.ndarray:
    """For each image: its start, height, width, whether it is masked, and its depth."""
    sizes = shapes[:, 0] * shapes[:, 1]
    if sizes.max(initial=0) > MAX_PIXELS:
        raise FastexError(
            f"an image has {sizes.max():,} pixels and the limit is {MAX_PIXELS:,}; cut it into tiles"
        )
    frames = np.ones((len(shapes), 5), np.int64)
    frames[:, 0], frames[:, 1:3], frames[:, 3] = np.cumsum(sizes) - sizes, shapes, masked
    return frames


@dataclass(slots=True)
class Batch:
    """Grey images with optional masks. Masked images are cropped to their masks' bounding boxes."""

    pixels: np.ndarray
    masks: np.ndarray  # Laid out as `pixels`; empty when no image has one.
    frames: np.ndarray
    least: tuple[tuple[int, int], ...]  # The shapes of the lowest and the narrowest image given unmasked.

    @classmethod
    def of_stack(cls, stack: np.ndarray, masks: np.ndarray | None = None) -> "Batch":
        count, shape, masked = len(stack), stack.shape[1:], masks is not None
        frames = (
            _single_frame(*shape, masked)
            if count == 1
            else frames_of(np.broadcast_to(shape, (count, 2)), masked)
        )
        if masks is None:
            return cls(stack.ravel(), _NO_MASKS, frames, (shape,))
        # A comparison, since Pillow's booleans hold 255 for true.
        inside = np.not_equal(masks.view(np.uint8) if masks.dtype == bool else masks, 0, order="C")
        return cls.cropped(stack.flatten(), inside.ravel(), frames.copy(), ())

    @classmethod
    def of_images(
        cls, images: Sequence[np.ndarray], masks: Sequence[np.ndarray | None] | None = None
    ) -> "Batch":
        shapes = np.array([image.shape for image in images], np.int64).reshape(-1, 2)
        frames = frames_of(shapes, False if masks is None else [mask is not None for mask in masks])
        plain = shapes[frames[:, 3] == 0]
        least = tuple(map(tuple, plain[plain.argmin(axis=0)].tolist())) if len(plain) else ()
        pixels = np.concatenate([_NO_MASKS, *images], axis=None)
        if masks is None or len(plain) == len(images):
            return cls(pixels, _NO_MASKS, frames, least)
        inside = np.zeros(len(pixels), bool)
        for start, mask in zip(frames[:, 0].tolist(), masks, strict=True):
            if mask is not None:
                np.not_equal(mask, False, out=inside[start : start + mask.size].reshape(mask.shape))
        return cls.cropped(pixels, inside, frames, least)

    @classmethod
    def cropped(
        cls, pixels: np.ndarray, inside: np.ndarray, frames: np.ndarray, least: tuple[tuple[int, int], ...]
    ) -> "Batch":
        from fastex_kernels.loops.regions import crop_to_masks

        crop_to_masks.call(0, pixels, inside.view(np.uint8), frames)
        return cls(pixels, inside.view(np.uint8), frames, least)

    def __len__(self) -> int:
        return len(self.frames)

    def check_sizes(self, descriptor: _HasLeastSize) -> None:
        """Raise if an image that came without a mask is too small for `descriptor`."""
        for shape in self.least:
            descriptor.check_size(*shape)
