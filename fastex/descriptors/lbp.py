"""Local binary patterns."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fastex.descriptors.base import Embeddable
from fastex.descriptors.parameters import choice
from fastex.descriptors.ring import RingDescriptor, riu2_names
from fastex.errors import FastexError
from fastex.inputs.hints import ImageLike
from fastex.inputs.ranges import ValueRange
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

    Parameters
    ----------
    points
        P, the number of samples on the ring: 4 to 32.
    radius
        The ring's radius in pixels: 1 to 64.
    mapping
        One of the four above.

    Examples
    --------
    >>> fx.LBP(points=4)(np.zeros((8, 8), np.uint8)).tolist()
    [0.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    """

    mapping: Literal["riu2", "u2", "ri", "none"] = "riu2"

    _kernel = lbp.KERNEL

    def _checked(self) -> dict[str, Any]:
        return super()._checked() | {"mapping": choice("mapping", self.mapping, lbp.MAPPINGS)}

    def codes(
        self, image: ImageLike, *, value_range: ValueRange = None, threads: int | None = None
    ) -> NDArray[np.uint32]:
        """Give each centre's bin; for the mapping "ri", its least rotation.

        Parameters
        ----------
        image
            One image.
        value_range, threads
            As in the descriptor's call.

        Returns
        -------
        numpy.ndarray
            uint32, smaller than the image by `border` on every side.

        Examples
        --------
        >>> fx.LBP(points=4).codes(np.arange(9, dtype=np.uint8).reshape(3, 3)).tolist()  # East and south.
        [[2]]
        """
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
