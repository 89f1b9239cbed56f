"""Median robust extended local binary patterns."""

from collections.abc import Iterable
from itertools import product
from typing import Any

from fastex.descriptors.base import Descriptor
from fastex.descriptors.ring import riu2_names
from fastex_kernels import mrelbp
from fastex_kernels.loops.ring import ring_fields
from fastex_kernels.mrelbp import POINTS, RADII


class MRELBP(Descriptor):
    """Median robust extended LBP: patterns of local medians at four radii, which resist noise.

    For r = 2, 4, 6 and 8, eight samples come from the median over squares of side r + 1, and the
    centre from the 3×3 median. NI is riu2 of g_p >= the ring's mean, RD of g_p >= sample p of the
    ring before (or the centre), and CI is centre >= the mean of the centres. Each radius has a
    histogram of (NI·10 + RD)·2 + CI.

    Source: Liu, Lao, Fieguth, Guo, Wang and Pietikäinen, IEEE Trans. Image Processing 25(3), 2016.

    Examples
    --------
    >>> fx.MRELBP()(np.zeros((17, 17), np.uint8)).reshape(4, 200).sum(axis=1).tolist()
    [1.0, 1.0, 1.0, 1.0]
    """

    _kernel = mrelbp.KERNEL

    @property
    def min_size(self) -> tuple[int, int]:
        return 2 * RADII[-1] + 1, 2 * RADII[-1] + 1

    @property
    def min_masked_size(self) -> tuple[int, int]:
        return 3 * RADII[-1] + 1, 3 * RADII[-1] + 1  # The outer ring, and half a median on each side.

    def _names(self) -> Iterable[str]:
        patterns = riu2_names(POINTS)
        return (
            "r{}_ni_{}_rd_{}_{}".format(*parts)
            for parts in product(RADII, patterns, patterns, ("dark", "bright"))
        )

    def _plan_fields(self) -> dict[str, Any]:
        rings = {
            name: ring_fields(POINTS, radius)
            for name, radius in zip(("first", "second", "third", "fourth"), RADII, strict=True)
        }
        return {"totals": mrelbp.COUNTS + len(self.names), "rings": rings}
