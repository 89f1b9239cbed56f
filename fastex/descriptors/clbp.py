"""Completed local binary patterns."""

from collections.abc import Iterable
from itertools import product
from typing import Any

from fastex.descriptors.ring import RingDescriptor, riu2_names
from fastex_kernels import clbp


class CLBP(RingDescriptor):
    """Completed LBP: a joint histogram of the ring's signs, its magnitudes and the centre's grey.

    S is riu2 of g_p >= c. M is riu2 of |g_p − c| >= its mean over all samples. C is c >= the mean
    of the centres. The column is (S·(P + 2) + M)·2 + C.

    Source: Guo, Zhang and Zhang, IEEE Trans. Image Processing 19(6), 2010.

    Parameters
    ----------
    points
        P, the number of samples on the ring: 4 to 32.
    radius
        The ring's radius in pixels: 1 to 64.

    Examples
    --------
    >>> fx.CLBP().names[fx.CLBP()(np.zeros((8, 8), np.uint8)).argmax()]
    'sign_ones8_magnitude_ones8_bright'
    """

    _kernel = clbp.KERNEL

    def _names(self) -> Iterable[str]:
        patterns = riu2_names(self.points)
        return (
            "sign_{}_magnitude_{}_{}".format(*parts)
            for parts in product(patterns, patterns, ("dark", "bright"))
        )

    def _plan_fields(self) -> dict[str, Any]:
        return super()._plan_fields() | {"totals": clbp.COUNTS + len(self.names)}
