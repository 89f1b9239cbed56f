"""Small patches of photographs, against the same pixels in squares of 128×128.

Photographs have more contrast than the usual textures, so a small patch fills more of GLCM's matrix.
"""

from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image

import fastex as fx
from benchmarks.images import SIDE, cut
from benchmarks.jobs import Job
from benchmarks.row import Row

# These come with scikit-image's wheel. It would download most others.
PHOTOGRAPHS = (
    "astronaut",
    "brick",
    "camera",
    "chelsea",
    "coffee",
    "coins",
    "grass",
    "gravel",
    "moon",
    "rocket",
)
BUDGETS = {("GLCM", 32): 3, ("GLCM", 16): 5, ("LRS", 16): 3, ("LETRIST", 16): 3}


@cache
def squares() -> np.ndarray:
    from skimage import data

    greys = (np.array(Image.fromarray(getattr(data, name)()).convert("L")) for name in PHOTOGRAPHS)
    return np.concatenate([cut(grey, SIDE) for grey in greys])


def photographs(kind: str, side: int) -> Row:
    def make(_: Path) -> Job:
        stack = cut(squares(), side)
        return Job(partial(getattr(fx, kind)(), stack, threads=1), len(stack), side * side)

    name, base = (f"{kind} of {n}x{n} patches" for n in (side, SIDE))
    return Row(name, make, budget=BUDGETS.get((kind, side)), base=None if side == SIDE else base)


PATCHES = tuple(photographs(kind, side) for kind in ("GLCM", "LRS", "LETRIST") for side in (SIDE, 32, 16))
