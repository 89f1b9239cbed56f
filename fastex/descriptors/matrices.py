"""Plain co-occurrence counts, for `GLCM.matrix` and the drop-in calls."""

from typing import Any

import numpy as np

from fastex.engine.batch import Batch
from fastex.engine.computing import SPLIT_PIXELS, workspace
from fastex.engine.threads import dispatch, share_out, slot_count
from fastex.inputs.grey import grey_batches
from fastex_kernels.glcm import matrix as glcm_matrix

_CACHED_CELLS = 4 * 256**2


def count_matrices(
    batch: Batch, offsets: np.ndarray, levels: int, side: int, symmetric: bool, threads: int | None
) -> np.ndarray:
    """Counts of shape (images, side, side, offsets). Greys reduced to `levels` must stay below `side`."""
    cells, cost = side * side * len(offsets), len(batch.pixels) * len(offsets)
    if cells > _CACHED_CELLS and len(batch.pixels) > SPLIT_PIXELS * len(batch):
        # Alone, a matrix stays in the cache, and threads can share the offsets of one image.
        across = slot_count(threads, len(offsets), cost) if len(batch) == 1 else 1
        within = threads if across == 1 else 1
        alone = share_out(
            lambda offset: count_matrices(batch, offset, levels, side, symmetric, within)[..., 0],
            list(offsets[:, None]),
            across,
        )
        return np.ascontiguousarray(np.moveaxis(np.array(alone), 0, -1))
    if len(offsets) and len(offsets) % 128 == 0:  # Its cells would fall in only a few cache sets.
        padded = np.vstack([offsets, offsets[:1]])
        return count_matrices(batch, padded, levels, side, symmetric, threads)[..., :-1]
    out = np.zeros((len(batch), cells + len(offsets)), np.uint32)
    slots = slot_count(threads, len(batch), cost)
    works = workspace(glcm_matrix.count_matrices, slots, glcm_matrix.WORK.itemsize)
    arguments = batch.pixels, batch.masks, batch.frames, offsets, levels, side, symmetric, works, out
    dispatch(glcm_matrix.count_matrices, len(batch), cost, slots, arguments)
    return out[:, :cells].reshape(len(batch), side, side, len(offsets))


def symmetric_counts(
    glcm: Any, offsets: np.ndarray, images: Any, mask: Any, value_range: Any, threads: int | None
) -> np.ndarray:
    single, _, batches = grey_batches(images, mask, value_range, "luma")
    parts = [np.empty((0, len(offsets), glcm.levels, glcm.levels), np.int64)]
    for batch in batches:
        batch.check_sizes(glcm)
        counts = count_matrices(batch, offsets, glcm.levels, glcm.levels, True, threads)
        parts.append(counts.transpose(0, 3, 1, 2).astype(np.int64, order="C"))
    matrices = parts[1] if len(parts) == 2 else np.concatenate(parts)
    return matrices[0] if single else matrices
