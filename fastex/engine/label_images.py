"""The regions of a label image, and their pixels as batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fastex.engine.batch import BATCH_PIXELS, Batch, frames_of
from fastex.errors import FastexError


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
        from fastex_kernels.loops.regions import crop_regions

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
            frames = frames_of(shapes[first:stop], True)
            pixels, inside = np.empty((2, ends[stop - 1] - done), np.uint8)
            crop_regions.call(
                0, image, numbers, self._wanted[first:stop], self._boxes[first:stop], frames, pixels, inside
            )
            yield Batch.cropped(pixels, inside, frames, ())
            first = stop


def find_regions(label_image: np.ndarray) -> Regions:
    """Locate every label in one pass."""
    from fastex_kernels.loops.regions import LEFT, PIXELS, TOP, measure_regions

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
