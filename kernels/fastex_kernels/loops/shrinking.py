"""Shrinking images by averaging areas.

The weighted sum of each area gets `bias` and is then divided, rounding down. Half the divisor rounds
greys to the nearest; 0 leaves a mask 1 only where all that it reads is 1.
"""

from collections.abc import Callable

import numpy as np
from numba import int64, uint64

from fastex_kernels.jit.compiling import Worker, reads, writes
from fastex_kernels.jit.helpers import helper, named
from fastex_kernels.jit.records import Array
from fastex_kernels.loops.driver import HEIGHT, START, WIDTH, claim_range


@helper
def _by_two(source: Array, pitch: int, height: int, width: int, bias: int, out: Array) -> None:
    """Each 2×2 square gives its mean."""
    for row in range(height):
        upper, lower, line = source[2 * row * pitch :], source[(2 * row + 1) * pitch :], out[row * width :]
        for at in range(width):
            a, b = uint64(2 * at), uint64(2 * at + 1)
            line[at] = (int64(upper[a]) + int64(upper[b]) + int64(lower[a]) + int64(lower[b]) + bias) >> 2


@helper
def _by_three_halves(source: Array, pitch: int, height: int, width: int, bias: int, out: Array) -> None:
    """Along each axis, pixels a, b, c give (2a + b)/3 and (b + 2c)/3."""
    for row in range(height):
        top = row // 2 * 3
        outer, middle = source[(top + row % 2 * 2) * pitch :], source[(top + 1) * pitch :]
        line = out[row * width :]
        for at in range(width // 2):
            a, b, c = uint64(3 * at), uint64(3 * at + 1), uint64(3 * at + 2)
            shared = 2 * int64(outer[b]) + int64(middle[b]) + (bias & 7)  # The & lets LLVM use narrow lanes.
            line[uint64(2 * at)] = uint64(4 * int64(outer[a]) + 2 * int64(middle[a]) + shared) // uint64(9)
            line[uint64(2 * at + 1)] = uint64(4 * int64(outer[c]) + 2 * int64(middle[c]) + shared) // uint64(
                9
            )


def _shrinker(shrink_image: Callable[..., None]) -> Worker:
    def shrink(
        slot: int, cursor: Array, plane: Array, frames: Array, shrunk: Array, bias: int, out: Array
    ) -> None:
        """Fill each of the `shrunk` frames of `out` from the same one of the `frames` of `plane`."""
        first, stop = claim_range(cursor)
        while first < stop:
            for index in range(first, stop):
                old, new = frames[index], shrunk[index]
                shrink_image(
                    plane[old[START] :], old[WIDTH], new[HEIGHT], new[WIDTH], bias, out[new[START] :]
                )
            first, stop = claim_range(cursor)

    types = writes(np.int64), reads(np.uint8), reads(np.int64, 2), reads(np.int64, 2), int64, writes(np.uint8)
    return Worker(named(shrink, f"shrink{shrink_image.__name__}"), *types)


SHRINKERS = {(2, 1): _shrinker(_by_two), (3, 2): _shrinker(_by_three_halves)}
"""By how many pixels along an axis give how many."""
