"""What the descriptors that sample a ring share."""

import math
from functools import cached_property
from typing import Any

from fastex.descriptors.base import Descriptor
from fastex.descriptors.parameters import number, whole
from fastex_kernels.loops.ring import MAX_POINTS, ring_fields
from fastex_kernels.loops.slabs import MAX_BORDER


class RingDescriptor(Descriptor):
    """Sample p of `points` lies at angle 2πp/points, anticlockwise from east, `radius` from the centre."""

    points: int = 8
    radius: float = 1

    def _checked(self) -> dict[str, Any]:
        return {
            "points": whole("points", self.points, 4, MAX_POINTS),
            "radius": number("radius", self.radius, 1, MAX_BORDER),
        }

    @property
    def border(self) -> int:
        """How far centres stay from the image's edges.

        Examples
        --------
        >>> fx.LBP(radius=1.5).border
        2
        """
        return math.ceil(self.radius)

    @cached_property
    def min_size(self) -> tuple[int, int]:
        return 2 * self.border + 1, 2 * self.border + 1

    def _plan_fields(self) -> dict[str, Any]:
        return {"ring": ring_fields(self.points, self.radius)}


def riu2_names(points: int) -> list[str]:
    """Uniform patterns by their number of ones, then all others."""
    return [*(f"ones{ones}" for ones in range(points + 1)), "nonuniform"]
