"""What the axes of an array are. The caller says so, or the shape leaves one likely reading."""

import functools
import math
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from fastex.engine.batch import MAX_PIXELS
from fastex.errors import FastexError
from fastex.inputs.channels import numbered
from fastex.inputs.formats.decoder import GREY, RGB, is_plainly_alpha
from fastex.inputs.images import Axes, Images, Unsuited, without

_MOST_LIKELY_CHANNELS = 64
_CHANNEL_DIMENSIONS = ("band", "bands", "channel", "channels", "c")


class Layout(NamedTuple):
    single: bool  # One image, rather than a stack.
    sides: tuple[int, ...]  # Of an image, without its channels.
    channel_axis: int | None = None  # Counted from the end.
    channels: tuple[str, ...] = GREY
    has_fourth: bool = False  # Red, green, blue and one more, which has yet to prove to be alpha.

    def images(self, stack: np.ndarray, mask: Any = None, labels: Any = None, item: int = 0) -> Images:
        """Name the axes of part of a stack, or of one image with a first axis added."""
        if stack.dtype.kind not in "buif":
            raise FastexError(f"pixels must be integers, floats or booleans, not {stack.dtype}")
        valid = None
        if type(stack) is not np.ndarray:
            valid = (
                without(None, self._channels_first(np.ma.getmaskarray(stack)))
                if np.ma.is_masked(stack)
                else None
            )
            stack = np.asarray(stack)
        values = self._channels_first(stack)
        if self.has_fourth:
            values, fourth = values[:3], values[3:]
            if not all(map(is_plainly_alpha, fourth[0])):
                raise Unsuited(
                    "the last of 4 channels does not look like alpha: give channel_axis=-1 and "
                    "channels='each' for four channels, or pass image[..., :3] with mask=image[..., 3]"
                )
            valid = without(None if valid is None else valid[:3], fourth == 0)
        inside = None if mask is None else as_mask(mask)
        return Images(values, self.channels, self.channels == RGB, valid, inside, labels, item)

    def _channels_first(self, stack: np.ndarray) -> np.ndarray:
        return stack[None] if self.channel_axis is None else np.moveaxis(stack, self.channel_axis, 0)


def as_mask(mask: np.ndarray) -> np.ndarray:
    """Inside is where a mask is not zero, NaN or itself masked."""
    mask = mask.filled(0) if isinstance(mask, np.ma.MaskedArray) else mask
    return (mask != 0) & ~np.isnan(mask) if mask.dtype.kind == "f" else mask.astype(bool, copy=False)


def check_channel_axis(channel_axis: Any) -> Any:
    if isinstance(channel_axis, Integral) and not isinstance(channel_axis, bool):
        return int(channel_axis)
    if channel_axis is not None and not (isinstance(channel_axis, str) and channel_axis == "auto"):
        raise FastexError(f"channel_axis must be an axis, or None for no channels, not {channel_axis!r}")
    return channel_axis


def layout_of(array: Any, axes: Axes, alone: bool = False, most_pixels: float = MAX_PIXELS) -> Layout:
    """The layout of anything with a shape. An array that is `alone` is one image, as in a list."""
    if not hasattr(array, "dims"):
        return _layout(tuple(array.shape), axes, alone, most_pixels, ())
    dimensions, axis = array.dims, axes.channel_axis
    if (
        axis == "auto" and axes.channels != "luma"
    ):  # Unless channels are asked for, it is a stack like any other.
        axis = next(
            (at for at, name in enumerate(dimensions) if str(name).lower() in _CHANNEL_DIMENSIONS), axis
        )
    names = _names(array[dimensions[axis]]) if axis in range(-len(dimensions), len(dimensions)) else ()
    is_named = axes.channel_axis == "auto" or names != numbered(len(names))
    return _layout(
        array.shape, axes._replace(channel_axis=axis), alone, most_pixels, names if is_named else ()
    )


def _names(coordinate: Any) -> tuple[str, ...]:
    names = coordinate.values.tolist()
    are_names = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    return tuple(names) if are_names else numbered(len(names))


@functools.lru_cache(maxsize=256)
def _layout(
    shape: tuple[int, ...], axes: Axes, alone: bool, most_pixels: float, names: tuple[str, ...]
) -> Layout:
    if any(side is None or math.isnan(side) for side in shape):
        raise FastexError("the array's shape is unknown: call a Dask array's compute_chunk_sizes()")
    shape, axis = tuple(map(int, shape)), axes.channel_axis
    is_stated = axis != "auto"
    if axis == "auto":
        axis = _likely_axis(shape, axes, alone)
    if axis is not None and not -len(shape) <= axis < len(shape):
        raise FastexError(f"an array of shape {shape} has no channel_axis {axis}")
    rest = [side for place, side in enumerate(shape) if axis is None or place != axis % len(shape)]
    if not axes.ndim <= len(rest) <= axes.ndim + (not alone):
        wanted = "an image (H, W)" if axes.ndim == 2 else "a volume (Z, H, W)"
        raise FastexError(
            f"expected {wanted}{'' if alone else ' or a stack of them'}, with or without channels, "
            f"not shape {shape}" + (f" with channel_axis={axis}" if is_stated else "")
        )
    sides = tuple(rest[-axes.ndim :])
    if not 0 < math.prod(sides) <= most_pixels or (axis is not None and not shape[axis]):
        raise FastexError(f"an image must have 1 to {MAX_PIXELS:,} pixels; this one is {shown(sides)}")
    if axis is None:
        return Layout(len(rest) == axes.ndim, sides)
    has_fourth = shape[axis] == 4 and not is_stated
    channels = names or (RGB if shape[axis] == 3 or has_fourth else numbered(shape[axis]))
    return Layout(len(rest) == axes.ndim, sides, axis % len(shape) - len(shape), channels, has_fourth)


def _likely_axis(shape: tuple[int, ...], axes: Axes, alone: bool) -> int | None:
    """Colour or no channels, if only one of those is likely. Otherwise ask."""
    if not axes.ndim < len(shape) <= axes.ndim + 2:
        return None
    needs_channels = len(shape) == axes.ndim + 2 - alone
    if axes.ndim == 2 and shape[-1] in ((1, 3, 4) if needs_channels else (3, 4) if shape[1] > 4 else ()):
        return -1
    if needs_channels or isinstance(axes.channels, tuple) or _may_be_cube(shape, axes):
        shortest = int(np.argmin(shape[::-1]))
        axis = len(shape) - 1 - shortest if shortest else -1
        stack = "" if needs_channels else f", or channel_axis=None for a stack of {shape[0]}"
        raise Unsuited(
            f"which axis of shape {shape} holds the channels? Give channel_axis (--channel-axis), "
            f"such as channel_axis={axis} for {shape[axis]} channels{stack}"
        )
    return None


def _may_be_cube(shape: tuple[int, ...], axes: Axes) -> bool:
    """Whether what could be a stack is as likely one image with channels on its last axis."""
    count, height, last = shape[-3:]
    is_thin = 4 * last <= height and 2 * last <= count and last <= _MOST_LIKELY_CHANNELS
    if axes.ndim == 3:
        return is_thin and last <= 4
    is_square = count == height != last and (2 * last < height or height > _MOST_LIKELY_CHANNELS)
    return is_thin or is_square or (axes.channels == "each" and last < min(count, height))


def shown(sides: tuple[int, ...]) -> str:
    return "×".join(map(str, sides))
