"""The one rule that turns pixel values into 256 grey levels, for files and arrays alike."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np

from fastex.errors import FastexError

# None and "dtype" both mean each type's own range; under None, uint16 has yet to prove it is not 12-bit.
Range = tuple[float, float] | Literal["dtype"] | None
# Images of one size, (N, H, W) or (N, H, W, C), and which pixels are inside, (N, H, W) or None for all.
Frames = tuple[np.ndarray, np.ndarray | None]

_BLOCK = 2**17  # pixels converted at once, so that a wider copy stays in the cache
_SAMPLE_PIXELS = 2**16  # taken from each image that helps to judge uint16
_ROUNDING = 1e-6  # filters and resizing leave floats this far outside 0..1
WAY_OUT = "give value_range=(lo, hi) or 'auto' (--range LO HI or --range auto)"


def check_channels(channels: str) -> None:
    if channels not in ("luma", "each"):
        raise FastexError(f"channels must be 'luma' or 'each', not {channels!r}")


def column_names(names: tuple[str, ...], channel_count: int) -> tuple[str, ...]:
    """Return a descriptor's column names, repeated for each channel if there are several."""
    return names if channel_count == 1 else tuple(f"{channel}:{name}" for channel in "RGB" for name in names)


def check_range(value_range: Any) -> Range | Literal["auto"]:
    """Return `value_range` in its one spelling."""
    if value_range is None or (isinstance(value_range, str) and value_range in ("auto", "dtype")):
        return value_range  # type: ignore[return-value]
    try:
        low, high = (float(limit) for limit in value_range)
    except (TypeError, ValueError):
        low = high = math.nan
    if isinstance(value_range, str) or not 0 < high - low < math.inf:
        raise FastexError(
            f"value_range must be (lo, hi) with lo < hi, 'auto' or 'dtype', not {value_range!r}"
        )
    return low, high


def to_grey(images: np.ndarray, inside: np.ndarray | None, value_range: Range, channel_count: int) -> Frames:
    """Return (N * channel_count, H, W) greys and their masks. One channel means luma."""
    values, inside = _visible(images, inside)
    greys = _quantise(values, inside, value_range)
    if channel_count == 1:
        return greys if greys.ndim == 3 else _luma(greys), inside
    if greys.ndim == 3:
        greys = np.repeat(greys, channel_count, axis=0)
    else:
        greys = np.moveaxis(greys, 3, 1).reshape(-1, *greys.shape[1:3])
    return greys, None if inside is None else np.repeat(inside, channel_count, axis=0)


def extremes(data: Iterable[Frames]) -> tuple[float, float]:
    """Return the least and greatest finite value inside the masks; (inf, -inf) if there is none."""
    low, high = math.inf, -math.inf
    for frames in data:
        values, inside = _visible(*frames)
        if inside is not None:
            values = values[inside]
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            values = values[np.isfinite(values)]
        if values.size:
            low, high = min(low, float(values.min())), max(high, float(values.max()))
    return low, high


def settle(
    value_range: Any, sample: Iterable[Frames], survey: Callable[[], Iterable[tuple[float, float]]] | None
) -> Range:
    """Return the range for a data set. `survey` gives its parts' extremes, if it can be read twice."""
    checked = check_range(value_range)
    if checked is None:
        return _judge(sample)
    if checked != "auto":
        return checked
    if survey is None:
        raise FastexError("value_range='auto' reads the data twice, which an iterator cannot: give (lo, hi)")
    lows, highs = zip((math.inf, -math.inf), *survey(), strict=True)
    low, high = min(lows), max(highs)
    if low > high:
        return 0.0, 1.0
    return low, high if high > low else low + max(1.0, abs(low))


def _judge(sample: Iterable[Frames]) -> Range:
    """Refuse data that its type's own range would ruin. Return "dtype" if uint16 was seen and passed."""
    picked = []
    for frames in sample:
        values, inside = _visible(*frames)
        if not _is_uint16(values):
            _check_fit(values, inside)
            continue
        # An odd step does not lock on to a sensor's or a pattern's even period.
        step = math.isqrt(values[0].size // _SAMPLE_PIXELS) | 1
        thinned = values[:, ::step, ::step]
        picked.append(thinned.flatten() if inside is None else thinned[inside[:, ::step, ::step]].ravel())
    if not sum(map(len, picked)):
        return None
    pooled = np.concatenate(picked)
    low, high = np.percentile(pooled, (0.1, 99.9))
    if 65536 - 4096 <= low < 65535:
        raise FastexError(
            f"uint16 values run from {pooled.min()} to {pooled.max()} and 99.9% are over 61439, which over "
            "0..65535 leaves 16 greys: for inverted 12-bit data give value_range=(61440, 65535) "
            "(--range 61440 65535), or else 'auto'"
        )
    if high < 4096:
        raise FastexError(
            f"uint16 values run from {pooled.min()} to {pooled.max()} and 99.9% are under 4096, "
            "which over 0..65535 leaves 16 greys: for 12-bit data give value_range=(0, 4095) "
            "(--range 0 4095), or else 'auto'"
        )
    return "dtype"


def _is_uint16(values: np.ndarray) -> bool:
    return values.dtype.kind == "u" and values.itemsize == 2


def _visible(images: np.ndarray, inside: np.ndarray | None) -> Frames:
    """Drop alpha, and take transparent and NaN pixels out of the mask."""
    if images.dtype.kind not in "buif":
        raise FastexError(f"pixels must be integers, floats or booleans, not {images.dtype}")
    hidden = []
    if type(images) is not np.ndarray:
        if np.ma.is_masked(images):
            hidden.append(np.ma.getmaskarray(images))
        images = np.asarray(images)
    if images.ndim == 4 and images.shape[3] == 1:
        images = images[..., 0]
    elif images.ndim == 4 and images.shape[3] == 4:
        hidden.append(images[..., 3] == 0)
        images = images[..., :3]
    if images.dtype.kind == "f" and np.isnan(images.min(initial=0)):
        hidden.append(np.isnan(images))
    for outside in hidden:
        if outside.any():
            shown = ~np.asarray(outside if outside.ndim == 3 else outside.any(axis=3))
            inside = shown if inside is None else inside & shown
    return images, inside


def _check_fit(values: np.ndarray, inside: np.ndarray | None) -> None:
    if values.dtype in (np.uint8, np.bool_):
        return
    seen = values if inside is None else values[inside]
    if not seen.size:
        return
    low, high, top = seen.min().item(), seen.max().item(), 1 if values.dtype.kind == "f" else 255
    if low < -_ROUNDING or high > top + _ROUNDING:
        raise FastexError(
            f"{values.dtype.name} values run from {low:g} to {high:g}, outside 0..{top}: {WAY_OUT}"
        )


def _quantise(values: np.ndarray, inside: np.ndarray | None, value_range: Range) -> np.ndarray:
    if not isinstance(value_range, tuple):
        if values.dtype == np.uint8:
            return values
        if values.dtype == np.bool_:
            return np.multiply(values, np.uint8(255))
        if _is_uint16(values):
            if value_range is None:
                _judge([(values, inside)])
            # The same as the formula over 0..65535, for every value.
            return np.right_shift(values, 8, out=np.empty(values.shape, np.uint8), casting="unsafe")
        _check_fit(values, inside)
        if values.dtype.kind != "f":
            return values.astype(np.uint8)
        value_range = (0.0, 1.0)
    return _scale(values, *value_range)


def _scale(values: np.ndarray, low: float, high: float) -> np.ndarray:
    from fastex_kernels.loops.grey import SCALERS

    dtype = values.dtype if values.dtype in SCALERS else np.dtype(np.float64)
    greys = np.empty(values.shape, np.uint8)
    source, target = values.reshape(-1), greys.reshape(-1)
    for start in range(0, len(target), _BLOCK):
        block = np.require(source[start : start + _BLOCK], dtype, ["C", "A"])
        SCALERS[dtype].call(0, block, low, (high - low) / 256, target[start : start + _BLOCK])
    return greys


def _luma(colours: np.ndarray) -> np.ndarray:
    from fastex_kernels.loops.grey import luma

    greys = np.empty(colours.shape[:-1], np.uint8)
    luma.call(0, colours.ravel(), greys.ravel())
    return greys
