"""The steps to a pixel's or voxel's neighbours, each taken one way, and their names in columns."""

import itertools
from typing import Literal

from fastex_kernels.loops import pairs

Pool = Literal["mean", "merged"] | None
POOLS = ("mean", "merged")


def step_name(step: tuple[int, ...]) -> str:
    """Such as "r-1_c0" for (row, column), or "s1_r-1_c0" for (slice, row, column)."""
    return "_".join(f"{axis}{length}" for axis, length in zip("src"[-len(step) :], step, strict=True))


_IN_A_SLICE = [(0, *step) for step in pairs.STEPS]
_TO_THE_NEXT_SLICE = itertools.product([1], (-1, 0, 1), (-1, 0, 1))

DIRECTIONS: dict[int, dict[str, tuple[int, ...]]] = {
    2: {str(angle): step for angle, step in pairs.DIRECTIONS.items()},
    3: {step_name(step): step for step in (*_IN_A_SLICE, *_TO_THE_NEXT_SLICE)},
}
"""By `ndim`, each direction's name and step."""
