"""What a source gives: stored values with named axes, and which of them are measured."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from fastex.engine.batch import BATCH_PIXELS
from fastex.errors import FastexError
from fastex.inputs.formats.decoder import Place, Window

ChannelAxis = int | Literal["auto"] | None
Selectors = tuple[str | int, ...]

_WINDOW_PIXELS, _WINDOW_WIDTH = 2**23, 2**12
_SPOTS, _SPOT_SIDE = 8, 128


class Unsuited(FastexError):
    """An image is sound, but needs other settings."""

    def __init__(self, message: str, span: float = 0) -> None:
        super().__init__(message)
        self.span = span  # Of the range that it suggests.


def about(name: str, error: FastexError) -> FastexError:
    """The same error, with the name of its image or channel in front."""
    message = f"{name}: {error}"
    return Unsuited(message, error.span) if isinstance(error, Unsuited) else FastexError(message)


def most_telling(errors: Iterable[FastexError]) -> FastexError:
    """Of several refusals, the one whose suggestion is likeliest to serve all the images."""
    return max(errors, key=lambda error: getattr(error, "span", math.inf))


class Axes(NamedTuple):
    """How the caller wants a source to be read."""

    ndim: int = 2
    channel_axis: ChannelAxis = "auto"
    channels: Literal["luma", "each"] | Selectors = "luma"


class Images(NamedTuple):
    """Images or volumes of one size, from consecutive items. Each array has the images on its first axis."""

    values: Any  # For each channel, an array; or None for one that nobody asked for.
    channels: tuple[str, ...]
    is_colour: bool  # If so, `values` is itself an array, of red, green and blue.
    valid: Any = None  # For each channel, or one for all: booleans that are false where there is no data.
    mask: np.ndarray | None = None  # Booleans.
    labels: np.ndarray | None = None
    item: int = 0
    place: Place = Place()
    caution: str = ""

    @property
    def first(self) -> np.ndarray:
        """A channel that was read, for its shape and type."""
        values = self.values[0]
        return next(values for values in self.values if values is not None) if values is None else values


class Failure(NamedTuple):
    item: int
    place: Place
    error: FastexError


class Scene(NamedTuple):
    """An image that may be too large for memory, read a window at a time."""

    shape: tuple[int, int]
    chunk: tuple[int, int]  # What a read costs at least.
    read: Callable[[Window], Images]
    item: int = 0
    place: Place = Place()

    def windows(self, tile: tuple[int, int] = (1, 1), stride: tuple[int, int] = (1, 1)) -> Iterator[Window]:
        """Windows that hold each whole tile once; by default, each pixel."""
        width = min(self.shape[1], max(self.chunk[1], _WINDOW_WIDTH))
        sides = max(self.chunk[0], _WINDOW_PIXELS // width), width
        spans = []
        for size, side, length, step in zip(self.shape, sides, tile, stride, strict=True):
            corners, count = range(0, size - length + 1, step), -(-side // step)
            groups = (corners[first : first + count] for first in range(0, len(corners), count))
            spans.append([slice(group[0], group[-1] + length) for group in groups])
        return ((rows, columns) for rows in spans[0] for columns in spans[1])

    def sample(self) -> Iterator[Images]:
        """Small windows spread over the image, which stand for it when the range is checked."""
        height, width = self.shape
        rows, columns = _spots(height), [slice(0, width)] if self.chunk[1] >= width else _spots(width)
        return (self.read((down, across)) for down in rows for across in columns)


def _spots(size: int) -> list[slice]:
    if size <= _SPOTS * _SPOT_SIDE:
        return [slice(0, size)]
    return [slice(middle - _SPOT_SIDE // 2, middle + _SPOT_SIDE // 2) for middle in spread(size, _SPOTS)]


Stream = Iterable[Images | Scene | Failure]


def batch_bytes(ndim: int) -> int:
    """How many bytes of stored values to describe at once. Threads share an image, but only whole volumes."""
    return BATCH_PIXELS if ndim == 2 else 8 * BATCH_PIXELS


def spread(count: int, most: int) -> list[int]:
    """Return the places of a fixed sample, spread evenly over `count` items."""
    taken = min(count, most)
    return [(2 * step + 1) * count // (2 * taken) for step in range(taken)]


def without(valid: np.ndarray | None, outside: np.ndarray) -> np.ndarray | None:
    """What stays valid. None means everything."""
    if not outside.any():
        return valid
    return ~outside if valid is None else valid & ~outside
