"""scikit-image's `local_binary_pattern`."""

import functools
import math
from typing import Any

import numpy as np

from fastex.compat.images import as_levels
from fastex.descriptors.parameters import choice, number, whole
from fastex.engine.computing import draw
from fastex.errors import FastexError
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


def local_binary_pattern(image: Any, P: int, R: float, method: str = "default") -> np.ndarray:
    """Each pixel's code as float64, with zeros beyond the edges, as `skimage.feature` gives it.

    `method` is "default", "ror", "uniform", "nri_uniform" or "var".
    """
    method = method.lower()
    worker, work, plan, border = _drawing(P, R, method)
    levels = as_levels(image, floats=True)
    height, width = levels.shape
    padded = np.zeros((height + 2 * border, width + 2 * border), np.uint8)
    padded[border:-border, border:-border] = levels
    codes = draw(worker, work, plan, border, padded, None)
    return (codes.view(np.float32) if method == "var" else codes).astype(np.float64)
