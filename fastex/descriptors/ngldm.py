"""Neighbouring grey-level dependence."""

from collections.abc import Iterable

from fastex.descriptors.families import Family, shared_measures
from fastex_kernels import ngldm


class NGLDM(Family):
    """Neighbouring grey-level dependence: how many neighbours share a pixel's level.

    For a pixel of level i, j is 1 + its neighbours of the same level. The seventeen columns are measures
    of all pixels, such as the high dependence emphasis, the mean of j².

    Source: the Image Biomarker Standardisation Initiative (Zwanenburg et al. 2020).

    Parameters
    ----------
    levels
        How many levels the range is cut into: 2 to 256. They count from 1.
    ndim
        2 for images, where a pixel has 8 neighbours; 3 for volumes, where a voxel has 26.

    Examples
    --------
    >>> descriptor = fx.NGLDM()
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
