"""A file whose library gives all its planes as one array."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import IO

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.formats.base import Opened, check_size, guarded, named
from fastex.inputs.formats.decoder import ABSENT, RGB, Geometry, Place, Plane, Properties, Window
from fastex.inputs.formats.planes import cropped, plane_of

_MOST_PLANES = 2**20


class Stack(Opened):
    """`axes` has a letter for each of the array's: X, Y, Z, T, C, S for samples, and others for the rest.

    The array is loaded at the first read. `scaling` is the slope and intercept that give its real values.
    """

    def __init__(
        self,
        axes: str,
        shape: Sequence[int],
        dtype: np.dtype,
        load: Callable[[], np.ndarray],
        stream: IO[bytes],
        *,
        is_colour: bool = False,
        geometry: Geometry | None = None,
        scaling: tuple[float, float] = (1, 0),
    ) -> None:
        if dtype.kind not in "biuf":
            raise FastexError(f"fastex does not read {dtype.name} values: save it as integers or floats")
        self._load, self._stream, self._scaling = load, stream, scaling
        self._array: np.ndarray | FastexError | None = None
        sizes = dict(zip(axes, shape, strict=True))
        check_size(sizes["Y"], sizes["X"])
        outer = sorted(
            (at for at, axis in enumerate(axes) if axis not in "SYX"), key=lambda at: "TZC".find(axes[at])
        )
        self._order = [*outer, *(axes.index(axis) for axis in "YXS" if axis in axes)]
        if not 0 < math.prod(shape[at] for at in outer) <= _MOST_PLANES:
            raise FastexError(f"a volume must have 1 to {_MOST_PLANES:,} planes; its shape is {tuple(shape)}")
        self._indices = list(itertools.product(*(range(shape[at]) for at in outer)))
        long = [(number, axes[at]) for number, at in enumerate(outer) if shape[at] > 1]
        others = [number for number, axis in long if axis not in "CZT"]
        per_series = len(self._indices) // math.prod(shape[outer[number]] for number in others)
        places = []
        for page, index in enumerate(self._indices):
            along = {axis: index[number] for number, axis in long}
            series = page // per_series if others and per_series > 1 else ABSENT
            channel, z, time = (along.get(axis, ABSENT) for axis in "CZT")
            places.append(Place(page if long else ABSENT, channel, z, time, series))
        if scaling != (1, 0):
            dtype = np.dtype(np.float64)
        self.properties = Properties(
            (sizes["Y"], sizes["X"]),
            np.dtype("f4") if dtype.char == "e" else dtype.newbyteorder("="),
            RGB if is_colour else named(sizes.get("S", 1)),
            is_colour,
            places,
            named(sizes["C"]) if sizes.get("C", 1) > 1 else (),
            geometry=geometry,
        )

    def decode(self, plane: int, window: Window | None, threads: int) -> Plane:
        if self._array is None:
            try:
                self._array = guarded(self._load).transpose(self._order)
            except FastexError as error:  # Kept, or each plane would read the file again.
                self._array = error
        if isinstance(self._array, FastexError):
            raise FastexError(str(self._array))
        pixels = self._array[self._indices[plane]].astype(self.properties.dtype, copy=False)
        if self._scaling != (1, 0):
            pixels = pixels * self._scaling[0] + self._scaling[1]
        if pixels.ndim == 2 or self.properties.is_colour:
            return cropped(plane_of(pixels), window)
        return cropped(Plane(pixels.transpose(2, 0, 1), None, False), window)

    def close(self) -> None:
        self._array = None
        self._stream.close()
