"""Any decoder's planes as masks or label images."""

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.formats.base import Opened
from fastex.inputs.formats.decoder import GREY, Plane, Window
from fastex.inputs.formats.picture import Picture


class _OneSample(Opened):
    def __init__(self, file: Opened) -> None:
        self._file = file
        self.properties = file.properties._replace(samples=GREY, is_colour=False)

    def close(self) -> None:
        self._file.close()


class Mask(_OneSample):
    """Inside is what is valid, and neither zero nor NaN, in any sample."""

    def __init__(self, file: Opened) -> None:
        super().__init__(file)
        self.properties = self.properties._replace(dtype=np.dtype(bool))

    def decode(self, plane: int, window: Window | None, threads: int) -> Plane:
        values, valid, _ = self._file.decode(plane, window, threads)
        inside = np.abs(values) > 0 if values.dtype.kind == "f" else values != 0
        if valid is not None:
            inside &= valid
        return Plane(inside if len(inside) == 1 else inside.any(axis=0, keepdims=True), None, False)


class Labels(_OneSample):
    """The stored numbers, transparent or not, and 0 for nodata."""

    def decode(self, plane: int, window: Window | None, threads: int) -> Plane:
        values, valid, is_colour = self._file.decode(plane, window, threads)
        if valid is not None and not isinstance(self._file, Picture):  # A picture has no nodata.
            values = np.where(valid, values, values.dtype.type(0))
        if len(values) > 1 and (values[1:] != values[0]).any():
            fault = "it is in colour" if is_colour else f"it has {len(values)} bands"
            raise FastexError(f"{fault}: save the label numbers as a grey or palette image")
        return Plane(values[:1], None, False)
