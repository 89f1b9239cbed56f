"""GLCM's measures in a window around every pixel."""

from typing import Any

import numpy as np

from fastex.descriptors.parameters import whole
from fastex.engine.batch import MAX_PIXELS
from fastex.engine.windows import Windows
from fastex.errors import FastexError
from fastex.inputs.grey import grey_image
from fastex_kernels.glcm import map as glcm_map


def map_image(
    glcm: Any, image: Any, window: int, mask: Any = None, value_range: Any = None, threads: int | None = None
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
    request = glcm._request()
    merged = len(glcm.offsets or range(4)) if glcm.pool == "merged" else 1
    out = np.empty((*grey.shape, len(glcm.names)), np.float32)
    Windows(request, glcm._measures, merged, window, grey.shape).fill(out, (0, 0, 0), grey, inside, threads)
    return out
