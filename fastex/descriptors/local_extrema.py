"""Local extrema along lines."""

from collections.abc import Iterable
from typing import Any

from fastex.descriptors.base import Descriptor
from fastex.descriptors.parameters import whole
from fastex_kernels import local_extrema
from fastex_kernels.loops.pairs import DIRECTIONS


class LocalExtrema(Descriptor):
    """How often the grey turns along lines: extrema per pixel, in four directions.

    A smoothed value starts at a line's first pixel, and at each next pixel v is clamped to
    v ± threshold/2. An extremum is a move opposite to the last one. The clamp is our reading, and
    the default threshold our choice.

    Source: Hafiane, Rosenberger and Laurent; see `LRS`.

    Parameters
    ----------
    threshold
        The width of the clamp, in whole greys: 0 to 255.

    Examples
    --------
    >>> fx.LocalExtrema()(np.array([[0, 9, 0, 9]] * 2, np.uint8)).tolist()
    [0.5, 0.0, 0.0, 0.0]
    """

    threshold: int = 4

    is_histogram = False
    _kernel = local_extrema.KERNEL

    def _checked(self) -> dict[str, Any]:
        return {"threshold": whole("threshold", self.threshold, 0, 255)}

    @property
    def min_size(self) -> tuple[int, int]:
        return 1, 1

    def _names(self) -> Iterable[str]:
        return (f"angle{angle}" for angle in DIRECTIONS)

    def _plan_fields(self) -> dict[str, Any]:
        return {"totals": local_extrema.TOTALS, "threshold": self.threshold}
