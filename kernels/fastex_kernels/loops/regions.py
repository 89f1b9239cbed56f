"""Finding labelled regions, and cropping images to what is inside."""

import numpy as np
from numba import int64

from fastex_kernels.jit.compiling import reads, worker, writes
from fastex_kernels.jit.helpers import inlined
from fastex_kernels.jit.records import Array
from fastex_kernels.loops.driver import HEIGHT, MASKED, START, WIDTH
from fastex_kernels.simd import (
    LANES,
    bit_length,
    bits_of,
    count_bits,
    lane_numbers,
    load,
    lowest_bit,
    store,
    where,
)

TOP, LEFT, BOTTOM, RIGHT, PIXELS = range(5)  # The columns of `boxes`.


@worker(reads(np.int32, 2), writes(np.int64, 2))
def measure_regions(slot: int, numbers: Array, boxes: Array) -> None:
    """Widen row k of `boxes` to hold the pixels numbered k, and count them."""
    width = numbers.shape[1]
    for row in range(len(numbers)):
        line, left = numbers[row], 0
        while left < width:
            number, right = line[left], left + 1
            while right < width and line[np.uint64(right)] == number:
                right += 1
            box = boxes[number]
            box[TOP], box[BOTTOM] = min(box[TOP], row), row + 1
            box[LEFT], box[RIGHT] = min(box[LEFT], left), max(box[RIGHT], right)
            box[PIXELS] += right - left
            left = right


@worker(
    reads(np.uint8, 2), reads(np.int32, 2), reads(np.int64), reads(np.int64, 2), reads(np.int64, 2),
    writes(np.uint8), writes(np.uint8),
)  # fmt: skip
def crop_regions(
    slot: int,
    image: Array,
    numbers: Array,
    wanted: Array,
    boxes: Array,
    frames: Array,
    pixels: Array,
    masks: Array,
) -> None:
    """Copy the box of each wanted number to its frame."""
    for index in range(len(wanted)):
        number, top, left = wanted[index], boxes[index, TOP], boxes[index, LEFT]
        for row in range(frames[index, HEIGHT]):
            start = frames[index, START] + row * frames[index, WIDTH]
            greys, line = image[top + row, left:], numbers[top + row, left:]
            cropped, inside = pixels[start:], masks[start:]
            for column in range(frames[index, WIDTH]):
                cropped[column] = greys[column]
                inside[column] = line[column] == number


@inlined
def _inside_bits(masks: Array, start: int, count: int) -> int:
    """A bit for each of up to `LANES` pixels."""
    if start + LANES <= len(masks):
        return bits_of((load(masks, start, LANES) != 0) & (lane_numbers(np.uint8, LANES) < count))
    bits = 0
    for at in range(count):
        bits |= int64(masks[start + at] != 0) << at
    return bits


@inlined
def _move_back(plane: Array, start: int, count: int, to: int) -> None:
    """Copy up to `LANES` bytes to an earlier place, and touch no others."""
    if start + LANES <= len(plane):
        wanted = lane_numbers(np.uint8, LANES) < count
        store(plane, to, where(wanted, load(plane, start, LANES), load(plane, to, LANES)))
    else:
        for at in range(count):
            plane[to + at] = plane[start + at]


@worker(writes(np.uint8), writes(np.uint8), writes(np.int64, 2))
def crop_to_masks(slot: int, pixels: Array, masks: Array, frames: Array) -> None:
    """Crop each masked frame in place to its mask's bounding box, and unmask it if that is full."""
    for frame in frames:
        if not frame[MASKED]:
            continue
        start, width = frame[START], frame[WIDTH]
        top, left, bottom, right, inside = frame[HEIGHT], width, 0, 0, 0
        for row in range(frame[HEIGHT]):
            for column in range(0, width, LANES):
                bits = _inside_bits(masks, start + row * width + column, min(LANES, width - column))
                if bits:
                    top, bottom, inside = min(top, row), row + 1, inside + count_bits(bits)
                    left, right = min(left, column + lowest_bit(bits)), max(right, column + bit_length(bits))
        height, cropped = max(bottom - top, 0), max(right - left, 0)
        frame[HEIGHT], frame[WIDTH], frame[MASKED] = height, cropped, inside < height * cropped or not inside
        for row in range(height if top or cropped < width else 0):
            for column in range(0, cropped, LANES):
                source, to = start + (top + row) * width + left + column, start + row * cropped + column
                _move_back(pixels, source, min(LANES, cropped - column), to)
                _move_back(masks, source, min(LANES, cropped - column), to)
