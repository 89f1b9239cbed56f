"""What a message about the range suggests, and how it spells that."""

import math
from collections.abc import Collection

import numpy as np

from fastex.inputs.ranges import Limits

_AMPLE = 3 / 16  # Of a range. Values that span so much of it are not crushed.
_LEAST_CAMERA_BITS = 12
_MUCH = 0.1


def better_range(dtype: np.dtype, seen: Limits, bulk: Limits, used: Limits) -> Limits:
    """The widest that serves: the camera's, which holds for other images too; all the values; their bulk."""
    wide = [rounded(*seen)]
    if dtype.kind == "u" and seen[1] > 0:
        wide.insert(0, (0, 2 ** max(_LEAST_CAMERA_BITS, int(seen[1]).bit_length()) - 1))
    ample = (one for one in wide if bulk[1] - bulk[0] >= _AMPLE * (one[1] - one[0]) and one != used)
    return next(ample, rounded(*bulk))


def rounded(low: float, high: float) -> Limits:
    """Round numbers just outside these: for 12-bit data, 0 and 4095."""
    if not 1e-300 < high - low < 1e300:
        return (min(low, 0), max(high, 1)) if low <= high else (0, 1)
    if high - low >= 16:
        unit = 2.0 ** (math.ceil(math.log2(high - low + 1)) - 2)
        return low // unit * unit, (high // unit + 1) * unit - 1
    unit = 10.0 ** math.floor(math.log10(high - low))
    return math.floor(low / unit) * unit, math.ceil(high / unit) * unit


def shown(limits: Collection[float]) -> str:
    return " to ".join(f"{limit + 0:.7g}" for limit in limits)


def range_option(limits: Limits, channel: str | None = None) -> str:
    low, high = (f"{limit + 0:.10g}" for limit in limits)
    if channel is None:
        return f"value_range=({low}, {high}) (--range {low} {high})"
    return f"value_range={{{channel!r}: ({low}, {high})}} (--range {channel}={low}:{high})"


def give(limits: Limits, channel: str | None) -> str:
    return f"give {range_option(limits, channel)} or percentiles such as ('1%', '99%')"


def nodata_hint(values: np.ndarray, least: float) -> str:
    """A border of fill is often not declared. `least` is the least value, and lies apart from the rest."""
    some = values[:: len(values) // 4096 | 1]
    if np.count_nonzero(some == least) <= _MUCH * len(some):
        return ""
    return f"; if {least:.17g} marks missing data, give nodata={least:.17g} (--nodata)"
