"""Local relational strings."""

from collections.abc import Iterable
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from fastex.descriptors.base import Embeddable
from fastex.descriptors.parameters import several, whole
from fastex.errors import FastexError
from fastex_kernels import lrs
from fastex_kernels.loops.slabs import MAX_BORDER


class LRS(Embeddable):
    """Local relational strings: histograms of how four neighbours compare with the centre.

    The pixels d to the east, north, west and south each give a base-3 digit, east first: 0 below
    c − tolerance, 2 above c + tolerance, else 1. Each distance has 81 bins and its own border.

    Source: Hafiane, Rosenberger and Laurent, "Comparative study of texture feature for rotation
    invariant recognition". The default distances are our reading.

    >>> LRS(distances=1).codes(np.arange(9, dtype=np.uint8).reshape(3, 3)).tolist()  # Digits 2, 0, 0, 2.
    [[56]]
    """

    distances: tuple[int, ...] = (1, 2, 3)
    tolerance: int = 0

    _kernel = lrs.KERNEL

    def _checked(self) -> dict[str, Any]:
        return {
            "distances": several(
                "distances", self.distances, lambda d: whole("distances", d, 1, MAX_BORDER), lrs.MAX_DISTANCES
            ),
            "tolerance": whole("tolerance", self.tolerance, 0, 255),
        }

    @property
    def border(self) -> int:
        """How far the centres of the largest distance stay from the image's edges."""
        return max(self.distances)

    @cached_property
    def min_size(self) -> tuple[int, int]:
        return 2 * self.border + 1, 2 * self.border + 1

    def codes(self, image: Any, *, value_range: Any = None, threads: int | None = None) -> np.ndarray:
        """Each centre's bin as uint32, without the `border`. It needs a single distance."""
        if len(self.distances) > 1:
            raise FastexError(
                f"codes need one distance, as in LRS(distances=1), and {self} has {len(self.distances)}"
            )
        return self._draw(lrs.DRAW, image, value_range, threads)

    def _names(self) -> Iterable[str]:
        return (
            f"d{distance}_{''.join(digits)}"
            for distance in self.distances
            for digits in product("012", repeat=4)
        )

    def _plan_fields(self) -> dict[str, Any]:
        return {"distances": self.distances, "tolerance": self.tolerance}
