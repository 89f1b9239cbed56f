"""Write a table's HDF5 file.

HDF5 can crash when a write fails, as on a full disk. So it only lays out the file, in memory, with a fixed
place for every dataset, and plain writes do the rest.
"""

import io
import math
from typing import IO, Any

import numpy as np

from fastex.storing.layout import Attributes, Shapes


class _Skeleton(io.RawIOBase):
    """A sparse file that keeps the few blocks written to it."""

    def __init__(self) -> None:
        self.blocks: list[tuple[int, bytes]] = []
        self.position = self.size = 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def truncate(self, size: int | None = None) -> int:
        self.size = self.position if size is None else size
        return self.size

    def write(self, data: Any) -> int:
        self.blocks.append((self.position, bytes(data)))
        self.position += len(data)
        self.size = max(self.size, self.position)
        return len(data)

    def readinto(self, buffer: Any) -> int:
        view, start = memoryview(buffer).cast("B"), self.position
        view[:] = bytes(len(view))
        for offset, data in self.blocks:
            low, high = max(start, offset), min(start + len(view), offset + len(data))
            if low < high:
                view[low - start : high - start] = data[low - offset : high - offset]
        self.position += len(view)
        return len(view)


class FileTarget:
    def __init__(self, file: IO[bytes]) -> None:
        self.file = file

    def allocate(self, shapes: Shapes, attributes: Attributes) -> None:
        import h5py

        self.shapes, self.offsets = shapes, {}
        skeleton = _Skeleton()
        with h5py.File(skeleton, "w") as file:
            for name, (shape, dtype) in shapes.items():
                plan = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
                plan.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
                stored = h5py.string_dtype("utf-8", dtype.itemsize) if dtype.kind == "S" else dtype
                dataset = file.create_dataset(name, shape, stored, dcpl=plan, fill_time="never")
                self.offsets[name] = dataset.id.get_offset()
            for name, values in attributes.items():
                file[name].attrs.update(values)
        self.file.truncate(skeleton.size)
        for offset, data in skeleton.blocks:
            self.file.seek(offset)
            self.file.write(data)

    def write(self, name: str, start: int, values: np.ndarray) -> None:
        shape, dtype = self.shapes[name]
        if values.size:
            self.file.seek(self.offsets[name] + start * math.prod(shape[1:]) * dtype.itemsize)
            self.file.write(np.ascontiguousarray(values, dtype).data)
