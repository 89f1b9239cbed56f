"""scikit-image's `local_binary_pattern`."""

import functools
import math
from typing import Any

import numpy as np

from fastex.compat.images import as_levels
from fastex.descriptors.parameters import choice, number, whole
from fastex.engine.computing import draw
from fastex.errors import FastexError
from fastex.inputs.hints import ImageLike
from fastex_kernels import lbp, var
from fastex_kernels.jit.records import pack
from fastex_kernels.loops.ring import MAX_POINTS, ring_fields
from fastex_kernels.loops.slabs import MAX_BORDER

_MAPPINGS = {"default": "none", "ror": "ri", "uniform": "riu2", "nri_uniform": "u2"}


@functools.lru_cache(maxsize=64)
def _drawing(points: int, radius: float, method: str) -> tuple[Any, np.dtype, np.ndarray, int]:
    if not number("R", radius, 0, MAX_BORDER):
        raise FastexError("R must be above 0")
    ring = ring_fields(whole("P", points, 1, MAX_POINTS), float(radius))
    if choice("method", method, [*_MAPPINGS, "var"]) == "var":
        return var.DRAW, var.WORK, pack(var.PLAN, ring=ring), math.ceil(radius)
    plan = pack(lbp.PLAN, ring=ring, mapping=lbp.MAPPINGS.index(_MAPPINGS[method]))
    return lbp.DRAW, lbp.WORK, plan, math.ceil(radius)


def local_binary_pattern(image: ImageLike, P: int, R: float, method: str = "default") -> np.ndarray:
    """Give each pixel's code, as `skimage.feature` does.

    Parameters
    ----------
    image
        A 2-D array of whole numbers from 0 to 255.
    P
        The number of samples on the ring: at most 32.
    R
        The ring's radius in pixels: at most 64.
    method
        "default", "ror", "uniform", "nri_uniform" or "var".

    Returns
    -------
    numpy.ndarray
        float64 of the image's shape. Samples beyond the edges are zeros.

    Examples
    --------
    >>> local_binary_pattern(np.array([[1, 5, 9]], np.uint8), 4, 1, "uniform").tolist()
    [[1.0, 1.0, 0.0]]
    """
    method = method.lower()
    worker, work, plan, border = _drawing(P, R, method)
    levels = as_levels(image, floats=True)
    height, width = levels.shape
    padded = np.zeros((height + 2 * border, width + 2 * border), np.uint8)
    padded[border:-border, border:-border] = levels
    codes = draw(worker, work, plan, border, padded, None)
    return (codes.view(np.float32) if method == "var" else codes).astype(np.float64)
