"""scikit-image's `graycomatrix` and `graycoprops`."""

import functools
import math
from typing import Any

import numpy as np

from fastex.compat.images import as_levels
from fastex.descriptors.matrices import count_matrices
from fastex.descriptors.parameters import choice, number, whole
from fastex.engine.batch import MAX_PIXELS, Batch
from fastex.errors import FastexError
from fastex_kernels.glcm.properties import OF_COUNTS, OF_SHARES, PROPERTIES, SUMS

_MAX_MATRICES = 2**14


def _nearest(value: float) -> int:
    """Rounded as scikit-image does it, so that sin 30° goes up to 1."""
    return int(value + math.copysign(0.5, value))


@functools.lru_cache(maxsize=64)
def _offsets(distances: tuple[float, ...], angles: tuple[float, ...]) -> np.ndarray:
    if len(distances) * len(angles) > _MAX_MATRICES:
        raise FastexError(f"at most {_MAX_MATRICES} combinations of distance and angle are supported")
    for value in (*distances, *angles):
        number("each distance and angle", value, -MAX_PIXELS, MAX_PIXELS)
    steps = [
        (_nearest(math.sin(a) * d), _nearest(math.cos(a) * d)) for d in map(float, distances) for a in angles
    ]
    return np.array(steps, np.int64).reshape(-1, 2)


def graycomatrix(
    image: Any,
    distances: Any,
    angles: Any,
    levels: int | None = None,
    symmetric: bool = False,
    normed: bool = False,
) -> np.ndarray:
    """Counts of shape (levels, levels, distances, angles), as `skimage.feature` gives them.

    Angles are in radians, clockwise on screen. The result is uint32, or float64 if `normed`.
    """
    greys = as_levels(image)
    if levels is None and np.asarray(image).itemsize > 1:
        raise FastexError("the levels argument is required for data types other than uint8")
    if type(levels) is not int or not 1 <= levels <= 256:
        levels = 256 if levels is None else whole("levels", levels, 1, 256)
    if levels < 256 and greys.item(greys.argmax()) >= levels:  # Quicker than `max` on a small image.
        raise FastexError(
            f"the greatest grey, {greys.max()}, must be smaller than the number of levels, {levels}"
        )
    try:
        offsets = _offsets(tuple(distances), tuple(angles))
    except TypeError:
        raise FastexError("distances and angles must each be a 1-dimensional list of numbers") from None
    counts = count_matrices(Batch.of_stack(greys[None]), offsets, 256, levels, bool(symmetric), None)
    if normed:
        height, width = greys.shape
        pairs = [
            max(height - abs(down), 0) * max(width - abs(across), 0) for down, across in offsets.tolist()
        ]
        totals = np.array([(2.0 if symmetric else 1.0) * count or 1.0 for count in pairs] * levels)
        counts = counts.reshape(levels, len(totals)) / totals
    return counts.reshape(levels, levels, len(distances), len(angles))


def graycoprops(P: Any, prop: str = "contrast") -> np.ndarray:
    """One property of each matrix, of shape (distances, angles), as `skimage.feature` gives it.

    Entropy uses the natural logarithm.
    """
    matrices = np.asarray(P)
    if matrices.ndim != 4 or matrices.shape[0] != matrices.shape[1] or not matrices.size:
        raise FastexError(f"P must have shape (levels, levels, distances, angles), not {matrices.shape}")
    kind = PROPERTIES.index(choice("prop", prop, PROPERTIES))
    worker, dtype = (OF_COUNTS, np.uint32) if matrices.dtype == np.uint32 else (OF_SHARES, np.float64)
    out = np.empty(matrices.shape[2:])
    rows = np.ascontiguousarray(matrices, dtype).reshape(len(matrices), -1)
    worker.call(0, rows, kind, np.zeros((out.size, SUMS)), out.ravel())
    return out
