"""The curvilinear integral."""

from collections.abc import Iterable
from typing import Any

from fastex.descriptors.base import Descriptor
from fastex_kernels import curvilinear
from fastex_kernels.loops.pairs import DIRECTIONS


class CurvilinearIntegral(Descriptor):
    """Roughness: the length of a step along the grey surface, in four directions.

    Each column is the mean (our reading), over all pairs one step apart, of
    √(H/256·dcolumn² + W/256·drow² + dgrey²).

    Source: Hafiane, Rosenberger and Laurent; see `LRS`.

    Examples
    --------
    >>> fx.CurvilinearIntegral()(np.zeros((256, 256), np.uint8)).round(3).tolist()
    [1.0, 1.414, 1.0, 1.414]
    """

    is_histogram = False
    _kernel = curvilinear.KERNEL

    @property
    def min_size(self) -> tuple[int, int]:
        return 2, 2

    def _names(self) -> Iterable[str]:
        return (f"angle{angle}" for angle in DIRECTIONS)

    def _plan_fields(self) -> dict[str, Any]:
        return {"totals": curvilinear.TOTALS}
