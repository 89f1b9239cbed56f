"""Grey-level distance zones."""

from collections.abc import Iterable

from fastex.descriptors.families import ZoneFamily, shared_measures
from fastex_kernels import gldzm


class GLDZM(ZoneFamily):
    """Grey-level distance zones: how deep within the region the patches of one level lie.

    A zone is a largest set of one level i that is joined through neighbours. j is its least city-block
    distance to a place outside the mask or the image, which is 1 at the edge. The sixteen columns are
    measures of all zones, such as the large distance emphasis, the mean of j².

    Source: the Image Biomarker Standardisation Initiative (Zwanenburg et al. 2020).

    Parameters
    ----------
    levels
        How many levels the range is cut into: 2 to 256. They count from 1.
    ndim
        2 for images, where a pixel has 8 neighbours; 3 for volumes, where a voxel has 26.

    Examples
    --------
    >>> descriptor = fx.GLDZM()
    >>> row = descriptor(np.array([[0, 0, 0], [0, 255, 0], [0, 0, 0]], np.uint8))
    >>> round(float(row[descriptor.names.index("large_distance_emphasis")]), 3)
    2.5
    """

    levels: int = 32
    ndim: int = 2

    _grid_kernel = gldzm.KERNEL

    def _names(self) -> Iterable[str]:
        return shared_measures("small_distance", "large_distance", "zone_distance", "zone")
