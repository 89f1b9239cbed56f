"""Turning colours and stored values into greys. Each kernel exists for each of `STORED_TYPES`."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import boolean, float64, int64

from fastex_kernels.jit.compiling import Worker, reads, writes
from fastex_kernels.jit.helpers import inlined, named
from fastex_kernels.jit.records import Array
from fastex_kernels.loops.cropping import BOXES, IMAGE, line_start, lines_of
from fastex_kernels.loops.driver import MASKED, START
from fastex_kernels.simd import (
    Vector,
    absolute,
    cast,
    greatest,
    least,
    load,
    maximum,
    minimum,
    repeat,
    store,
    where,
)

STORED_TYPES = tuple(map(np.dtype, (np.uint8, np.uint16, np.int16, np.float32, np.float64)))
STEP = 16


def for_each_type(make: Callable[[Any], tuple[Any, ...]]) -> dict[np.dtype, Worker]:
    """Workers by stored type. `make` gives the function for a type, then the types of its arguments."""
    workers = {}
    for dtype in STORED_TYPES:
        function, *arguments = make(dtype.type)
        workers[dtype] = Worker(named(function, f"{function.__name__}_{dtype.name}"), *arguments)
    return workers


@for_each_type
def luma(dtype: Any) -> tuple[Any, ...]:
    whole = np.dtype(dtype).kind != "f"

    def luma(slot: int, colours: Array, out: Array) -> None:
        """(19595·red + 38470·green + 7471·blue)/65536, which is BT.601. Integers round, as in Pillow."""
        for at in range(len(out)):
            red, green = colours[np.uint64(3 * at)], colours[np.uint64(3 * at + 1)]
            blue = colours[np.uint64(3 * at + 2)]
            if whole:
                out[at] = (19595 * int64(red) + 38470 * int64(green) + 7471 * int64(blue) + 0x8000) >> 16
            else:  # In this form a grey pixel keeps its value exactly.
                out[at] = green + (19595 * float64(red - green) + 7471 * float64(blue - green)) / 65536

    return luma, reads(dtype), writes(dtype)


@inlined
def _values_at(values: Array, at: int, spare: Array) -> Vector:
    """`STEP` values, of which those past the array's end mean nothing."""
    if at + STEP <= len(values):
        return load(values, at, STEP)
    for step in range(len(values) - at):
        spare[step] = values[at + step]
    return load(spare, 0, STEP)


@inlined
def _greys(quotients: Vector, levels: int, width: int) -> Vector:
    """The first grey of each level: ceil(level·256/levels), with `width` as 256/levels in 16 bits."""
    level = cast(minimum(maximum(quotients, 0), levels - 1), np.int32)
    return cast(level if levels == 256 else (level * width + 0xFFFF) >> 16, np.uint8)


@for_each_type
def quantise(dtype: Any) -> tuple[Any, ...]:
    whole = np.dtype(dtype).kind != "f"

    def quantise(
        slot: int,
        values: Array,
        frames: Array,
        boxes: Array,
        limits: Array,
        levels: int,
        spare: Array,
        out: Array,
    ) -> None:
        """Copy out boxes as greys g whose level g·L >> 8 is floor((v − lo)·L/(hi − lo)), clipped; 0 for NaN.

        `limits` holds lo and hi, for all boxes or for each.
        """
        to, width = 0, 2**24 // levels
        for index, box in enumerate(boxes):
            frame, (low, high) = frames[box[IMAGE]], limits[min(index, len(limits) - 1)]
            span = high - low
            # Then float32 holds every product exactly, and no quotient can round up to a whole number.
            narrow = whole and low == np.floor(low) and high == np.floor(high) and span <= 2**16 > abs(low)
            lines, length = lines_of(frame, box)
            for line in range(lines):
                start = line_start(frame, box, line)
                for step in range(0, length, STEP):
                    stored = _values_at(values, start + step, spare)
                    if narrow:
                        greys = _greys((cast(stored, np.float32) - low) * levels / span, levels, width)
                    elif span == 1:  # Dividing takes longer than all the rest.
                        greys = _greys((cast(stored, np.float64) - low) * levels, levels, width)
                    else:
                        greys = _greys((cast(stored, np.float64) - low) * levels / span, levels, width)
                    store(out, to + step, greys)
                to += length

    return quantise, reads(dtype), *BOXES, reads(np.float64, 2), int64, writes(dtype), writes(np.uint8)


@for_each_type
def extremes(dtype: Any) -> tuple[Any, ...]:
    def extremes(
        slot: int,
        values: Array,
        frames: Array,
        boxes: Array,
        masks: Array,
        copies: Array,
        finite: bool,
        out: Array,
    ) -> None:
        """The least and greatest value inside each box; (inf, −inf) if there is none.

        The boxes' `masks` are copied out already, and lie at the frames `copies`.
        """
        for index, box in enumerate(boxes):
            frame, masked = frames[box[IMAGE]], copies[index, MASKED]
            lows, highs = repeat(np.inf, np.float64, STEP), repeat(-np.inf, np.float64, STEP)
            low, high = np.inf, -np.inf
            lines, length = lines_of(frame, box)
            for line in range(lines):
                start, to = line_start(frame, box, line), copies[index, START] + line * length
                for step in range(0, length & -STEP, STEP):
                    some = cast(load(values, start + step, STEP), np.float64)
                    if masked:
                        some = where(load(masks, to + step, STEP) != 0, some, np.nan)
                    if finite:
                        some = where(absolute(some) < np.inf, some, np.nan)
                    lows, highs = where(some < lows, some, lows), where(some > highs, some, highs)
                for step in range(length & -STEP, length):
                    value = float64(values[start + step])
                    if (not masked or masks[to + step]) and (not finite or abs(value) < np.inf):
                        low, high = value if value < low else low, value if value > high else high
            out[index, 0], out[index, 1] = min(low, least(lows)), max(high, greatest(highs))

    return extremes, reads(dtype), *BOXES, reads(np.uint8), reads(np.int64, 2), boolean, writes(np.float64, 2)


@for_each_type
def all_within(dtype: Any) -> tuple[Any, ...]:
    def all_within(slot: int, values: Array, low: float, high: float, out: Array) -> None:
        """Whether every value lies from `low` to `high`, as NaN does not. It stops soon after one fails."""
        least, most, fits = dtype(low), dtype(high), True
        for start in range(0, len(values), 2048):
            some = values[start : start + 2048]
            for at in range(len(some)):
                fits &= (some[at] >= least) & (some[at] <= most)
            if not fits:
                break
        out[0] = fits

    return all_within, reads(dtype), float64, float64, writes(bool)
