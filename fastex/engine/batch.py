"""Images of any sizes in one buffer: the only form in which pixels reach a kernel."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastex.errors import FastexError

MAX_PIXELS = 2**31 - 1
"""The most pixels in one image or volume; no counter overflows below it."""

BATCH_PIXELS = 2**24

NO_MASKS = np.empty(0, np.uint8)


def frames_of(shapes: np.ndarray, masked: bool | Sequence[bool] | np.ndarray) -> np.ndarray:
    """For each shape of an image or volume: its start, height, width, whether it is masked, and depth."""
    depths = shapes[:, 0] if shapes.shape[1] == 3 else 1
    sizes = shapes[:, -2] * shapes[:, -1] * depths
    if sizes.max(initial=0) > MAX_PIXELS:
        raise FastexError(
            f"an image has {sizes.max():,} pixels and the limit is {MAX_PIXELS:,}; cut it into tiles"
        )
    frames = np.empty((len(shapes), 5), np.int64)
    frames[:, 0], frames[:, 1:3] = sizes.cumsum() - sizes, shapes[:, -2:]
    frames[:, 3], frames[:, 4] = masked, depths
    return frames


@functools.lru_cache(maxsize=64)
def _single_frame(shape: tuple[int, ...], masked: bool) -> np.ndarray:
    return frames_of(np.array([shape]), masked)


def stack_frames(shape: tuple[int, ...], masked: bool) -> np.ndarray:
    """The frames of a stack of this shape. They may be shared, so they must not be changed."""
    if shape[0] == 1:
        return _single_frame(shape[1:], masked)
    return frames_of(np.full((shape[0], len(shape) - 1), shape[1:]), masked)


@dataclass(slots=True)
class Batch:
    """Images or volumes with optional masks.

    A descriptor gets uint8 greys, with each masked image cropped to its mask's bounding box. Before that,
    a batch holds one channel's stored values.
    """

    pixels: np.ndarray
    masks: np.ndarray  # 0 or 1, laid out as `pixels`; empty when no image has one.
    frames: np.ndarray

    @classmethod
    def of_stack(cls, stack: np.ndarray) -> "Batch":
        return cls(stack.ravel(), NO_MASKS, stack_frames(stack.shape, False))

    def __len__(self) -> int:
        return len(self.frames)
