"""The ways to say which stored values span the greys."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, SupportsFloat

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.channels import is_selector

Limits = tuple[float, float]
# None and "dtype" both mean each type's own range; under None, an image that it does not suit is refused.
Range = Limits | Literal["dtype", "each"] | None
OneRange = (
    tuple[SupportsFloat | str, SupportsFloat | str]
    | Sequence[SupportsFloat]
    | np.ndarray
    | Literal["auto", "dtype", "each"]
    | None
)
ValueRange = OneRange | Mapping[Any, OneRange]  # Keyed by channel. A union of key types defeats inference.

_WORDS = ("auto", "dtype", "each")


class Remembered(NamedTuple):
    """The range and the stored types of earlier data, which later images are held to."""

    value_range: ValueRange
    types: tuple[str, ...]
    is_given: bool = False  # Whether the caller stands behind the range, so that a misfit only warns.
    # Rows of format 1 came by way of 256 greys for each colour. Those compared with them must do the same.
    is_format_1: bool = False


def check_range(value_range: Any) -> Any:
    """Return `value_range` in its one spelling."""
    if isinstance(value_range, Remembered):
        return value_range._replace(value_range=check_range(value_range.value_range))
    if not isinstance(value_range, Mapping):
        return _check_one(value_range)
    if not all(map(is_selector, value_range)):
        raise FastexError(f"the keys of value_range must be channels' names or indices, not {[*value_range]}")
    return {key if isinstance(key, str) else int(key): _check_one(one) for key, one in value_range.items()}


def _check_one(value_range: Any) -> Any:
    if value_range is None or (isinstance(value_range, str) and value_range in _WORDS):
        return value_range
    try:
        low, high = map(_check_limit, value_range)
        alike = isinstance(low, str) == isinstance(high, str)
        if not isinstance(value_range, str) and (
            not alike or 0 < number_in(high) - number_in(low) < math.inf
        ):
            return low, high
    except (TypeError, ValueError):
        pass
    raise FastexError(
        "value_range must be (lo, hi) with lo < hi, percentiles such as ('2%', '98%'), 'auto', 'each' or "
        f"'dtype', not {value_range!r}"
    )


def _check_limit(limit: Any) -> float | str:
    if isinstance(limit, str) and limit.endswith("%") and 0 <= number_in(limit) <= 100:
        return f"{number_in(limit):.12g}%"
    if not math.isfinite(float(limit)):
        raise ValueError
    return float(limit)


def number_in(limit: float | str) -> float:
    return float(limit.removesuffix("%")) if isinstance(limit, str) else limit


@functools.cache
def name_of(dtype: np.dtype) -> str:
    return dtype.name  # NumPy works it out anew each time, which shows in a call on one small image.


def own_limits(dtype: np.dtype) -> Limits:
    """The range of a type when none is given."""
    return (0.0, 1.0) if dtype.kind in "fb" else (0.0, 65535.0) if dtype == np.uint16 else (0.0, 256.0)
