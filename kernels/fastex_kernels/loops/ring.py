"""Sampling a ring around each centre, in integers, and mapping its bits to a code."""

import math
from typing import Any

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.slabs import Image, Stretch, is_masked, load_centres, require
from fastex_kernels.simd import LANES, Vector, cast, load, repeat, store, where

MAX_POINTS = 32

PRECISION = 23
UNIT = 2**PRECISION
"""One grey level in a sample: the finest scale at which a difference fits an int32."""

TIE = 2**10
"""Samples this close are equal. Rounded weights move a sample by at most 383, so true ties are."""

SIDE = round(UNIT * (math.sqrt(2) - 1) / 2)  # On the square ring's diagonals. The corner weighs a half.
_SHORT_SIDE = round(2**16 * (math.sqrt(2) - 1))

RING = layout(
    points=np.int64,
    border=np.int64,
    is_square=np.int64,  # Eight points at radius 1: the usual ring, which has short cuts.
    rows=(np.int64, (MAX_POINTS, 4)),
    columns=(np.int64, (MAX_POINTS, 4)),
    weights=(np.int32, (MAX_POINTS, 4)),
)
OFFSETS = (np.int64, (MAX_POINTS, 4))
BITS = (np.uint8, MAX_POINTS * LANES)


def ring_fields(points: int, radius: float) -> dict[str, Any]:
    """The fields of a `RING`: for each sample, its four pixels, from the centre outwards."""
    rows, columns, weights = [], [], []
    for point in range(points):
        angle = 2 * math.pi * point / points
        # Rounding puts samples exactly on the grid, and makes mirrored ones get the same weights.
        row, column = round(-radius * math.sin(angle), 10), round(radius * math.cos(angle), 10)
        down, across = abs(row) % 1, abs(column) % 1
        outer = [round(UNIT * share) for share in ((1 - down) * across, down * (1 - across), down * across)]
        far_row, far_column = (int(math.copysign(math.ceil(abs(at)), at)) for at in (row, column))
        rows.append([int(row), int(row), far_row, far_row])
        columns.append([int(column), far_column, int(column), far_column])
        weights.append([UNIT - sum(outer), *outer])
    return {
        "points": points,
        "border": math.ceil(radius),
        "is_square": points == 8 and radius == 1,
        "rows": rows,
        "columns": columns,
        "weights": weights,
    }


@helper
def place_ring(ring: Record, pitch: int, offsets: Array) -> None:
    for point in range(ring.points):
        for corner in range(4):
            offsets[point, corner] = ring.rows[point, corner] * pitch + ring.columns[point, corner]


@helper
def require_ring(valid: Array, stretch: Stretch, inside: Array, ring: Record, offsets: Array) -> None:
    """Keep as valid only the centres whose ring reads nothing outside."""
    for point in range(ring.points):
        for corner in range(4):
            if ring.weights[point, corner]:
                require(valid, stretch, inside, offsets[point, corner])


@helper
def load_rings(
    image: Image, piece: int, ring: Record, centre_is_read: bool, slab: Record, offsets: Array
) -> Stretch:
    """`load_centres` for a ring, with its `offsets` filled in and the mask applied."""
    stretch = load_centres(image, piece, ring.border, slab)
    place_ring(ring, stretch.pitch, offsets)
    if is_masked(image):
        require_ring(slab.valid, stretch, slab.inside, ring, offsets)
        if centre_is_read:
            require(slab.valid, stretch, slab.inside, 0)
    return stretch


@inlined
def on_grid(ring: Record, point: int) -> bool:
    return ring.weights[np.uint64(point), 0] == UNIT


@inlined
def grey_at(grey: Array, at: int) -> Vector:
    """Pixels on the scale of samples."""
    return cast(load(grey, at, LANES), np.int32) << PRECISION


@inlined
def sample(grey: Array, at: int, ring: Record, offsets: Array, point: int) -> Vector:
    """One bilinear sample for each of the centres from `at` on."""
    index = np.uint64(point)
    if on_grid(ring, point):
        return grey_at(grey, at + offsets[index, 0])
    value = repeat(0, np.int32, LANES)
    for corner in range(4):
        value += cast(load(grey, at + offsets[index, corner], LANES), np.int32) * ring.weights[index, corner]
    return value


@inlined
def pixel_sample(grey: Array, at: int, offsets: Array, point: int) -> Vector:
    """A sample that is `on_grid`, as bytes, which compare four times as fast."""
    return load(grey, at + offsets[np.uint64(point), 0], LANES)


@inlined
def _corner_pixels(grey: Array, at: int, offsets: Array, point: int) -> tuple[Vector, Vector, Vector]:
    """What a diagonal sample of the square ring reads besides the centre: two sides and their corner."""
    index = np.uint64(point)
    sides = load(grey, at + offsets[index, 1], LANES), load(grey, at + offsets[index, 2], LANES)
    return sides[0], sides[1], load(grey, at + offsets[index, 3], LANES)


@inlined
def rise_at(grey: Array, at: int, ring: Record, offsets: Array, point: int, centre: Vector) -> Vector:
    """A sample less its `centre`, which is given as bytes."""
    if ring.is_square and point & 1:
        first, second, corner = _corner_pixels(grey, at, offsets, point)
        sides = cast(first, np.int32) + cast(second, np.int32)
        rise = sides * SIDE + cast(corner, np.int32) * (UNIT // 2)
        return rise - cast(centre, np.int32) * (2 * SIDE + UNIT // 2)
    return sample(grey, at, ring, offsets, point) - cast(centre, np.int32) * UNIT


@inlined
def diagonal_reaches(grey: Array, at: int, offsets: Array, point: int, centre: Vector) -> Vector:
    """Whether a diagonal sample of the square ring reaches its `centre`.

    Twice the rise is (corner − c) + (√2 − 1)·(sides − 2c), and 16 bits give the exact floor of that.
    """
    first, second, corner = _corner_pixels(grey, at, offsets, point)
    middle = cast(centre, np.int16)
    sides = cast(cast(first, np.int16) + cast(second, np.int16) - middle - middle, np.int32)
    return cast(sides * _SHORT_SIDE >> 16, np.int16) + cast(corner, np.int16) >= middle


@inlined
def least_grey_reaching(mean: float) -> int:
    """The darkest pixel that is not below `mean`, ties included."""
    return math.ceil(mean - TIE / UNIT)


@inlined
def set_bit(bits: Array, point: int, flags: Vector) -> None:
    store(bits, point * LANES, cast(flags, np.uint8))


@inlined
def bit(bits: Array, point: int) -> Vector:
    return load(bits, point * LANES, LANES)


@inlined
def riu2(bits: Array, points: int) -> Vector:
    """The number of ones if the bits change at most twice around the ring, else `points + 1`."""
    ones = previous = bit(bits, 0)
    changes = repeat(0, np.uint8, LANES)
    for point in range(1, points):  # The change from last to first only ever makes the count even.
        current = bit(bits, point)
        ones += current
        changes += current ^ previous
        previous = current
    return where(changes <= 2, ones, points + 1)


@inlined
def _byte(bits: Array, low: int, count: int) -> Vector:
    byte = repeat(0, np.uint8, LANES)
    for point in range(min(low + 8, count) - 1, low - 1, -1):
        byte = byte + byte + bit(bits, point)
    return byte


@inlined
def binary(bits: Array, count: int) -> Vector:
    """The first `count` bits as a number, bit 0 lowest."""
    code = cast(_byte(bits, 0, count), np.uint32)
    for low in range(8, count, 8):
        code |= cast(_byte(bits, low, count), np.uint32) << low
    return code


@inlined
def rotated(code: Vector, steps: int, points: int) -> Vector:
    """A circular code read from bit `steps` on."""
    return ((code >> steps) | (code << 1 << (points - steps - 1))) & ((1 << points) - 1)
