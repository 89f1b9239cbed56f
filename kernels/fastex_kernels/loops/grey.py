"""Turning colours and wide values into greys."""

import numpy as np
from numba import float64

from fastex_kernels.jit.compiling import Worker, reads, worker, writes
from fastex_kernels.jit.helpers import named
from fastex_kernels.jit.records import Array


@worker(reads(np.uint8), writes(np.uint8))
def luma(slot: int, colours: Array, out: Array) -> None:
    """BT.601 of red, green and blue in turn, in 16-bit fixed point: bit for bit what Pillow gives."""
    for at in range(len(out)):
        red, green, blue = (
            colours[np.uint64(3 * at)],
            colours[np.uint64(3 * at + 1)],
            colours[np.uint64(3 * at + 2)],
        )
        out[at] = (19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16


def _scaler(dtype: type) -> Worker:
    def scale(slot: int, values: Array, low: float, step: float, out: Array) -> None:
        """floor((value − low)/step), clipped to 0…255; 0 for NaN."""
        for at in range(len(out)):
            grey = (float64(values[at]) - low) / step
            grey = grey if grey > 0 else 0.0
            out[at] = np.int32(grey if grey < 255 else 255.0)

    return Worker(named(scale, f"scale_{dtype.__name__}"), reads(dtype), float64, float64, writes(np.uint8))


SCALERS = {np.dtype(dtype): _scaler(dtype) for dtype in (np.uint16, np.float32, np.float64)}
