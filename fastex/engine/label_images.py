"""The regions of a label image or volume."""

from dataclasses import dataclass

import numpy as np

from fastex.engine.batch import Batch
from fastex.engine.cropping import Crops, laid_out
from fastex.errors import FastexError
from fastex_kernels.loops.cropping import BOX, INSIDE, SLICES, find_boxes, region_masks

_ROUNDING = 1e-3  # NIfTI often stores float labels as scaled integers, which read back only nearly whole.


@dataclass(frozen=True)
class Regions:
    """The non-zero labels of a label image, rising, with their boxes."""

    labels: np.ndarray
    boxes: np.ndarray
    _numbers: np.ndarray  # The label image as a volume, renumbered if its labels are sparse.
    _wanted: np.ndarray  # Each label's number.

    def within(self, masks: np.ndarray) -> "Regions":
        """The same regions, less what lies outside a flat mask. An empty one stands for no mask."""
        if not len(masks) or not len(self.labels):
            return self
        numbers = self._numbers * masks.reshape(self._numbers.shape)
        boxes = _boxes_of(numbers, self._wanted[-1] + 1)[self._wanted]
        boxes[:, SLICES] = np.maximum(boxes[:, SLICES], 1)
        return Regions(self.labels, boxes, numbers, self._wanted)

    def crop(self, stored: Batch, some: slice) -> Crops:
        """Some of the regions, in the only image of a batch."""
        crops = laid_out(self.boxes[some])
        masks = np.empty(crops.size, np.uint8)
        region_masks.call(0, self._numbers.ravel(), stored.frames, crops.boxes, self._wanted[some], masks)
        return crops._replace(masks=masks)


def _boxes_of(numbers: np.ndarray, count: int) -> np.ndarray:
    boxes = np.zeros((count, BOX), np.int64)
    find_boxes.call(0, numbers, boxes)
    return boxes


def _whole_numbers(labels: np.ndarray) -> np.ndarray:
    """A plain array, in which what is masked or NaN is background."""
    labels = labels.filled(0) if isinstance(labels, np.ma.MaskedArray) else labels
    if labels.dtype.kind in "biu":
        return labels
    if labels.dtype.kind == "f" and not np.isinf(labels).any():
        whole = np.rint(np.nan_to_num(labels))
        if not (np.abs(labels - whole) > _ROUNDING).any():
            return whole
    raise FastexError(f"a label image must hold whole numbers, and this one of type {labels.dtype} does not")


def find_regions(labels: np.ndarray) -> Regions:
    """Locate every label in one pass."""
    labels = _whole_numbers(labels)
    greatest = labels.max().item()
    if (labels.dtype.kind in "if" and labels.min() < 0) or greatest >= 2**63:
        raise FastexError(
            f"labels must lie in 0…2**63 − 1 with 0 as background; found {labels.min()}…{greatest}"
        )
    if greatest <= max(labels.size // 16, 2**12):
        values, numbers = np.arange(int(greatest) + 1), np.ascontiguousarray(labels, np.int32)
    else:  # Sparse labels are renumbered, so that the boxes take no more room than the regions.
        flat = labels.ravel()
        starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
        values, ranks = np.unique(np.append(flat[starts].astype(np.int64), 0), return_inverse=True)
        numbers = np.repeat(ranks[:-1].astype(np.int32), np.diff(starts, append=flat.size))
    numbers = numbers.reshape(-1, *labels.shape[-2:])
    boxes = _boxes_of(numbers, len(values))
    wanted = np.flatnonzero(boxes[:, INSIDE])
    return Regions(values[wanted], boxes[wanted], numbers, wanted)
