"""The steps of the autocovariance around its Fourier transforms.

    FAC(lag) = mean of (v(x) − μ)·(v(x + lag) − μ) over the pairs that exist, divided by σ²

μ and σ² are the mean and variance of the greys v. Column r is the mean of FAC, bilinearly
interpolated, around half a ring of radius r.

Only rows are transformed. Few vertical lags are wanted, so it is cheaper to multiply the spectra of
rows that far apart and sum them down the image; one short inverse transform per lag then finishes.
"""

import numpy as np
from numba import boolean, int64

from fastex_kernels.jit.compiling import reads, worker, writes
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, layout, unpack
from fastex_kernels.loops.driver import BATCH, HEIGHT, WIDTH, image_at
from fastex_kernels.loops.slabs import PIECE, Image, is_masked
from fastex_kernels.simd import LANES, Vector, lane_numbers, load, multiply_add, repeat, store, view, where

MAX_RADIUS = 256
FRAME, TOP, ROWS, ROWS_READ = range(4)  # The columns of `bands`. A band reads on below its own rows.

_WIDTH = 32 if LANES == 64 else 8
LEAST_LENGTH = 32
_AT_ONCE = 4  # Lags that share each load.

STRIP_WORK = layout(
    rows=(np.float32, (PIECE + MAX_RADIUS + 2 * _AT_ONCE) * _WIDTH),
    swapped=(np.float32, PIECE * _WIDTH),
    straight_sums=(np.float32, (MAX_RADIUS + _AT_ONCE) * _WIDTH),
    swapped_sums=(np.float32, (MAX_RADIUS + _AT_ONCE) * _WIDTH),
)


@inlined
def _sum_band(image: Image, band: Array) -> tuple[int, int]:
    """The pixels inside the mask, and their greys."""
    start, size = band[TOP] * image.width, band[ROWS] * image.width
    greys, inside, pixels, sums = image.pixels[start:], image.mask[start:], 0, 0
    if is_masked(image):
        for at in range(size):
            pixels += inside[at]
            sums += int64(inside[at] * greys[at])
        return pixels, sums
    for at in range(size):
        sums += greys[at]
    return size, sums


@worker(*BATCH, reads(np.int64), writes(np.int64))
def sum_band(slot: int, pixels: Array, masks: Array, frames: Array, band: Array, out: Array) -> None:
    out[0], out[1] = _sum_band(image_at(pixels, masks, frames, band[FRAME]), band)


@worker(*BATCH, reads(np.int64, 2), int64, int64, boolean, writes(np.float32, 2))
def lay_out_rows(
    slot: int,
    pixels: Array,
    masks: Array,
    frames: Array,
    bands: Array,
    count: int,
    greys: int,
    of_mask: bool,
    out: Array,
) -> None:
    """Write the bands' rows, less their image's mean, or else their masks; zero outside and after.

    The mean is `greys / count`. A count of 0 says that each band is a whole image, and has its own.
    """
    written = 0
    for band in bands:
        image = image_at(pixels, masks, frames, band[FRAME])
        number, summed = (count, greys) if count else _sum_band(image, band)
        # In two parts, so that added brightness changes no rounding.
        whole, fraction = np.float32(summed // number), np.float32(summed % number / number)
        for row in range(band[TOP], band[TOP] + band[ROWS_READ]):
            line, source, inside = (
                out[written],
                image.pixels[row * image.width :],
                image.mask[row * image.width :],
            )
            for column in range(image.width):
                line[column] = np.float32(source[column]) - whole - fraction
            if is_masked(image):
                for column in range(image.width):
                    line[column] = np.float32(inside[column]) * (np.float32(1) if of_mask else line[column])
            padding = line[image.width :]
            for column in range(len(padding)):
                padding[column] = 0
            written += 1


@inlined
def _swap_parts(numbers: Vector) -> Vector:
    """Exchange the real and imaginary lane of each complex number."""
    pairs = view(numbers, np.uint64)
    return view((pairs << 32) | (pairs >> 32), np.float32)


@helper
def _add_products(upper: Array, lower: Array, rows: int, reachable: int, lags: int, sums: Array) -> None:
    """For each lag, add up row × the row that far below it, lane by lane."""
    for lag in range(0, lags, _AT_ONCE):
        at = lag * _WIDTH
        sum_0 = sum_1 = sum_2 = sum_3 = repeat(0, np.float32, _WIDTH)
        row_0, row_1, row_2 = (
            load(lower, at, _WIDTH),
            load(lower, at + _WIDTH, _WIDTH),
            load(lower, at + 2 * _WIDTH, _WIDTH),
        )
        for row in range(min(rows, reachable - lag)):
            above, row_3 = load(upper, row * _WIDTH, _WIDTH), load(lower, at + (row + 3) * _WIDTH, _WIDTH)
            sum_0, sum_1 = multiply_add(above, row_0, sum_0), multiply_add(above, row_1, sum_1)
            sum_2, sum_3 = multiply_add(above, row_2, sum_2), multiply_add(above, row_3, sum_3)
            row_0, row_1, row_2 = row_1, row_2, row_3
        for index, products in enumerate((sum_0, sum_1, sum_2, sum_3)):
            store(sums, at + index * _WIDTH, load(sums, at + index * _WIDTH, _WIDTH) + products)


@worker(reads(np.float32, 2), reads(np.int64, 2), boolean, writes(np.uint8, 2), writes(np.float32, 3))
def cross_spectra(slot: int, spectra: Array, bands: Array, lopsided: bool, works: Array, out: Array) -> None:
    """Σ conj(row)·(row `lag` below) for each band and lag, with complex numbers as pairs of floats.

    Unless `lopsided`, only the real part is found, which averages each lag with its mirror image.
    Rings are symmetric, so that is enough while both have equally many pairs.
    """
    work, (_, lags, width) = unpack(works[0], STRIP_WORK), out.shape
    zero, is_real = repeat(0, np.float32, _WIDTH), lane_numbers(np.int32, _WIDTH) & 1 == 0
    first = 0
    for index, band in enumerate(bands):
        for strip in range(0, width, _WIDTH):
            left = min(strip, width - _WIDTH)
            for top in range(0, band[ROWS], PIECE):
                rows, reachable = min(PIECE, band[ROWS] - top), band[ROWS_READ] - top
                for row in range(rows + lags + _AT_ONCE):
                    numbers = (
                        load(spectra, (first + top + row) * width + left, _WIDTH) if row < reachable else zero
                    )
                    store(work.rows, row * _WIDTH, numbers)
                    if lopsided and row < rows:
                        store(work.swapped, row * _WIDTH, _swap_parts(numbers))
                _add_products(work.rows[:], work.rows[:], rows, reachable, lags, work.straight_sums)
                if lopsided:
                    _add_products(work.swapped[:], work.rows[:], rows, reachable, lags, work.swapped_sums)
            for lag in range(lags + _AT_ONCE - 1):
                straight, swapped = (
                    load(work.straight_sums, lag * _WIDTH, _WIDTH),
                    load(work.swapped_sums, lag * _WIDTH, _WIDTH),
                )
                store(work.straight_sums, lag * _WIDTH, zero)
                store(work.swapped_sums, lag * _WIDTH, zero)
                if lag < lags:
                    products = where(
                        is_real, straight + _swap_parts(straight), swapped - _swap_parts(swapped)
                    )
                    store(out, (index * lags + lag) * width + left, products)
        first += band[ROWS_READ]


_RINGS = reads(np.int64), reads(np.uint32), reads(np.float64)


@worker(
    *[reads(np.float32, 3)] * 2, reads(np.int64, 2), reads(np.int64), *_RINGS, *[writes(np.float64, 2)] * 2
)
def ring_means(
    slot: int,
    sums: Array,
    pairs: Array,
    frames: Array,
    indices: Array,
    ends: Array,
    cells: Array,
    weights: Array,
    grid: Array,
    out: Array,
) -> None:
    """Average the normalised lags around each ring, for the frames at `indices`.

    `sums` and `pairs` are by image, vertical lag and horizontal lag, with negative lags last. `pairs`
    is empty for unmasked images. Ring r weighs the `cells` of `grid` up to `ends[r]`.
    """
    radius, flat = len(ends), grid.reshape(grid.size)
    for image, index in enumerate(indices):
        height, width = frames[index, HEIGHT], frames[index, WIDTH]
        for at in range(sums.shape[1] * grid.shape[1], grid.size):  # Lags beyond a low image.
            flat[at] = np.nan
        for down in range(sums.shape[1]):
            for first, start, size in ((0, sums.shape[2] - radius, radius), (radius, 0, radius + 1)):
                line, lags = grid[down, first:], sums[image, down, start:]
                if len(pairs):
                    counts, noise = (
                        pairs[image, down, start:],
                        max(0.5, 1e-6 * pairs[image, 0, 0]),
                    )  # The transform's.
                    for at in range(size):
                        line[at] = lags[at] / np.rint(counts[at]) if counts[at] > noise else np.nan
                else:
                    for at in range(size):
                        count = max(height - down, 0) * max(width - abs(first + at - radius), 0)
                        line[at] = lags[at] / np.float32(count) if count else np.nan
        variance, start = grid[0, radius], 0
        for ring, end in enumerate(ends):
            even = odd = 0.0  # Two chains of additions; `ends` are even.
            for at in range(start, end, 2):
                even += weights[np.uint64(at)] * flat[cells[np.uint64(at)]]
                odd += weights[np.uint64(at + 1)] * flat[cells[np.uint64(at + 1)]]
            out[index, ring], start = (even + odd) / variance if variance > 0 else (even + odd) * 0, end
