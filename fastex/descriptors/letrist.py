"""Locally encoded transform feature histograms."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastex.descriptors.base import Descriptor
from fastex.descriptors.parameters import number
from fastex.engine.batch import Batch, frames_of
from fastex.engine.threads import dispatch, slot_count
from fastex.errors import FastexError
from fastex_kernels import letrist
from fastex_kernels.letrist import PAIR_BINS, RATIO_BINS, SIGMAS
from fastex_kernels.loops.driver import HEIGHT, MASKED, WIDTH
from fastex_kernels.loops.shrinking import SHRINKERS


class LETRIST(Descriptor):
    """Joint histograms of Gaussian derivatives at three scales, invariant to rotation.

    At σ = 1, 2 and 4, with g = √(Lx² + Ly²) and d = √((Lxx − Lyy)² + 4Lxy²), each pixel gets
    a = (s·2 + [g > 2·mean g])·2 + [d > 2·mean d], where s is atan2(Lxx + Lyy, d) in three levels,
    and r, which is atan2(d, g) in five. The histograms are of (a₁, a₂), (a₂, a₄) and (r₁, r₂, r₄).

    Source: Song, Li, Meng, Wu and Cai, IEEE Trans. Circuits and Systems for Video Technology 28(7), 2018.

    Parameters
    ----------
    shrink
        1, 1.5 or 2. The image is first made that many times smaller by averaging areas, which shows
        coarser structure and less noise. Rows and columns left over are dropped.

    Examples
    --------
    >>> fx.LETRIST()(np.zeros((32, 32), np.uint8)).shape
    (413,)
    """

    shrink: float = 1

    _kernel = letrist.KERNEL

    def _checked(self) -> dict[str, Any]:
        if np.ndim(self.shrink) or self.shrink not in (1, 1.5, 2):
            raise FastexError(f"shrink must be 1, 1.5 or 2, not {self.shrink!r}")
        return {"shrink": number("shrink", self.shrink, 1, 2)}

    @property
    def min_size(self) -> tuple[int, int]:
        side = self.shrink.as_integer_ratio()[0]
        return side, side

    @property
    def min_masked_size(self) -> tuple[int, int]:
        # The widest filter, and one more where the rectangle may start within an area that is averaged.
        side = math.ceil((6 * SIGMAS[-1] + 1) * self.shrink) + (self.shrink > 1)
        return side, side

    def compute(self, batch: Batch, threads: int | None = None) -> np.ndarray:
        if self.shrink > 1:
            batch = shrink_batch(batch, self.shrink, threads)
        return super().compute(batch, threads)

    def _names(self) -> Iterable[str]:
        histograms = {"a1_a2": PAIR_BINS, "a2_a4": PAIR_BINS, "r1_r2_r4": RATIO_BINS}
        return (f"{name}_bin{index}" for name, bins in histograms.items() for index in range(bins))

    def _plan_fields(self) -> dict[str, Any]:
        sigma = np.array(SIGMAS)[:, None]
        u = np.arange(3 * SIGMAS[-1] + 1) / sigma
        smooth = np.exp(-(u**2) / 2) / (sigma * np.sqrt(2 * np.pi))
        taps = np.stack([smooth, (u**2 - 1) * smooth, 0 * u, u * smooth], axis=-1)
        return {"totals": letrist.COUNTS + len(self.names), "taps": taps}


def shrink_batch(batch: Batch, factor: float, threads: int | None) -> Batch:
    """The images made 1.5 or 2 times smaller. A pixel is inside if all that it averages is."""
    old, new = factor.as_integer_ratio()
    shapes = batch.frames[:, [HEIGHT, WIDTH]] // old * new
    shapes[shapes.min(axis=1) == 0] = 0
    frames = frames_of(shapes, (batch.frames[:, MASKED] != 0) | (shapes[:, 0] == 0))
    size = int(shapes[:, 0] @ shapes[:, 1])
    slots = slot_count(threads, len(frames), size)

    def shrunk(plane: np.ndarray, bias: int) -> np.ndarray:
        out = np.empty(size, np.uint8)
        dispatch(SHRINKERS[old, new], len(frames), size, slots, (plane, batch.frames, frames, bias, out))
        return out

    masks = shrunk(batch.masks, 0) if len(batch.masks) else batch.masks
    return dataclasses.replace(batch, pixels=shrunk(batch.pixels, old**2 // 2), masks=masks, frames=frames)
