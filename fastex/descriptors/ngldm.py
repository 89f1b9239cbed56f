"""Neighbouring grey-level dependence."""

from collections.abc import Iterable

from fastex.descriptors.families import Family, shared_measures
from fastex_kernels import ngldm


class NGLDM(Family):
    """Neighbouring grey-level dependence: how many neighbours share a pixel's level.

    For a pixel of level i, j is 1 + its neighbours of the same level. The seventeen columns are measures
    of all pixels, such as the high dependence emphasis, the mean of j².

    `levels` is how many levels the range of values is cut into; they count from 1. With `ndim=3` it
    describes volumes, where a voxel has 26 neighbours; a pixel has 8.

    Source: the Image Biomarker Standardisation Initiative (Zwanenburg et al. 2020).

    >>> descriptor = NGLDM()
    >>> row = descriptor(np.array([[0, 0, 0], [0, 255, 0], [0, 0, 0]], np.uint8))
    >>> round(float(row[descriptor.names.index("high_dependence_emphasis")]), 3)
    15.222
    """

    levels: int = 32
    ndim: int = 2

    _grid_kernel = ngldm.KERNEL

    def _names(self) -> Iterable[str]:
        measures = shared_measures(
            "low_dependence", "high_dependence", "dependence_count", "dependence_count"
        )
        return *measures, "dependence_count_energy"
