"""The images that the drop-in calls take: the originals use values as they are, so nothing is scaled."""

from typing import Any

import numpy as np

from fastex.engine.batch import MAX_PIXELS
from fastex.errors import FastexError

_CONVERT = "scale it to uint8, as skimage.util.img_as_ubyte does"


class _WrongType(FastexError, TypeError):
    """For floats, scikit-image raises a ValueError and mahotas a TypeError."""


def as_levels(image: Any, floats: bool = False, volumes: bool = False) -> np.ndarray:
    """An image of whole numbers from 0 to 255, as uint8."""
    values = np.asarray(image)
    if not 2 <= values.ndim <= 2 + volumes or not 0 < values.size <= MAX_PIXELS:
        kind = "2- or 3-dimensional" if volumes else "2-dimensional"
        raise FastexError(
            f"the image must be {kind}, with 1 to {MAX_PIXELS:,} pixels, not of shape {values.shape}"
        )
    if values.dtype.char == "B":
        return values
    if values.dtype.kind not in ("buif" if floats else "bui"):
        raise _WrongType(f"the image must hold integers, not {values.dtype}: {_CONVERT}")
    if values.min() >= 0 and values.max() <= 255:
        levels = values.astype(np.uint8)
        if values.dtype.kind != "f" or np.array_equal(levels, values):
            return levels
    raise FastexError(
        f"fastex.compat takes whole numbers from 0 to 255, and this {values.dtype} image runs from "
        f"{values.min()} to {values.max()}: {_CONVERT}, or call a descriptor with value_range"
    )
