"""What every file format offers: its properties, then its planes."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol, Self

import numpy as np

ABSENT = -1
RGB = ("R", "G", "B")
GREY = ("0",)

Purpose = Literal["image", "mask", "labels"]
Window = tuple[slice, slice]  # Rows and columns, within the plane.


class Place(NamedTuple):
    """Where a plane lies in its file, counted from 0. An axis that the file lacks is `ABSENT`."""

    page: int = ABSENT  # Unique within the file; absent if there is only one plane.
    channel: int = ABSENT
    z: int = ABSENT
    time: int = ABSENT
    series: int = ABSENT  # Tells apart the stacks of a file that has several with named axes.


class Geometry(NamedTuple):
    """How a volume lies in space, as far as its file says."""

    spacing: tuple[float, float, float]  # Between slices, rows and columns, in one unit.
    affine: np.ndarray | None = None  # 4×4, from (z, row, column) to RAS millimetres.


class Properties(NamedTuple):
    """What a file says of itself. Shape, type and samples are those of its first plane."""

    shape: tuple[int, int]
    dtype: np.dtype
    samples: tuple[str, ...]  # The names of the values in one pixel, such as bands; never alpha.
    is_colour: bool  # Whether those are red, green and blue.
    places: Sequence[Place] = (Place(),)  # One for each plane.
    channels: tuple[str, ...] = ()  # The names along `Place.channel`.
    chunk: tuple[int, int] | None = None  # The stored tile or strip, if a window costs only its own.
    geometry: Geometry | None = None
    is_turned: bool = False  # Whether an EXIF or TIFF orientation was applied to make it upright.


class Plane(NamedTuple):
    """Stored values, upright, in any memory order."""

    values: np.ndarray  # (samples, rows, columns)
    valid: np.ndarray | None  # Booleans, (1 or samples, rows, columns); None if all are.
    is_colour: bool


class Decoder(Protocol):
    """An open image file, for one thread at a time.

    Opened as a mask, it gives one sample of booleans; as labels, one sample of the stored numbers.
    Whatever is wrong with the file raises `FastexError`.
    """

    @property
    def properties(self) -> Properties: ...

    def read(self, plane: int, window: Window | None = None, threads: int = 1) -> Plane:
        """The plane at `properties.places[plane]`, or a part of it."""

    def close(self) -> None: ...

    def __enter__(self) -> Self: ...

    def __exit__(self, *_: object) -> None: ...


def is_plainly_alpha(fourth: np.ndarray) -> bool:
    """Whether values look like opacity: most of what is not transparent has the one greatest value."""
    shown = np.count_nonzero(fourth)
    return bool(shown and 2 * np.count_nonzero(fourth == fourth.max()) > shown)


def reason_of(error: Exception) -> str:
    """Say in one line why a file failed. Libraries raise errors of every type."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return " ".join(text.split()) or type(error).__name__
