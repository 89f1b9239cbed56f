"""A file of one plane that its library decodes all at once."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from fastex.inputs.formats.base import Opened, check_size
from fastex.inputs.formats.decoder import GREY, RGB, Plane, Properties, Window
from fastex.inputs.formats.planes import cropped, upright, upright_shape


@functools.lru_cache(
    256
)  # The files of a data set are mostly alike, and a small one takes only microseconds.
def _properties(shape: tuple[int, int], dtype: Any, is_colour: bool, orientation: int) -> Properties:
    check_size(*shape)
    shape, samples = upright_shape(shape, orientation), RGB if is_colour else GREY
    return Properties(shape, np.dtype(dtype), samples, is_colour, is_turned=1 < orientation <= 8)


class Picture(Opened):
    """Takes what the header says, and a function that decodes the plane as it is stored."""

    _plane: Plane | None = None

    def __init__(
        self, shape: tuple[int, int], dtype: Any, is_colour: bool, orientation: int, load: Callable[[], Plane]
    ) -> None:
        self.properties = _properties(shape, dtype, is_colour, orientation)
        self._orientation, self._load = orientation, load

    def decode(self, plane: int, window: Window | None, threads: int) -> Plane:
        if self._plane is None:
            self._plane = upright(self._load(), self._orientation)
        return self._plane if window is None else cropped(self._plane, window)


def decoded(plane: Plane, orientation: int = 1) -> Picture:
    """For a format whose library does not tell enough before it decodes."""
    _, rows, columns = plane.values.shape
    return Picture((rows, columns), plane.values.dtype, plane.is_colour, orientation, lambda: plane)
