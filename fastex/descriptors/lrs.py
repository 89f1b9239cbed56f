"""Local relational strings."""

from collections.abc import Iterable
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastex.descriptors.base import Embeddable
from fastex.descriptors.parameters import several, whole
from fastex.errors import FastexError
from fastex.inputs.hints import ImageLike
from fastex.inputs.ranges import ValueRange
from fastex_kernels import lrs
from fastex_kernels.loops.slabs import MAX_BORDER


class LRS(Embeddable):
    """Local relational strings: histograms of how four neighbours compare with the centre.

    The pixels d to the east, north, west and south each give a base-3 digit, east first: 0 below
    c − tolerance, 2 above c + tolerance, else 1. Each distance has 81 bins and its own border.

    Source: Hafiane, Rosenberger and Laurent, "Comparative study of texture feature for rotation
    invariant recognition". The default distances are our reading.

    Parameters
    ----------
    distances
        How far away the neighbours lie, in pixels: one or several, each at most 64.
    tolerance
        The greatest difference that counts as equal, in whole greys: 0 to 255.

    Examples
    --------
    >>> fx.LRS(distances=1).codes(np.arange(9, dtype=np.uint8).reshape(3, 3)).tolist()  # Digits 2, 0, 0, 2.
    [[56]]
    """

    distances: tuple[int, ...] = (1, 2, 3)
    tolerance: int = 0

    _kernel = lrs.KERNEL

    if TYPE_CHECKING:  # It takes more spellings than it keeps.

        def __init__(self, distances: int | Iterable[int] = ..., tolerance: int = ...) -> None: ...

    def _checked(self) -> dict[str, Any]:
        return {
            "distances": several(
                "distances", self.distances, lambda d: whole("distances", d, 1, MAX_BORDER), lrs.MAX_DISTANCES
            ),
            "tolerance": whole("tolerance", self.tolerance, 0, 255),
        }

    @property
    def border(self) -> int:
        """How far the centres of the largest distance stay from the image's edges.

        Examples
        --------
        >>> fx.LRS().border
        3
        """
        return max(self.distances)

    @cached_property
    def min_size(self) -> tuple[int, int]:
        return 2 * self.border + 1, 2 * self.border + 1

    def codes(
        self, image: ImageLike, *, value_range: ValueRange = None, threads: int | None = None
    ) -> NDArray[np.uint32]:
        """Give each centre's bin. This needs a single distance.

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
        >>> fx.LRS(distances=2).codes(np.zeros((8, 8), np.uint8)).shape
        (4, 4)
        """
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
