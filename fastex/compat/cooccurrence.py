"""scikit-image's `graycomatrix` and `graycoprops`."""

import functools
import math
from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from fastex.compat.images import as_levels
from fastex.descriptors.matrices import count_matrices
from fastex.descriptors.parameters import choice, number, whole
from fastex.engine.batch import MAX_PIXELS, Batch
from fastex.errors import FastexError
from fastex.inputs.hints import ImageLike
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
    image: ImageLike,
    distances: Collection[float],
    angles: Collection[float],
    levels: int | None = None,
    symmetric: bool = False,
    normed: bool = False,
) -> np.ndarray:
    """Count the pairs of greys at each distance and angle, as `skimage.feature` does.

    Parameters
    ----------
    image
        A 2-D array of whole numbers from 0 to 255.
    distances
        How far apart a pair lies, in pixels.
    angles
        In radians, clockwise on screen.
    levels
        The matrix's side: above the greatest grey, and at most 256. Only 8-bit images may leave it out.
    symmetric
        Whether to count each pair in both orders.
    normed
        Whether to scale each matrix to sum to 1.

    Returns
    -------
    numpy.ndarray
        Of shape (levels, levels, distances, angles): uint32, or float64 if `normed`.

    Examples
    --------
    >>> graycomatrix(np.array([[0, 1, 1]]), [1], [0], levels=2)[..., 0, 0].tolist()
    [[0, 1], [0, 1]]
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


def graycoprops(P: ArrayLike, prop: str = "contrast") -> np.ndarray:
    """Measure one property of each matrix, as `skimage.feature` does.

    Parameters
    ----------
    P
        Matrices from `graycomatrix`.
    prop
        "contrast", "dissimilarity", "homogeneity", "ASM", "energy", "correlation", "mean", "variance",
        "std" or "entropy", which uses the natural logarithm.

    Returns
    -------
    numpy.ndarray
        float64 of shape (distances, angles).

    Examples
    --------
    >>> graycoprops(graycomatrix(np.array([[0, 2, 2]], np.uint8), [1], [0]), "contrast").tolist()
    [[2.0]]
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
