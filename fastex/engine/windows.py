"""Running the map kernel: its plan, tables and scratch memory."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from fastex.engine.computing import scratch, workspace
from fastex.engine.threads import dispatch, slot_count
from fastex_kernels.glcm import measures as rows
from fastex_kernels.glcm.map import PIECE_WIDTH, PLAN, WORK, map_pieces
from fastex_kernels.glcm.map_keys import CELL, GREATER, SUM
from fastex_kernels.glcm.map_sums import COLUMN_STEP, ROWS
from fastex_kernels.jit.records import pack
from fastex_kernels.loops.slabs import divide_up
from fastex_kernels.simd import SLACK

_MOMENTS = (rows.POWERS, rows.POWERS + 1)
_NEEDS = {
    **{name: (row,) for row, name in enumerate(rows.WEIGHTS)},
    "dissimilarity": (rows.DIFFERENCES,),
    "contrast": (rows.DIFFERENCES_2,),
    "difference_variance": (rows.DIFFERENCES, rows.DIFFERENCES_2),
    **dict.fromkeys(("mean", "sum_mean"), (rows.POWERS,)),
    "sum_variance": _MOMENTS,
    **dict.fromkeys(("variance", "correlation", "autocorrelation"), (*_MOMENTS, rows.DIFFERENCES_2)),
    **dict.fromkeys(("shade", "prominence"), (*_MOMENTS, rows.POWERS + 2, rows.POWERS + 3)),
    **dict.fromkeys(("asm", "energy"), (rows.CELL_BITS, rows.SQUARES)),
    "entropy": (rows.CELL_BITS,),
    "maximum": (rows.CELL_BITS, rows.PEAK),
    "sum_entropy": (rows.SUM_BITS,),
    "difference_entropy": (rows.DIFFERENCE_BITS,),
    "information_correlation_1": (rows.CELL_BITS, rows.MARGINAL_BITS),
    "information_correlation_2": (rows.CELL_BITS, rows.MARGINAL_BITS),
}
_NO_MASK = np.empty((0, 0), np.uint8)


def _addable(values: np.ndarray, bound: float) -> np.ndarray:
    """Rounded just so far that float64 adds them exactly, while their sums stay within ±`bound`."""
    unit = 2.0 ** (math.frexp(bound)[1] - 52)
    return np.round(values / unit) * unit


def _array(name: str, shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An array that starts on a cache line. Less is kept than usual, since a map needs several."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = scratch((map_pieces, name), 1, size, 2**22)
    return memory[0, :size].view(dtype).reshape(shape)


@lru_cache(maxsize=1)
def _count_tables(most: int) -> tuple[np.ndarray, np.ndarray]:
    """c·log₂ c for c up to twice `most` pairs, and the table of changes that `map_counts` describes."""
    counts = np.arange(2.0 * most + 3)
    terms = counts * np.log2(np.maximum(counts, 1))
    terms = _addable(terms, 2 * terms[-1])
    changes = np.zeros((3, len(counts), 2))
    for column, values in enumerate((terms, counts**2)):
        changes[0, :-1, column] = 2 * np.diff(values)
        changes[1, : most + 1, column] = np.diff(values[::2])
    return terms, changes.reshape(-1, 2)


class Windows:
    """The measures of a request in every window of one image, whose blocks may come one by one."""

    def __init__(
        self, request: dict[str, Any], measures: Sequence[str], window: int, shape: Sequence[int]
    ) -> None:
        self._offsets = len(request["offsets"])
        # Past the image's far side a window gains nothing.
        longest = np.abs(request["offsets"]).max(axis=0)
        self.reach: list[int] = np.minimum(window // 2, np.maximum(shape, longest)).tolist()
        needed = {rows.PAIRS}.union(*(_NEEDS[measure] for measure in measures))
        histograms = sum(row >= rows.CELL_BITS for row in needed)
        most = request["merged"] * window**2
        self._most_counted = most if histograms else 0
        self._planes = 1 + (GREATER if rows.MARGINAL_BITS in needed else CELL if histograms else SUM)
        self._cost = self._offsets * (1 + histograms * self.reach[0])  # For each pixel, as if in pixels.
        self._piece_height = min(max(64, 16 * self.reach[0]), 256)
        weights = [weight(np.arange(256.0), request["levels"]) for weight in rows.WEIGHTS.values()]
        self._plan = pack(
            PLAN,
            request=request,
            reach=self.reach,
            piece_height=self._piece_height,
            is_needed=[row in needed for row in range(max(needed) + 1)],
            weights=np.pad(_addable(np.array(weights), most), ((0, 0), (1, 0))),
        )

    def fill(
        self,
        out: np.ndarray,
        corner: Sequence[int],
        greys: np.ndarray,
        inside: np.ndarray | None,
        threads: int | None,
    ) -> None:
        """Write part of the map. `corner` is its row and column in `greys`, and its first band in `out`."""
        height, width = out.shape[:2]
        pieces = divide_up(height, self._piece_height) * divide_up(width, PIECE_WIDTH)
        cost = height * width * self._cost
        slots = slot_count(threads, pieces, cost)
        # Whole vectors run past the last window, and past the last row.
        stride = (min(width, PIECE_WIDTH) + 2 * self.reach[1] + 8 + COLUMN_STEP) & -COLUMN_STEP
        lines = min(height, self._piece_height) + 2 * self.reach[0] + 1 + divide_up(SLACK, stride) + 1
        arguments = (
            np.ascontiguousarray(greys),
            _NO_MASK if inside is None else np.ascontiguousarray(inside).view(np.uint8),
            np.array(corner, np.int64),
            self._plan,
            *_count_tables(self._most_counted),
            workspace(map_pieces, slots, WORK.itemsize),
            _array("levels", (slots, lines, stride), np.uint16),
            _array("keys", (slots, self._offsets, self._planes, lines * stride), np.uint16),
            _array("columns", (slots, self._offsets, ROWS, stride), np.float64),
            out,
        )
        dispatch(map_pieces, pieces, cost, slots, arguments)
