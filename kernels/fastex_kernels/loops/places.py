"""Listing the places whose bit is set, without a branch.

A loop over the set bits of each word would end where the CPU cannot foresee, once a word. So kernels
list the places of a whole span of words, and then go through the list in one loop.
"""

import numpy as np

from fastex_kernels.jit.helpers import inlined
from fastex_kernels.jit.records import Array
from fastex_kernels.simd import count_bits, load, store

WORD = 64
"""The places handled in one step, on any CPU: the bits of an integer."""

SPAN = 32 * WORD
PLACES = (np.uint16, SPAN + 8)
"""A list of places, counted from the start of their span."""

_SET_BITS = np.array(
    [sorted(range(8), key=lambda bit: not byte >> bit & 1) for byte in range(256)], np.uint16
)


@inlined
def list_places(bits: int, first: int, places: Array, listed: int) -> int:
    """Append `first + b` for each set bit b to a list of `listed` places, and return its new length."""
    for shift in range(0, WORD, 8):
        byte = bits >> shift & 255
        store(places, listed, load(_SET_BITS, 8 * byte, 8) + (first + shift))
        listed += count_bits(byte)
    return listed
