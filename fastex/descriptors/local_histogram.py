"""Local histogram attributes."""

from collections.abc import Iterable
from typing import Any

from fastex.descriptors.base import Descriptor
from fastex.descriptors.parameters import whole
from fastex_kernels import local_histogram


class LocalHistogram(Descriptor):
    """The mean modulus and phase of the grey histograms of small windows.

    The image is cut into whole windows from the top left (our reading). With r_j the count of grey
    j − 1, the modulus is Σ (256 − j²/256)·ln r_j over r_j > 0, and the phase is 2π/256 times the
    fullest j, the lowest on a tie.

    Source: Hafiane, Rosenberger and Laurent; see `LRS`.

    Parameters
    ----------
    window
        The windows' side in pixels: 2 to 256.

    Examples
    --------
    >>> fx.LocalHistogram(window=2)(np.full((2, 2), 127, np.uint8)).round(3).tolist()
    [266.169, 3.142]
    """

    window: int = 16

    is_histogram = False
    _kernel = local_histogram.KERNEL

    def _checked(self) -> dict[str, Any]:
        return {"window": whole("window", self.window, 2, 256)}

    @property
    def min_size(self) -> tuple[int, int]:
        return self.window, self.window

    @property
    def min_masked_size(self) -> tuple[int, int]:
        return 2 * self.window - 1, 2 * self.window - 1  # So that it holds a window of the grid.

    def _names(self) -> Iterable[str]:
        return "modulus", "phase"

    def _plan_fields(self) -> dict[str, Any]:
        return {"totals": local_histogram.TOTALS, "window": self.window}
