"""The energy of round Gabor filters.

    filter(x, y) = G(x, y)·cos(ax − by), with (a, b) = 2π/λ·(cos θ, sin θ) and a Gaussian G that sums to 1
    energy = √mean((filter ∗ (image − its mean))²), wherever the filter fits

cos(ax − by) = cos ax·cos by + sin ax·sin by, so a filter is the sum of two separable ones, and its
mirror image is their difference. Filters are run in groups of up to four: 0°, 90°, θ and 180° − θ.
"""

import math

import numpy as np

from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import MOMENTS, add_moments, add_real, real
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.filters import (
    CENTRED,
    FILTERED_ROWS,
    ODD,
    ROWS_ACROSS,
    STRIP,
    TAPS,
    TILE_ROWS,
    filter_across,
    filter_down,
    mark_strip,
    remove_mean,
)
from fastex_kernels.loops.slabs import (
    PIECE,
    SLAB,
    Area,
    Image,
    centres,
    count_valid,
    erode,
    grown,
    is_masked,
    load_centres,
    require,
)
from fastex_kernels.simd import FOLDED, LANES, Vector, load, partial_sum, repeat, store, total, where

MAX_WAVELENGTHS = MAX_ORIENTATIONS = 16
_MAX_GROUPS = MAX_WAVELENGTHS * MAX_ORIENTATIONS // 2
_CENTRES, ENERGIES = MOMENTS, MOMENTS + 1  # The totals; each column has a real sum.

PLAN = layout(
    totals=np.int64,
    border=np.int64,
    groups=np.int64,
    reaches=(np.int64, _MAX_GROUPS),
    columns=(np.int64, (_MAX_GROUPS, 4)),  # −1 for a filter that the group lacks.
    along_rows=(np.float32, (_MAX_GROUPS, *TAPS)),
    along_columns=(np.float32, (_MAX_GROUPS, *TAPS)),
)
WORK = layout(slab=SLAB, centred=CENTRED, rows=FILTERED_ROWS, marks=(np.int32, (PIECE + TILE_ROWS) * STRIP))


@inlined
def _energy(response: Vector, valid: Vector) -> Vector:
    return partial_sum(where(valid, response * response, 0))


@helper
def _add_strip(area: Area, left: int, group: int, plan: Record, work: Record, totals: Array) -> None:
    reach, columns, across, down = (
        plan.reaches[group],
        plan.columns[group],
        plan.along_rows[group],
        plan.along_columns[group],
    )
    for row in range(0, area.height + 2 * reach, ROWS_ACROSS):
        filtered = filter_across(work.centred, plan.border - reach + row, plan.border + left, across, reach)
        for index in range(4):
            store(work.rows[index], row * STRIP, filtered[index])
    level = upright = rising = falling = repeat(0, np.float64, FOLDED)
    for row in range(0, area.height, TILE_ROWS):
        valid = load(work.marks, row * STRIP, LANES) != 0
        if columns[0] >= 0:
            level += _energy(filter_down(work.rows[0], row + reach, down, 0, reach), valid)
            upright += _energy(filter_down(work.rows[1], row + reach, down, 1, reach), valid)
        if columns[2] >= 0:
            cosines = filter_down(work.rows[2], row + reach, down, 2, reach)
            sines = filter_down(work.rows[3], row + reach, down, ODD, reach)
            rising += _energy(cosines + sines, valid)
            falling += _energy(cosines - sines, valid)
    for index, energy in enumerate((total(level), total(upright), total(rising), total(falling))):
        if columns[index] >= 0:
            add_real(totals, ENERGIES + 2 * columns[index], energy)


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    if stage == 0:
        add_moments(image, piece, work.slab, totals)
        return
    area, slab = centres(image, piece, plan.border), work.slab
    if area.height == 0:
        return
    stretch, around = load_centres(image, piece, plan.border, slab), grown(area, plan.border)
    if is_masked(image):
        erode(slab.inside, around, 2 * plan.border + 1)
        require(slab.valid, stretch, slab.inside, -stretch.start)
    totals[_CENTRES] += count_valid(slab.valid, stretch)
    remove_mean(slab.grey, around, totals, work.centred)
    for left in range(0, area.width, STRIP):
        mark_strip(slab.valid, stretch, area, left, work.marks)
        for group in range(plan.groups):
            _add_strip(area, left, group, plan, work, totals)


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    for column in range(len(out)):
        out[column] = math.sqrt(real(totals, ENERGIES + 2 * column) / totals[_CENTRES])


KERNEL = kernel(PLAN, WORK, _accumulate, _finish, stages=2)
