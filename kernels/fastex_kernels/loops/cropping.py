"""Boxes within the images of a batch: finding them, and copying them out.

A box is a row of `boxes`. Its copy lies in a new buffer, slice after slice and row after row, and the
copies follow one another. That buffer needs a vector's slack.
"""

import numpy as np
from numba import int64

from fastex_kernels.jit.compiling import reads, worker, writes
from fastex_kernels.jit.helpers import inlined
from fastex_kernels.jit.records import Array
from fastex_kernels.loops.driver import HEIGHT, MASKED, START, WIDTH
from fastex_kernels.loops.slabs import copy_bytes
from fastex_kernels.simd import LANES, bit_length, bits_of, count_bits, lane_numbers, load, lowest_bit

# The columns of `boxes`: the image's frame, the corner, the sides, and how many pixels are inside.
IMAGE, FRONT, TOP, LEFT, SLICES, ROWS, COLUMNS, INSIDE, BOX = range(9)
BOXES = reads(np.int64, 2), reads(np.int64, 2)
"""The types of frames and boxes."""


@inlined
def _row_start(frame: Array, box: Array, depth: int, row: int) -> int:
    return frame[START] + ((box[FRONT] + depth) * frame[HEIGHT] + box[TOP] + row) * frame[WIDTH] + box[LEFT]


@inlined
def lines_of(frame: Array, box: Array) -> tuple[int, int]:
    """The number and length of a box's unbroken lines. Rows as wide as the image join into one."""
    if box[COLUMNS] == frame[WIDTH]:
        return box[SLICES], box[ROWS] * box[COLUMNS]
    return box[SLICES] * box[ROWS], box[COLUMNS]


@inlined
def line_start(frame: Array, box: Array, line: int) -> int:
    if box[COLUMNS] == frame[WIDTH]:
        return _row_start(frame, box, line, 0)
    if box[SLICES] == 1:
        return _row_start(frame, box, 0, line)
    return _row_start(frame, box, line // box[ROWS], line % box[ROWS])


@worker(reads(np.uint8), *BOXES, writes(np.uint8))
def copy_boxes(slot: int, source: Array, frames: Array, boxes: Array, out: Array) -> None:
    to = 0
    for box in boxes:
        frame = frames[box[IMAGE]]
        lines, length = lines_of(frame, box)
        for line in range(lines):
            copy_bytes(source, line_start(frame, box, line), length, out, to)
            to += length


@inlined
def _inside_bits(masks: Array, start: int, count: int) -> int:
    """A bit for each of up to `LANES` pixels."""
    if start + LANES <= len(masks):
        return bits_of((load(masks, start, LANES) != 0) & (lane_numbers(np.uint8, LANES) < count))
    bits = 0
    for at in range(count):
        bits |= int64(masks[start + at] != 0) << at
    return bits


@worker(reads(np.uint8), reads(np.int64, 2), writes(np.int64, 2))
def tighten(slot: int, masks: Array, frames: Array, boxes: Array) -> None:
    """Shrink each box of a masked image to what is inside, and count that. An empty one has no rows."""
    for box in boxes:
        frame = frames[box[IMAGE]]
        if not frame[MASKED]:
            continue
        front, top, left = box[SLICES], box[ROWS], box[COLUMNS]
        back = bottom = right = inside = 0
        for depth in range(box[SLICES]):
            for row in range(box[ROWS]):
                start = _row_start(frame, box, depth, row)
                for column in range(0, box[COLUMNS], LANES):
                    bits = _inside_bits(masks, start + column, min(LANES, box[COLUMNS] - column))
                    if bits:
                        inside += count_bits(bits)
                        front, back = min(front, depth), depth + 1
                        top, bottom = min(top, row), max(bottom, row + 1)
                        left = min(left, column + lowest_bit(bits))
                        right = max(right, column + bit_length(bits))
        if not inside:
            front, back, top, left = 0, 1, 0, 0
        box[FRONT], box[TOP], box[LEFT] = box[FRONT] + front, box[TOP] + top, box[LEFT] + left
        box[SLICES], box[ROWS], box[COLUMNS], box[INSIDE] = back - front, bottom - top, right - left, inside


@inlined
def _widen(box: Array, axis: int, first: int, stop: int) -> None:
    stop = max(stop, box[FRONT + axis] + box[SLICES + axis])
    box[FRONT + axis] = min(box[FRONT + axis], first) if box[INSIDE] else first
    box[SLICES + axis] = stop - box[FRONT + axis]


@worker(reads(np.int32, 3), writes(np.int64, 2))
def find_boxes(slot: int, numbers: Array, boxes: Array) -> None:
    """Make row k of `boxes`, which start as zeros, the box of the pixels numbered k, from 1 up."""
    slices, rows, width = numbers.shape
    for depth in range(slices):
        for row in range(rows):
            line, left = numbers[depth, row], 0
            while left < width:
                number, right = line[left], left + 1
                while right + 16 <= width and not bits_of(load(line, right, 16) != number):
                    right += 16
                while right < width and line[np.uint64(right)] == number:
                    right += 1
                if number:
                    box = boxes[number]
                    _widen(box, 0, depth, depth + 1)
                    _widen(box, 1, row, row + 1)
                    _widen(box, 2, left, right)
                    box[INSIDE] += right - left
                left = right


@worker(reads(np.int32), *BOXES, reads(np.int64), writes(np.uint8))
def region_masks(slot: int, numbers: Array, frames: Array, boxes: Array, wanted: Array, out: Array) -> None:
    """Copy out each box as 1 where the pixel has its wanted number, else 0."""
    to = 0
    for index, box in enumerate(boxes):
        frame, number = frames[box[IMAGE]], np.int32(wanted[index])
        lines, length = lines_of(frame, box)
        for line in range(lines):
            found, inside = numbers[line_start(frame, box, line) :], out[to:]
            for at in range(length):
                inside[at] = found[at] == number
            to += length
