"""GLCM's measures in a window around every pixel."""

from typing import Any

import numpy as np

from fastex.descriptors.parameters import whole
from fastex.engine.batch import MAX_PIXELS
from fastex.engine.computing import workspace
from fastex.engine.threads import dispatch, slot_count
from fastex.errors import FastexError
from fastex.inputs.grey import grey_image
from fastex_kernels.glcm import map as glcm_map
from fastex_kernels.jit.records import pack


def map_image(
    glcm: Any, image: Any, window: int, mask: Any, value_range: Any, threads: int | None
) -> np.ndarray:
    window = whole("window", window, 1, glcm_map.MAX_WINDOW)
    if window % 2 == 0 or window < max(glcm.min_size):
        raise FastexError(
            f"window must be odd and at least {max(glcm.min_size) | 1} for {glcm}, not {window}"
        )
    grey, inside = grey_image(image, mask, value_range)
    if grey.size * len(glcm.names) > 4 * MAX_PIXELS:
        raise FastexError(
            f"a map of {len(glcm.names)} bands would pass 32 GiB: map the image in parts, or use fewer"
        )
    levels = np.ascontiguousarray((np.arange(256, dtype=np.int32) * glcm.levels >> 8).astype(np.int16)[grey])
    if inside is not None:
        levels[~inside] = -1
    counts = np.arange(2 * window**2 + 1)
    terms = np.round(counts * np.log2(np.maximum(counts, 1)) * glcm_map.TERM_SCALE).astype(np.int64)
    plan = pack(
        glcm_map.PLAN,
        reach=window // 2,
        request=glcm._request(),
        by_difference=np.round(glcm._by_difference(glcm_map.WEIGHT_SCALE)),
        by_sum=np.arange(511)[:, None] ** np.arange(1, 5),
    )
    out = np.empty((*grey.shape, len(glcm.names)), np.float32)
    segments, cost = (
        len(grey) * -(-grey.shape[1] // glcm_map.SEGMENT),
        grey.size * window * len(glcm._offsets),
    )
    slots = slot_count(threads, segments, cost)
    works = workspace(glcm_map.map_segments, slots, glcm_map.WORK.itemsize)
    dispatch(glcm_map.map_segments, segments, cost, slots, (levels, terms, plan, works, out))
    return out
