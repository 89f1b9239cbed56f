"""Images of any sizes in one buffer: the only form in which pixels reach a kernel."""

import functools
from collections.abc import Iterator, Sequence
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
    return _frames(np.array([(height, width)]), masked)


def _frames(shapes: np.ndarray, masked: bool | Sequence[bool]) -> np.ndarray:
    """For each image: its start, height, width, and whether it is masked."""
    sizes = shapes[:, 0] * shapes[:, 1]
    if sizes.max(initial=0) > MAX_PIXELS:
        raise FastexError(
            f"an image has {sizes.max():,} pixels and the limit is {MAX_PIXELS:,}; cut it into tiles"
        )
    frames = np.empty((len(shapes), 4), np.int64)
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
            else _frames(np.broadcast_to(shape, (count, 2)), masked)
        )
        if masks is None:
            return cls(stack.ravel(), _NO_MASKS, frames, (shape,))
        # A comparison, since Pillow's booleans hold 255 for true.
        inside = np.not_equal(masks.view(np.uint8) if masks.dtype == bool else masks, 0, order="C")
        return cls._cropped(stack.flatten(), inside.ravel(), frames.copy(), ())

    @classmethod
    def of_images(
        cls, images: Sequence[np.ndarray], masks: Sequence[np.ndarray | None] | None = None
    ) -> "Batch":
        shapes = np.array([image.shape for image in images], np.int64).reshape(-1, 2)
        frames = _frames(shapes, False if masks is None else [mask is not None for mask in masks])
        plain = shapes[frames[:, 3] == 0]
        least = tuple(map(tuple, plain[plain.argmin(axis=0)].tolist())) if len(plain) else ()
        pixels = np.concatenate([_NO_MASKS, *images], axis=None)
        if masks is None or len(plain) == len(images):
            return cls(pixels, _NO_MASKS, frames, least)
        inside = np.zeros(len(pixels), bool)
        for start, mask in zip(frames[:, 0].tolist(), masks, strict=True):
            if mask is not None:
                np.not_equal(mask, False, out=inside[start : start + mask.size].reshape(mask.shape))
        return cls._cropped(pixels, inside, frames, least)

    @classmethod
    def _cropped(
        cls, pixels: np.ndarray, inside: np.ndarray, frames: np.ndarray, least: tuple[tuple[int, int], ...]
    ) -> "Batch":
        from fastex_kernels.regions import crop_to_masks

        crop_to_masks.call(0, pixels, inside.view(np.uint8), frames)
        return cls(pixels, inside.view(np.uint8), frames, least)

    def __len__(self) -> int:
        return len(self.frames)

    def check_sizes(self, descriptor: _HasLeastSize) -> None:
        """Raise if an image that came without a mask is too small for `descriptor`."""
        for shape in self.least:
            descriptor.check_size(*shape)


@dataclass(frozen=True)
class Regions:
    """The non-zero labels of a label image, rising, with their sizes and positions."""

    labels: np.ndarray
    pixels: np.ndarray
    top: np.ndarray
    left: np.ndarray
    _numbers: np.ndarray  # The label image, renumbered if its labels are sparse.
    _wanted: np.ndarray  # Each label's number.
    _boxes: np.ndarray

    def batches(self, image: np.ndarray, mask: np.ndarray | None = None) -> Iterator[Batch]:
        """Crop each region of `image`, leaving out what is outside `mask`."""
        from fastex_kernels.regions import crop_regions

        if image.shape != self._numbers.shape:
            raise FastexError(f"the label image has shape {self._numbers.shape}, but the image {image.shape}")
        image = np.ascontiguousarray(image)
        numbers = np.ascontiguousarray(self._numbers if mask is None else np.where(mask, self._numbers, 0))
        shapes = self._boxes[:, 2:4] - self._boxes[:, :2]
        ends = np.cumsum(shapes[:, 0] * shapes[:, 1])
        first = 0
        while first < len(ends):
            done = ends[first - 1] if first else 0
            stop = max(first + 1, int(np.searchsorted(ends, done + BATCH_PIXELS, "right")))
            frames = _frames(shapes[first:stop], True)
            pixels, inside = np.empty((2, ends[stop - 1] - done), np.uint8)
            crop_regions.call(
                0, image, numbers, self._wanted[first:stop], self._boxes[first:stop], frames, pixels, inside
            )
            yield Batch._cropped(pixels, inside, frames, ())
            first = stop


def find_regions(label_image: np.ndarray) -> Regions:
    """Locate every label in one pass."""
    from fastex_kernels.regions import LEFT, PIXELS, TOP, measure_regions

    labels = np.asarray(label_image)
    if labels.ndim != 2 or not labels.size:
        raise FastexError(f"a label image must have two axes and some pixels, not shape {labels.shape}")
    if labels.dtype.kind not in "biu" and not (
        labels.dtype.kind == "f" and np.array_equal(labels, np.floor(labels))
    ):
        raise FastexError(
            f"a label image must hold whole numbers, and this one of type {labels.dtype} does not"
        )
    if labels.min() < 0 or not float(labels.max()) < 2**63:
        raise FastexError(
            f"labels must lie in 0…2**63 − 1 with 0 as background; found {labels.min()}…{labels.max()}"
        )
    if int(labels.max()) <= max(labels.size // 8, 2**12):
        values, numbers = np.arange(int(labels.max()) + 1), np.ascontiguousarray(labels, np.int32)
    else:  # Sparse labels are renumbered, run by run, so that the boxes take no more room than the regions.
        flat = labels.ravel()
        starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
        values, by_run = np.unique(np.append(flat[starts].astype(np.int64), 0), return_inverse=True)
        numbers = np.repeat(by_run[:-1].astype(np.int32), np.diff(starts, append=flat.size)).reshape(
            labels.shape
        )
    boxes = np.zeros((len(values), 5), np.int64)
    boxes[:, [TOP, LEFT]] = labels.shape
    measure_regions.call(0, numbers, boxes)
    wanted = np.flatnonzero(boxes[1:, PIXELS]) + 1
    boxes = boxes[wanted]
    return Regions(values[wanted], boxes[:, PIXELS], boxes[:, TOP], boxes[:, LEFT], numbers, wanted, boxes)
