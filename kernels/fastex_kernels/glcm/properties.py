"""scikit-image's properties of given matrices, which need be neither symmetric nor whole numbers."""

import math

import numpy as np
from numba import int64

from fastex_kernels.jit.compiling import Worker, reads, writes
from fastex_kernels.jit.helpers import inlined, named
from fastex_kernels.jit.records import Array

PROPERTIES = (
    "contrast",
    "dissimilarity",
    "homogeneity",
    "ASM",
    "energy",
    "entropy",
    "mean",
    "variance",
    "std",
    "correlation",
)
_CONTRAST, _DISSIMILARITY, _HOMOGENEITY, _ASM, _ENERGY, _ENTROPY, _MEAN, _VARIANCE, _STD, _CORRELATION = (
    range(10)
)

# The columns of `sums`. Moments are about a cell that is occupied, so a flat image has exactly no variance.
_TOTAL, _VALUE, _I, _II, _JJ, _IJ, _ORIGIN_I, _ORIGIN_J, SUMS = range(9)
_RUN = 16  # Columns that are skipped together when all are empty, as most are.


@inlined
def _add_run(kind: int, cells: Array, step: int, i: int, first: int, count: int, sums: Array) -> None:
    """Add the cells of row `i` from column `first` on, which lie `step` apart."""
    total = value = second = 0.0
    if kind >= _MEAN and sums[_TOTAL] == 0:
        j = 0
        while j < count - 1 and cells[j * step] == 0:
            j += 1
        sums[_ORIGIN_I], sums[_ORIGIN_J] = i, first + j
    for j in range(count):
        cell, apart = np.float64(cells[np.uint64(j * step)]), np.float64(abs(first + j - i))
        total += cell
        if kind == _CONTRAST:
            value += cell * (apart * apart)
        elif kind == _DISSIMILARITY:
            value += cell * apart
        elif kind == _HOMOGENEITY:
            value += cell / (1 + apart * apart)
        elif kind <= _ENERGY:
            value += cell * cell
        elif kind == _ENTROPY:
            value += cell * math.log(cell) if cell != 0 and cell != 1 else 0.0
        else:
            across = first + j - sums[_ORIGIN_J]
            value += cell * across
            second += cell * (across * across)
    sums[_TOTAL] += total
    sums[_VALUE] += value
    if kind >= _MEAN:
        down = i - sums[_ORIGIN_I]
        sums[_I] += total * down
        sums[_II] += total * down * down
        sums[_JJ] += second
        sums[_IJ] += value * down


@inlined
def _property(kind: int, sums: Array) -> float:
    total = sums[_TOTAL]
    if total == 0:
        return 1.0 if kind == _CORRELATION else 0.0
    value = sums[_VALUE] / total
    if kind <= _HOMOGENEITY:
        return value
    if kind <= _ENERGY:
        return value / total if kind == _ASM else math.sqrt(value / total)
    if kind == _ENTROPY:
        return (total * math.log(total) - sums[_VALUE]) / total
    down = sums[_I] / total
    if kind == _MEAN:
        return sums[_ORIGIN_I] + down
    variance = max(sums[_II] / total - down * down, 0.0)
    if kind <= _STD:
        return variance if kind == _VARIANCE else math.sqrt(variance)
    spread = math.sqrt(variance * max(sums[_JJ] / total - value * value, 0.0))
    return (sums[_IJ] / total - down * value) / spread if spread > 0 else 1.0


def _worker(dtype: type) -> Worker:
    def measure(slot: int, matrices: Array, kind: int, sums: Array, out: Array) -> None:
        """`matrices` is (levels, levels × K), `sums` is zeros of (K, SUMS), and `out` is (K,)."""
        levels, step = len(matrices), len(out)
        for i in range(levels):
            for first in range(0, levels, _RUN):
                count = min(_RUN, levels - first)
                cells, occupied = matrices[i, first * step :], False
                for at in range(count * step):
                    occupied |= cells[at] != 0
                for matrix in range(step if occupied else 0):
                    _add_run(kind, cells[matrix:], step, i, first, count, sums[matrix])
        for matrix in range(step):
            out[matrix] = _property(kind, sums[matrix])

    return Worker(
        named(measure, f"measure_{dtype.__name__}"),
        reads(dtype, 2),
        int64,
        writes(np.float64, 2),
        writes(np.float64),
    )


OF_COUNTS, OF_SHARES = _worker(np.uint32), _worker(np.float64)
