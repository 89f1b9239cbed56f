"""Cropping stored values to the rows that are wanted, and quantising the crops."""

import math
from typing import NamedTuple

import numpy as np

from fastex.engine.batch import NO_MASKS, Batch, frames_of, stack_frames
from fastex_kernels.loops import cropping, grey
from fastex_kernels.loops.cropping import BOX, COLUMNS, FRONT, IMAGE, INSIDE, LEFT, ROWS, SLICES, TOP
from fastex_kernels.loops.driver import DEPTH, HEIGHT, START, WIDTH
from fastex_kernels.simd import SLACK

SIDES = slice(SLICES, COLUMNS + 1)
CORNER = slice(FRONT, LEFT + 1)

Pair = tuple[int, int]


class Crops(NamedTuple):
    """Boxes in a batch, each as small as its mask allows, with the frames and masks of their copies."""

    boxes: np.ndarray
    frames: np.ndarray
    masks: np.ndarray

    @property
    def size(self) -> int:
        last = self.frames[-1].tolist()
        return last[START] + last[DEPTH] * last[HEIGHT] * last[WIDTH]


def whole_boxes(frames: np.ndarray) -> np.ndarray:
    if len(frames) == 1:  # One small image must not pay for five array operations.
        _, height, width, _, depth = frames[0].tolist()
        return np.array([(0, 0, 0, 0, depth, height, width, depth * height * width)])
    boxes = np.zeros((len(frames), BOX), np.int64)
    boxes[:, IMAGE], boxes[:, SLICES] = np.arange(len(frames)), frames[:, DEPTH]
    boxes[:, ROWS : COLUMNS + 1] = frames[:, HEIGHT : WIDTH + 1]
    boxes[:, INSIDE] = frames[:, DEPTH] * frames[:, HEIGHT] * frames[:, WIDTH]
    return boxes


def numbered_within(counts: np.ndarray) -> np.ndarray:
    """Number the members of each group from 0: counts of 2 and 3 give 0, 1, 0, 1, 2."""
    return np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)


def tile_boxes(wholes: np.ndarray, tile: Pair, stride: Pair) -> np.ndarray:
    """The whole tiles of each box, row by row. A volume's go through all its slices."""
    down, across = np.maximum((wholes[:, ROWS : COLUMNS + 1] - tile) // stride + 1, 0).T
    counts = down * across
    boxes = wholes.repeat(counts, axis=0)
    rows, columns = np.divmod(numbered_within(counts), across.repeat(counts))
    boxes[:, TOP], boxes[:, LEFT] = rows * stride[0], columns * stride[1]
    boxes[:, ROWS : COLUMNS + 1], boxes[:, INSIDE] = tile, boxes[:, SLICES] * math.prod(tile)
    return boxes


def laid_out(boxes: np.ndarray) -> Crops:
    """Boxes that are tight already, as yet without masks. One that is all inside needs none."""
    inside, sizes = boxes[:, INSIDE], boxes[:, SLICES] * boxes[:, ROWS] * boxes[:, COLUMNS]
    return Crops(boxes, frames_of(boxes[:, SIDES], (inside < sizes) | (inside == 0)), NO_MASKS)


def crop(stored: Batch, boxes: np.ndarray) -> Crops:
    if not len(stored.masks):
        return laid_out(boxes)
    boxes = boxes.copy()
    cropping.tighten.call(0, stored.masks, stored.frames, boxes)
    crops = laid_out(boxes)
    return Crops(boxes, crops.frames, _copied(stored.masks, stored, crops))


def uncropped(stored: Batch) -> Crops:
    return Crops(whole_boxes(stored.frames), stored.frames, stored.masks)


def _copied(source: np.ndarray, stored: Batch, crops: Crops) -> np.ndarray:
    out = np.empty(crops.size + SLACK, np.uint8)
    cropping.copy_boxes.call(0, source, stored.frames, crops.boxes, out)
    return out[:-SLACK]


def copy_greys(stored: Batch, crops: Crops) -> Batch:
    """The crops of a batch whose values are greys already."""
    return Batch(_copied(stored.pixels, stored, crops), crops.masks, crops.frames)


def quantise(stored: Batch, crops: Crops, limits: np.ndarray, levels: int) -> Batch:
    """The crops as greys of `levels` levels between limits: one pair for all, or one for each."""
    values, out = stored.pixels, np.empty(crops.size + SLACK, np.uint8)
    spare = np.zeros(grey.STEP, values.dtype)
    grey.quantise[values.dtype].call(0, values, stored.frames, crops.boxes, limits, levels, spare, out)
    return Batch(out[:-SLACK], crops.masks, crops.frames)


def extremes(stored: Batch, crops: Crops, finite: bool = True) -> np.ndarray:
    """The least and greatest value inside each crop; (inf, −inf) if there is none."""
    values, out = stored.pixels, np.empty((len(crops.boxes), 2))
    grey.extremes[values.dtype].call(
        0, values, stored.frames, crops.boxes, crops.masks, crops.frames, finite, out
    )
    return out


def batch_of(greys: np.ndarray, inside: np.ndarray | None) -> Batch:
    """One uint8 image or volume and its boolean mask, with less overhead than the general steps have."""
    if inside is None:
        return Batch.of_stack(greys[None])
    inside = np.not_equal(inside.view(np.uint8), 0, order="C")  # Pillow's booleans hold 255 for true.
    box = np.array([(0, 0, 0, 0, *(1, *greys.shape)[-3:], 0)])
    cropping.tighten.call(0, inside.view(np.uint8).ravel(), stack_frames((1, *greys.shape), True), box)
    _, front, top, left, depth, height, width, count = box[0].tolist()
    part = np.s_[front : front + depth, top : top + height, left : left + width][-greys.ndim :]
    frames = np.array([(0, height, width, count < depth * height * width or not count, depth)])
    return Batch(greys[part].ravel(), inside[part].ravel().view(np.uint8), frames)
