"""Circular difference patterns, and their statistical directional forms."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastex.descriptors.parameters import flag, number
from fastex.descriptors.ring import RingDescriptor
from fastex.errors import FastexError
from fastex.inputs.hints import ImageLike
from fastex.inputs.ranges import ValueRange
from fastex_kernels import cdp, cdsdp
from fastex_kernels.loops.ring import UNIT


class _AcrossRing(RingDescriptor):
    """Each sample is compared with the one across the ring, for a code of P/2 bits."""

    threshold: float = 0

    def _checked(self) -> dict[str, Any]:
        checked = super()._checked()
        if self.points % 2 or self.points > 24:
            raise FastexError(f"points must be even and at most 24, not {self.points}")
        return checked | {"threshold": number("threshold", self.threshold, 0, 255)}

    def _names(self) -> Iterable[str]:
        return (f"code{code}" for code in range(2 ** (self.points // 2)))


class CDP(_AcrossRing):
    """Circular difference patterns: a histogram of comparisons across the ring.

    Bit p, for p < P/2, is g_p − g_(p + P/2) > threshold. It is not invariant to rotation.

    Source: Trabelsi, Masmoudi and Masmoudi, "Learning improved circular difference and statistical
    directional patterns for texture classification", equation 4.

    Parameters
    ----------
    points
        P, the number of samples on the ring: even, and 4 to 24.
    radius
        The ring's radius in pixels: 1 to 64.
    threshold
        What a difference must exceed, in greys: 0 to 255.

    Examples
    --------
    >>> fx.CDP(points=4).codes(np.arange(9, dtype=np.uint8).reshape(3, 3)).tolist()  # East is above west.
    [[1]]
    """

    _kernel = cdp.KERNEL

    def codes(
        self, image: ImageLike, *, value_range: ValueRange = None, threads: int | None = None
    ) -> NDArray[np.uint32]:
        """Give each centre's bin.

        Parameters
        ----------
        image
            One image.
        value_range, threads
            As in the descriptor's call.

        Returns
        -------
        numpy.ndarray
            uint32, smaller than the image by `border` on every side.

        Examples
        --------
        >>> fx.CDP().codes(np.zeros((8, 8), np.uint8)).shape
        (6, 6)
        """
        return self._draw(cdp.DRAW, image, value_range, threads)

    def _plan_fields(self) -> dict[str, Any]:
        return super()._plan_fields() | {"threshold": round(self.threshold * UNIT)}


class CDSDP(_AcrossRing):
    """CDP on the standardised image, with a least-squares weight for each direction.

    The image is scaled to mean 128 and deviation 20. With q = p + P/2, W_p = Σ g_p·g_q / Σ g_q² and
    bit p is d_p = g_p − W_p·g_q > threshold. `invariant=False` is the paper's equation 9: bits 0 to
    P/2 − 1. `invariant=True`, our reading of its rotation invariance, averages the histograms of the
    P/2 bits from each of the P starts.

    Source: Trabelsi, Masmoudi and Masmoudi; see `CDP`.

    Parameters
    ----------
    points
        P, the number of samples on the ring: even, and 4 to 24.
    radius
        The ring's radius in pixels: 1 to 64.
    threshold
        What a difference must exceed, in greys: 0 to 255.
    invariant
        Whether to ignore rotation.

    Examples
    --------
    >>> fx.CDSDP(points=4, radius=1)(np.zeros((8, 8), np.uint8)).tolist()
    [1.0, 0.0, 0.0, 0.0]
    """

    points: int = 16
    radius: float = 3
    threshold: float = 15
    invariant: bool = True

    _kernel = cdsdp.KERNEL

    def _checked(self) -> dict[str, Any]:
        return super()._checked() | {"invariant": flag("invariant", self.invariant)}

    def _plan_fields(self) -> dict[str, Any]:
        starts = 1 if not self.invariant else 4 if self.points in (8, 12, 16) else 2
        totals = cdsdp.COUNTS + 2 ** (self.points // 2 + starts - 1)
        return super()._plan_fields() | {
            "totals": totals,
            "threshold": self.threshold,
            "invariant": self.invariant,
            "starts": starts,
        }


class ICDSDP(CDSDP):
    """Improved CDSDP: its histogram, then how much the differences vary in each direction.

    The P/2 further columns are the deviation of |d_p|, divided by 10·P so that they weigh about as
    much as the histogram (our reading). When `invariant`, each is averaged with its opposite, and
    they are sorted rising.

    Source: Trabelsi, Masmoudi and Masmoudi, equation 10; see `CDP`.

    Parameters
    ----------
    points
        P, the number of samples on the ring: even, and 4 to 24.
    radius
        The ring's radius in pixels: 1 to 64.
    threshold
        What a difference must exceed, in greys: 0 to 255.
    invariant
        Whether to ignore rotation.

    Examples
    --------
    >>> fx.ICDSDP(points=4, radius=1).names
    ('code0', 'code1', 'code2', 'code3', 'deviation0', 'deviation1')
    """

    def _names(self) -> Iterable[str]:
        return [*super()._names(), *(f"deviation{index}" for index in range(self.points // 2))]

    def _plan_fields(self) -> dict[str, Any]:
        return super()._plan_fields() | {"improved": True}
