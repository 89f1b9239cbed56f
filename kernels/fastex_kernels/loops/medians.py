"""Square median filters as sorting networks, a vector of pixels at a time.

Walking down a strip, each row's neighbours are sorted once, and merged into sorted lists of two and
four rows that later windows use again. LLVM drops the comparisons that cannot reach the median.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from fastex_kernels.jit.helpers import helper, named
from fastex_kernels.jit.records import Array
from fastex_kernels.loops.slabs import Area
from fastex_kernels.simd import LANES, address, store
from fastex_kernels.simd.vector_type import VectorType, call_llvm

_DEPTH = 8  # Rows remembered: enough for a side of 9.
HISTORY = (np.uint8, _DEPTH * 7 * 9 * LANES)
_BYTES = VectorType(types.uint8, LANES)


class _Network:
    """Emits comparisons over lists of LLVM vectors."""

    def __init__(self, builder: Any) -> None:
        self.lower = lambda left, right: call_llvm(builder, "umin", left.type, left, right)
        self.upper = lambda left, right: call_llvm(builder, "umax", left.type, left, right)

    def merge(self, left: list[Any], right: list[Any]) -> list[Any]:
        """Batcher's odd-even merge of two sorted lists."""
        if not left or not right:
            return left or right
        if len(left) == len(right) == 1:
            return [self.lower(*left, *right), self.upper(*left, *right)]
        even, odd = self.merge(left[::2], right[::2]), self.merge(left[1::2], right[1::2])
        middle = [value for a, b in zip(odd, even[1:], strict=False) for value in self.merge([a], [b])]
        return [even[0], *middle, *odd[len(even) - 1 :], *even[len(odd) + 1 :]]

    def sort(self, values: list[Any]) -> list[Any]:
        half = len(values) // 2
        return self.merge(self.sort(values[:half]), self.sort(values[half:])) if half else values

    def median(self, long: list[Any], short: list[Any]) -> Any:
        """The middle of two sorted lists: the least, over all ways to take half, of the largest taken."""
        rank = (len(long) + len(short)) // 2
        result = long[rank]
        for taken, value in enumerate(short, 1):
            result = self.lower(result, self.upper(long[rank - taken], value))
        return result


@intrinsic(prefer_literal=True)
def _next_medians(typing: Any, grey: Any, at: Any, history: Any, row: Any, side: Any) -> Any:
    """Take in the row that starts at `at`; give the medians of the windows whose last row it is."""
    size = side.literal_value

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        network, number = _Network(builder), values[1].type

        def places(rows: int, age: int) -> list[Any]:
            """Where the sorted list of `rows` rows that ended `age` rows ago is kept."""
            turn = builder.and_(builder.sub(values[3], number(age)), number(_DEPTH - 1))
            start = builder.mul(turn, number(7 * size * LANES))
            steps = (
                builder.add(start, number(((rows - 1) * size + index) * LANES))
                for index in range(rows * size)
            )
            return [address(context, builder, history, values[2], step, _BYTES) for step in steps]

        def recall(rows: int, age: int) -> list[Any]:
            return [builder.load(place, align=1) for place in places(rows, age)]

        def keep(merged: list[Any]) -> list[Any]:
            for value, place in zip(merged, places(len(merged) // size, 0), strict=True):
                builder.store(value, place, align=1)
            return merged

        starts = (builder.add(values[1], number(column)) for column in range(size))
        single = network.sort(
            [
                builder.load(address(context, builder, grey, values[0], start, _BYTES), align=1)
                for start in starts
            ]
        )
        oldest = recall(1, size - 1)
        double = network.merge(recall(1, 1), keep(single))
        if size == 3:
            return network.median(double, oldest)
        quadruple = network.merge(recall(2, 2), keep(double))
        newer = network.merge(keep(quadruple) if size == 9 else quadruple, recall(size - 5, 4))
        return network.median(newer, oldest)

    return _BYTES(grey, types.int64, history, types.int64, side), generate


def _median_filter(side: int) -> Callable[..., None]:
    def median_filter(grey: Array, slab: Area, margin: int, history: Array, out: Array) -> None:
        """Filter a slab but for its `margin`, into the same positions of `out`."""
        reach, pitch = side // 2, slab.width
        # From right to left, since the last strip spills into the start of the next row.
        for left in range(margin + (pitch - 2 * margin - 1) // LANES * LANES, margin - 1, -LANES):
            for row in range(margin - reach, slab.height - margin + reach):
                medians = _next_medians(grey, row * pitch + left - reach, history, row, side)
                if row >= margin + reach:
                    store(out, (row - reach) * pitch + left, medians)

    return helper(named(median_filter, f"median_{side}"))


median_3, median_5, median_7, median_9 = map(_median_filter, (3, 5, 7, 9))
