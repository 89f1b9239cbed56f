"""Grey-level run lengths."""

from collections.abc import Iterable
from typing import Any

from fastex.descriptors.directions import DIRECTIONS, POOLS, Pool
from fastex.descriptors.families import Family, shared_measures
from fastex.descriptors.parameters import choice
from fastex_kernels import glrlm


class GLRLM(Family):
    """Grey-level run lengths: how far one level goes on in a straight line.

    A run is a longest line of one level i along a direction, and j is its length. The sixteen columns
    are measures of all runs, such as the long run emphasis, the mean of j².

    Source: the Image Biomarker Standardisation Initiative (Zwanenburg et al. 2020).

    Parameters
    ----------
    levels
        How many levels the range is cut into: 2 to 256. They count from 1.
    pool
        "mean" averages each measure over the directions, "merged" measures the runs of all directions
        together, and None gives columns for each.
    ndim
        2 for images, which have 4 directions; 3 for volumes, which have 13.

    Examples
    --------
    >>> descriptor = fx.GLRLM(pool=None)
    >>> row = descriptor(np.array([[0, 0, 0], [0, 255, 0], [0, 0, 0]], np.uint8))
    >>> round(float(row[descriptor.names.index("0_long_run_emphasis")]), 3)
    4.2
    """

    levels: int = 32
    pool: Pool = "mean"
    ndim: int = 2

    _grid_kernel = glrlm.KERNEL

    def _checked(self) -> dict[str, Any]:
        return super()._checked() | {"pool": None if self.pool is None else choice("pool", self.pool, POOLS)}

    @property
    def _merged(self) -> int:
        return len(DIRECTIONS[self.ndim]) if self.pool == "merged" else 1

    def _plan_fields(self) -> dict[str, Any]:
        return super()._plan_fields() | {"pooled": len(self._steps) if self.pool == "mean" else 1}

    def _names(self) -> Iterable[str]:
        measures = shared_measures("short_run", "long_run", "run_length", "run")
        groups = [""] if self.pool else [f"{direction}_" for direction in DIRECTIONS[self.ndim]]
        return (group + measure for group in groups for measure in measures)
