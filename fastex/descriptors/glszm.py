"""Grey-level size zones."""

from collections.abc import Iterable

from fastex.descriptors.families import ZoneFamily, shared_measures
from fastex_kernels import glszm


class GLSZM(ZoneFamily):
    """Grey-level size zones: how large the patches of one level are.

    A zone is a largest set of one level i that is joined through neighbours, and j is its size. The
    sixteen columns are measures of all zones, such as the large zone emphasis, the mean of j².

    Source: the Image Biomarker Standardisation Initiative (Zwanenburg et al. 2020).

    Parameters
    ----------
    levels
        How many levels the range is cut into: 2 to 256. They count from 1.
    ndim
        2 for images, where a pixel has 8 neighbours; 3 for volumes, where a voxel has 26.

    Examples
    --------
    >>> descriptor = fx.GLSZM()
    >>> row = descriptor(np.array([[0, 0, 0], [0, 255, 0], [0, 0, 0]], np.uint8))
    >>> round(float(row[descriptor.names.index("large_zone_emphasis")]), 3)
    32.5
    """

    levels: int = 32
    ndim: int = 2

    _grid_kernel = glszm.KERNEL

    def _names(self) -> Iterable[str]:
        return shared_measures("small_zone", "large_zone", "zone_size", "zone")
