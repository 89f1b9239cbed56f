"""Neighbourhood grey-tone differences."""

from collections.abc import Iterable
from typing import Any

from fastex.descriptors.families import Family
from fastex_kernels import ngtdm


class NGTDM(Family):
    """Neighbourhood grey-tone differences: how far each level lies from the mean around it.

    Over the pixels that have a neighbour, p(i) is the share of level i, and s(i) sums |i − the mean of
    the pixel's neighbours|. The columns are coarseness, 1 / Σ p·s, contrast, busyness, complexity
    and strength.

    Source: the Image Biomarker Standardisation Initiative (Zwanenburg et al. 2020).

    Parameters
    ----------
    levels
        How many levels the range is cut into: 2 to 256. They count from 1.
    ndim
        2 for images, where a pixel has 8 neighbours; 3 for volumes, where a voxel has 26.

    Examples
    --------
    >>> descriptor = fx.NGTDM()
    >>> row = descriptor(np.array([[0, 0, 0], [0, 255, 0], [0, 0, 0]], np.uint8))
    >>> round(float(row[descriptor.names.index("coarseness")]), 3)
    0.016
    """

    levels: int = 32
    ndim: int = 2

    _grid_kernel = ngtdm.KERNEL

    @property
    def min_size(self) -> tuple[int, ...]:
        return (2, 2) if self.ndim == 2 else (1, 1, 1)

    def _plan_fields(self) -> dict[str, Any]:
        return {"geometry": super()._plan_fields()["geometry"]}

    def _names(self) -> Iterable[str]:
        return "coarseness", "contrast", "busyness", "complexity", "strength"
