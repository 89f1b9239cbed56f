"""Finding labelled regions, and cropping images to what is inside."""

import numpy as np

from fastex_kernels.compiling import reads, worker, writes
from fastex_kernels.driver import HEIGHT, MASKED, START, WIDTH
from fastex_kernels.records import Array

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


@worker(writes(np.uint8), writes(np.uint8), writes(np.int64, 2))
def crop_to_masks(slot: int, pixels: Array, masks: Array, frames: Array) -> None:
    """Crop each masked frame in place to its mask's bounding box, and unmask it if that is full."""
    for frame in frames:
        if not frame[MASKED]:
            continue
        start, width = frame[START], frame[WIDTH]
        top, left, bottom, right, inside = frame[HEIGHT], width, 0, 0, 0
        for row in range(frame[HEIGHT]):
            line, found = masks[start + row * width :], 0
            for column in range(width):
                found += line[column]
            if found:
                top, bottom, inside = min(top, row), row + 1, inside + found
                first, stop = 0, width
                while first < left and not line[first]:
                    first += 1
                while stop > right and not line[stop - 1]:
                    stop -= 1
                left, right = first, stop
        frame[HEIGHT], frame[WIDTH] = max(bottom - top, 0), max(right - left, 0)
        frame[MASKED] = inside < frame[HEIGHT] * frame[WIDTH] or not inside
        if top or frame[WIDTH] < width:
            for plane in (pixels, masks):
                for row in range(frame[HEIGHT]):
                    source, target = (
                        plane[start + (top + row) * width + left :],
                        plane[start + row * frame[WIDTH] :],
                    )
                    for column in range(frame[WIDTH]):
                        target[column] = source[column]
