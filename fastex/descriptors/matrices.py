"""Plain co-occurrence counts, for `GLCM.matrix` and the drop-in calls."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastex.engine.batch import Batch, frames_of
from fastex.engine.computing import SPLIT_PIXELS, workspace
from fastex.engine.threads import dispatch, share_out, slot_count
from fastex.inputs.calls import describe_all, open_with_rule
from fastex.inputs.images import Axes
from fastex.inputs.rows import Describer, levels_of
from fastex_kernels.glcm import matrix as glcm_matrix
from fastex_kernels.loops.driver import DEPTH, HEIGHT, MASKED, START, WIDTH

_CACHED_CELLS = 4 * 256**2


def _as_image(batch: Batch, frame: list[int], offsets: np.ndarray) -> tuple[Batch, np.ndarray]:
    """A volume as one tall image, with enough masked rows between its slices, and the offsets in that."""
    shape = frame[DEPTH], frame[HEIGHT], frame[WIDTH]
    voxels = slice(frame[START], frame[START] + math.prod(shape))
    greys = batch.pixels[voxels].reshape(shape)
    inside = batch.masks[voxels].reshape(shape) if frame[MASKED] else np.ones(shape, np.uint8)
    down = offsets[:, 1].clip(-frame[HEIGHT], frame[HEIGHT])
    gap = int(np.abs(down).max())
    pixels, masks = (np.pad(array, ((0, 0), (0, gap), (0, 0))).ravel() for array in (greys, inside))
    rows = frame[HEIGHT] + gap
    image = Batch(pixels, masks, frames_of(np.array([(frame[DEPTH] * rows, frame[WIDTH])]), True))
    return image, np.column_stack([offsets[:, 0] * rows + down, offsets[:, 2]])


def count_matrices(
    batch: Batch, offsets: np.ndarray, levels: int, side: int, symmetric: bool, threads: int | None
) -> np.ndarray:
    """Counts of shape (images, side, side, offsets). Greys reduced to `levels` must stay below `side`."""
    if offsets.shape[1] == 3:
        images = (_as_image(batch, frame, offsets) for frame in batch.frames.tolist())
        return np.concatenate([count_matrices(*image, levels, side, symmetric, threads) for image in images])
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


@dataclass
class _Matrices:
    """Goes along the path in a GLCM's place, and gives its counts as a row."""

    glcm: Describer
    offsets: np.ndarray

    def __post_init__(self) -> None:
        self.levels, self.min_size = levels_of(self.glcm), self.glcm.min_size
        self.check_size = self.glcm.check_size
        self.names = range(len(self.offsets) * self.levels**2)

    def compute(self, batch: Batch, threads: int | None = None) -> np.ndarray:
        counts = count_matrices(batch, self.offsets, self.levels, self.levels, True, threads)
        return counts.transpose(0, 3, 1, 2).astype(np.int64, order="C").reshape(len(batch), -1)


def symmetric_counts(
    glcm: Describer, offsets: np.ndarray, images: Any, mask: Any, value_range: Any, threads: int | None
) -> np.ndarray:
    opened, rule = open_with_rule(images, mask, Axes(len(glcm.min_size)), value_range, None)
    rows = describe_all(_Matrices(glcm, offsets), rule, opened.images(), opened.single, threads)
    matrices = rows.astype(np.int64, copy=False).reshape(len(rows), len(offsets), *[levels_of(glcm)] * 2)
    return matrices[0] if opened.single else matrices
