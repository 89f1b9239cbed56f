"""Writing each centre's code out as an image."""

from collections.abc import Callable

import numpy as np

from fastex_kernels.jit.compiling import Worker, reads, writes
from fastex_kernels.jit.helpers import named
from fastex_kernels.jit.records import Array, unpack
from fastex_kernels.loops.driver import claim_range
from fastex_kernels.loops.slabs import PLANE, Image, Stretch, centres
from fastex_kernels.simd import LANES, Vector, store

CODES = (np.uint32, PLANE)


def drawer(
    plan_type: np.dtype, work_type: np.dtype, prepare: Callable[..., Stretch], codes_at: Callable[..., Vector]
) -> Worker:
    """A worker over pieces, from `prepare(image, piece, plan, work)` and `codes_at(at, stretch, plan, work)`.

    The output is smaller than the image by the descriptor's border; `work` needs a field `codes`.
    """

    def draw(slot: int, cursor: Array, pixels: Array, plan_bytes: Array, works: Array, out: Array) -> None:
        plan, work = unpack(plan_bytes, plan_type), unpack(works[slot], work_type)
        flat = pixels.reshape(pixels.size)
        image = Image(flat, flat[:0], pixels.shape[0], pixels.shape[1])
        border = (image.height - len(out)) // 2
        first, stop = claim_range(cursor)
        while first < stop:
            for piece in range(first, stop):
                stretch = prepare(image, piece, plan, work)
                for at in range(stretch.start, stretch.stop, LANES):
                    store(work.codes, at - stretch.start, codes_at(at, stretch, plan, work))
                area = centres(image, piece, border)
                for row in range(area.height):
                    codes = work.codes[row * stretch.pitch :]
                    line = out[area.top - border + row, area.left - border :]
                    for column in range(area.width):
                        line[column] = codes[column]
            first, stop = claim_range(cursor)

    name = codes_at.__module__.rpartition(".")[2] + "_draw"
    arguments = (
        writes(np.int64),
        reads(np.uint8, 2),
        reads(np.uint8),
        writes(np.uint8, 2),
        writes(np.uint32, 2),
    )
    return Worker(named(draw, name), *arguments)
