"""Co-occurrence measures of whole images: count a table per offset, then reduce it to sums."""

import numpy as np

from fastex_kernels.glcm.measures import BY_DIFFERENCE, POOL, REQUEST
from fastex_kernels.glcm.sparse import TERMS_OF_PAIRS, VISITS, sparse_extent, sums_from_pairs
from fastex_kernels.glcm.sums import report, sums_from_table
from fastex_kernels.glcm.table import HISTOGRAMS, Extent, count_pairs, table_size
from fastex_kernels.jit.embedding import describer
from fastex_kernels.jit.helpers import helper, inlined
from fastex_kernels.jit.records import Array, Record, layout
from fastex_kernels.loops.counting import QUEUE
from fastex_kernels.loops.driver import kernel
from fastex_kernels.loops.entropy import TERMS
from fastex_kernels.loops.pairs import PAIR_PLANES, Pairs, load_pairs
from fastex_kernels.loops.slabs import Image, piece_count

# A split image's tables lie in `totals`, two uint32 counts to an element; neither can carry.
PLAN = layout(
    totals=np.int64,
    request=REQUEST,
    by_difference=(np.float64, (BY_DIFFERENCE, 256)),
    terms=TERMS,
    of_pairs=TERMS_OF_PAIRS,
)
WORK = layout(
    planes=PAIR_PLANES,
    queue=QUEUE,
    table=(np.uint32, table_size(256)),
    histograms=HISTOGRAMS,
    visits=VISITS,
    pool=POOL,
)


@inlined
def _load(image: Image, piece: int, offset: int, request: Record, work: Record) -> Pairs:
    return load_pairs(image, piece, request.offsets[offset, 0], request.offsets[offset, 1], work.planes)


@helper
def _whole(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    request, table = plan.request, work.table[:]
    sparse = sparse_extent(image, request, work.planes)
    for matrix in range(request.offset_count // request.merged):
        if sparse.rows:
            sums_from_pairs(image, matrix, sparse, plan, work)
        else:
            extent = Extent(0, 256, 0)
            for offset in range(matrix * request.merged, (matrix + 1) * request.merged):
                for piece in range(piece_count(image.height, image.width)):
                    pairs = _load(image, piece, offset, request, work)
                    extent = count_pairs(pairs, request.levels, table, work.queue, extent)
            sums_from_table(table, extent, plan, work)
        report(matrix, request, work.pool, out)


@inlined
def _table_start(matrix: int, plan: Record) -> int:
    return matrix * plan.totals * plan.request.merged // plan.request.offset_count


@helper
def _accumulate(stage: int, image: Image, piece: int, plan: Record, work: Record, totals: Array) -> None:
    for offset in range(plan.request.offset_count):
        table = totals[_table_start(offset // plan.request.merged, plan) :].view(np.uint32)
        pairs = _load(image, piece, offset, plan.request, work)
        count_pairs(pairs, plan.request.levels, table, work.queue, Extent(0, 256, 0))


@helper
def _finish(image: Image, plan: Record, work: Record, totals: Array, out: Array) -> None:
    everything = Extent(plan.request.levels, 0, plan.request.levels)
    for matrix in range(plan.request.offset_count // plan.request.merged):
        table = totals[_table_start(matrix, plan) :].view(np.uint32)
        sums_from_table(table, everything, plan, work)
        report(matrix, plan.request, work.pool, out)


KERNEL = kernel(PLAN, WORK, _accumulate, _finish, whole=_whole)
describe = describer(KERNEL)
