"""Local ternary patterns."""

from collections.abc import Iterable
from typing import Any

from fastex.descriptors.parameters import number
from fastex.descriptors.ring import RingDescriptor, riu2_names
from fastex_kernels import ltp
from fastex_kernels.loops.ring import UNIT


class LTP(RingDescriptor):
    """Local ternary patterns: LBP with a dead zone around the centre, which resists noise.

    Two riu2 histograms: of g_p − c >= threshold, then of c − g_p >= threshold.

    Source: Tan and Triggs, IEEE Trans. Image Processing 19(6), 2010.

    Parameters
    ----------
    points
        P, the number of samples on the ring: 4 to 32.
    radius
        The ring's radius in pixels: 1 to 64.
    threshold
        What a difference must reach, in greys: 0 to 255.

    Examples
    --------
    >>> fx.LTP(points=4)(np.array([[0, 9, 0], [0, 4, 0], [0, 0, 0]], np.uint8)).tolist()
    [0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0]
    """

    threshold: float = 5

    _kernel = ltp.KERNEL

    def _checked(self) -> dict[str, Any]:
        return super()._checked() | {"threshold": number("threshold", self.threshold, 0, 255)}

    def _names(self) -> Iterable[str]:
        return (f"{side}_{name}" for side in ("above", "below") for name in riu2_names(self.points))

    def _plan_fields(self) -> dict[str, Any]:
        return super()._plan_fields() | {"threshold": round(self.threshold * UNIT)}
