"""Ring variance, alone and joint with LBP."""

from collections.abc import Iterable
from typing import Any

from fastex.descriptors.parameters import whole
from fastex.descriptors.ring import RingDescriptor, riu2_names
from fastex_kernels import var
from fastex_kernels.loops.counting import MOMENTS


class VAR(RingDescriptor):
    """Local contrast: a histogram of the variance of the ring samples.

    v is that variance over the image's (0 for a flat image). Its bin is the number of edges
    2^(−7 + 8k/bins), k = 1…bins − 1, that it reaches. Fixed edges are our reading: they need no
    training, so separate runs compare.

    Source: Ojala, Pietikäinen and Mäenpää, IEEE TPAMI 24(7), 2002.

    Parameters
    ----------
    points
        P, the number of samples on the ring: 4 to 32.
    radius
        The ring's radius in pixels: 1 to 64.
    bins
        The number of bins for the variance: at most 256.

    Examples
    --------
    >>> fx.VAR(bins=4)(np.full((8, 8), 7, np.uint8)).tolist()
    [1.0, 0.0, 0.0, 0.0]
    """

    bins: int = 128

    _kernel = var.KERNEL

    def _checked(self) -> dict[str, Any]:
        return super()._checked() | {"bins": whole("bins", self.bins, 2, 256)}

    def _names(self) -> Iterable[str]:
        return (f"bin{index}" for index in range(self.bins))

    def _plan_fields(self) -> dict[str, Any]:
        return super()._plan_fields() | {"totals": MOMENTS + len(self.names), "bins": self.bins}


class LBPVAR(VAR):
    """Pattern and contrast: the joint histogram of LBP and VAR on one ring.

    The column is the riu2 code × bins + the VAR bin.

    Source: Ojala, Pietikäinen and Mäenpää, IEEE TPAMI 24(7), 2002.

    Parameters
    ----------
    points
        P, the number of samples on the ring: 4 to 32.
    radius
        The ring's radius in pixels: 1 to 64.
    bins
        The number of bins for the variance: at most 256.

    Examples
    --------
    >>> fx.LBPVAR().names[fx.LBPVAR()(np.zeros((8, 8), np.uint8)).argmax()]
    'ones8_bin0'
    """

    bins: int = 16

    def _names(self) -> Iterable[str]:
        bins = list(super()._names())
        return (f"{pattern}_{name}" for pattern in riu2_names(self.points) for name in bins)

    def _plan_fields(self) -> dict[str, Any]:
        return super()._plan_fields() | {"with_lbp": True}
