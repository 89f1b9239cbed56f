"""Write a table's HDF5 file.

HDF5 can crash when a write fails, as on a full disk, so it is never told of one. It only lays out the table,
with a fixed place for every dataset, and plain writes do the rest.
"""

import contextlib
import io
import math
import os
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from fastex.storing.layout import Attributes, Shapes


class _UnfailingFile(io.RawIOBase):
    """From the first write that fails, keeps in memory what is written, so that HDF5 can close in order."""

    def __init__(self, file: io.FileIO) -> None:
        self.file, self.position, self.size = file, 0, file.seek(0, os.SEEK_END)
        self.error: OSError | None = None
        self.unwritten: list[tuple[int, bytes]] = []

    def seek(self, offset: int, whence: int = 0) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def truncate(self, size: int | None = None) -> int:
        self.size = self.position if size is None else size
        return self.size

    def write(self, data: Any) -> int:
        view, done = memoryview(data).cast("B"), 0
        try:
            self.file.seek(self.position)
            while done < len(view) and not self.error:
                done += self.file.write(view[done:])
        except OSError as error:
            self.error = error
        if self.error:
            self.unwritten.append((self.position, bytes(view)))
        self.position += len(view)
        self.size = max(self.size, self.position)
        return len(view)

    def readinto(self, buffer: Any) -> int:
        view, start = memoryview(buffer).cast("B"), self.position
        self.file.seek(start)
        done = self.file.readinto(view) or 0
        view[done:] = bytes(len(view) - done)
        for offset, data in self.unwritten:
            low, high = max(start, offset), min(start + len(view), offset + len(data))
            if low < high:
                view[low - start : high - start] = data[low - offset : high - offset]
        self.position += len(view)
        return len(view)


@contextlib.contextmanager
def edited(path: str, mode: str) -> Iterator[Any]:
    """Yield the `h5py.File` at `path`, and raise any failure to write only once it is closed."""
    import h5py

    with io.FileIO(path, "r+") as raw:
        unfailing = _UnfailingFile(raw)
        with h5py.File(unfailing, mode) as file:
            yield file
        if unfailing.error:
            raise unfailing.error
        raw.truncate(unfailing.size)


class FileTarget:
    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def allocate(self, shapes: Shapes, attributes: Attributes) -> None:
        import h5py

        self.shapes, self.offsets = shapes, {}
        with edited(self.file.name, "w") as file:
            for name, (shape, dtype) in shapes.items():
                plan = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
                plan.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
                stored = h5py.string_dtype("utf-8", dtype.itemsize) if dtype.kind == "S" else dtype
                dataset = file.create_dataset(name, shape, stored, dcpl=plan, fill_time="never")
                self.offsets[name] = dataset.id.get_offset()
            for name, values in attributes.items():
                file[name].attrs.update(values)

    def write(self, name: str, start: int, values: np.ndarray) -> None:
        shape, dtype = self.shapes[name]
        if values.size:
            self.file.seek(self.offsets[name] + start * math.prod(shape[1:]) * dtype.itemsize)
            self.file.write(np.ascontiguousarray(values, dtype).data)
