"""Locally encoded transform feature histograms."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastex.descriptors.base import Descriptor
from fastex_kernels import letrist
from fastex_kernels.letrist import PAIR_BINS, RATIO_BINS, SIGMAS


class LETRIST(Descriptor):
    """Joint histograms of Gaussian derivatives at three scales, invariant to rotation.

    At σ = 1, 2 and 4, with g = √(Lx² + Ly²) and d = √((Lxx − Lyy)² + 4Lxy²), each pixel gets
    a = (s·2 + [g > 2·mean g])·2 + [d > 2·mean d], where s is atan2(Lxx + Lyy, d) in three levels,
    and r, which is atan2(d, g) in five. The histograms are of (a₁, a₂), (a₂, a₄) and (r₁, r₂, r₄).

    Source: Song, Li, Meng, Wu and Cai, IEEE Trans. Circuits and Systems for Video Technology 28(7), 2018.

    >>> LETRIST()(np.zeros((32, 32), np.uint8)).shape
    (413,)
    """

    _kernel = letrist.KERNEL

    @property
    def min_size(self) -> tuple[int, int]:
        return 1, 1

    @property
    def min_masked_size(self) -> tuple[int, int]:
        return 6 * SIGMAS[-1] + 1, 6 * SIGMAS[-1] + 1  # The widest filter.

    def _names(self) -> Iterable[str]:
        histograms = {"a1_a2": PAIR_BINS, "a2_a4": PAIR_BINS, "r1_r2_r4": RATIO_BINS}
        return (f"{name}_bin{index}" for name, bins in histograms.items() for index in range(bins))

    def _plan_fields(self) -> dict[str, Any]:
        sigma = np.array(SIGMAS)[:, None]
        u = np.arange(3 * SIGMAS[-1] + 1) / sigma
        smooth = np.exp(-(u**2) / 2) / (sigma * np.sqrt(2 * np.pi))
        taps = np.stack([smooth, (u**2 - 1) * smooth, 0 * u, u * smooth], axis=-1)
        return {"totals": letrist.COUNTS + len(self.names), "taps": taps}
