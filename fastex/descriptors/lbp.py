"""Local binary patterns."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastex.descriptors.base import Embeddable
from fastex.descriptors.parameters import choice
from fastex.descriptors.ring import RingDescriptor, riu2_names
from fastex.errors import FastexError
from fastex_kernels import lbp

_MAX_LISTED_POINTS = 16


class LBP(RingDescriptor, Embeddable):
    """Local binary patterns: a histogram of which ring samples reach the centre.

    Bit p is g_p >= c. `mapping` turns the P bits into a bin:

    - "riu2": the number of ones if the bits change at most twice around the ring, else P + 1.
    - "u2": each such uniform pattern apart, numbered as scikit-image's "nri_uniform".
    - "ri": the least rotation of the code.
    - "none": the code itself.

    Above 16 points, the last two give `codes` but no histogram.

    Source: Ojala, Pietikäinen and Mäenpää, IEEE TPAMI 24(7), 2002.

    >>> LBP(points=4)(np.zeros((8, 8), np.uint8)).tolist()
    [0.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    """

    mapping: str = "riu2"

    _kernel = lbp.KERNEL

    def _checked(self) -> dict[str, Any]:
        return super()._checked() | {"mapping": choice("mapping", self.mapping, lbp.MAPPINGS)}

    def codes(self, image: Any, *, value_range: Any = None, threads: int | None = None) -> np.ndarray:
        """Each centre's bin (for "ri", its least rotation) as uint32, without the `border`."""
        return self._draw(lbp.DRAW, image, value_range, threads)

    def _names(self) -> Iterable[str]:
        points = self.points
        if self.mapping == "riu2":
            return riu2_names(points)
        if self.mapping == "u2":
            runs = (f"ones{ones}_from{-back % points}" for ones in range(1, points) for back in range(points))
            return ["ones0", *runs, f"ones{points}", "nonuniform"]
        if points > _MAX_LISTED_POINTS:
            raise FastexError(
                f"{self} has too many bins for a histogram: use at most {_MAX_LISTED_POINTS} points, "
                "mapping 'riu2' or 'u2', or its codes()"
            )
        return (f"code{code}" for code in self._occurring().tolist())

    def _occurring(self) -> np.ndarray:
        codes = np.arange(2**self.points)
        for steps in range(1, self.points if self.mapping == "ri" else 0):
            codes = codes[codes <= (codes >> steps | codes << self.points - steps) % 2**self.points]
        return codes

    def _plan_fields(self) -> dict[str, Any]:
        fields = super()._plan_fields() | {"mapping": lbp.MAPPINGS.index(self.mapping)}
        if self.mapping in ("ri", "none"):
            fields["totals"] = 2 ** min(self.points, _MAX_LISTED_POINTS)
        if self.mapping == "ri" and self.points <= _MAX_LISTED_POINTS:
            fields["occurring"] = self._occurring()
        return fields
