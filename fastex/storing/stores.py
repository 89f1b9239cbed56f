"""Where a table's datasets live: in memory, or in a published HDF5 file."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.storing.layout import FORMAT_VERSION, Attributes, Shapes

_ROWS_AT_ONCE = 2**16


class MemoryStore:
    path = None

    def allocate(self, shapes: Shapes, attributes: Attributes) -> None:
        self.shapes, self.attributes = shapes, attributes
        self.arrays = {name: np.empty(shape, dtype) for name, (shape, dtype) in shapes.items()}

    def write(self, name: str, start: int, values: np.ndarray) -> None:
        self.arrays[name][start : start + len(values)] = values

    def read(self, name: str, rows: slice = slice(None)) -> np.ndarray:
        return self.arrays[name][rows]


class _HeldFile(io.FileIO):
    """Keeps its own position, since forked children share the system's and would move it for each other."""

    position = 0

    def __del__(self) -> None:
        self.close()

    def seek(self, offset: int, whence: int = 0) -> int:
        start = os.fstat(self.fileno()).st_size if whence == os.SEEK_END else (0, self.position)[whence]
        self.position = start + offset
        return self.position

    def tell(self) -> int:
        return self.position

    def readinto(self, buffer: Any) -> int:
        view, done = memoryview(buffer).cast("B"), 0
        while done < len(view):  # One read gives under 2 GB, and h5py does not ask again.
            if not (count := os.preadv(self.fileno(), [view[done : done + 2**30]], self.position + done)):
                break
            done += count
        self.position += done
        return done


class FileStore:
    """Reads on demand, and takes no HDF5 lock that could get in a writer's way."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.shapes: Shapes = {}
        self.attributes: Attributes = {}
        try:
            # An open file outlives its replacement by a later run. On Windows it would forbid that instead.
            self._held = None if os.name == "nt" else _HeldFile(path)
            self._written = os.stat(path).st_mtime_ns
        except OSError as error:
            raise FastexError(f"cannot read {path}: {error.strerror}") from error
        with self._open() as file:
            self.attributes["/"] = dict(file.attrs)
            if not {"format_version", "fastex_version"} <= self.attributes["/"].keys():
                raise FastexError(f"{path} is not a fastex feature file")
            if self.attributes["/"]["format_version"] > FORMAT_VERSION:
                raise FastexError(f"{path} was written in a newer format: upgrade fastex to read it")
            file.visititems(self._note)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return FileStore, (self.path,)

    def _note(self, name: str, node: Any) -> None:
        if hasattr(node, "shape"):
            self.shapes[name], self.attributes[name] = (node.shape, node.dtype), dict(node.attrs)

    @contextlib.contextmanager
    def _open(self) -> Iterator[Any]:
        import h5py

        if not self._held and os.stat(self.path).st_mtime_ns != self._written:
            raise FastexError(f"{self.path} has changed since it was loaded: load it again")
        try:
            with h5py.File(self._held or self.path, "r") as file:
                yield file
        except (OSError, KeyError) as error:
            raise FastexError(f"{self.path} is not a fastex feature file, or is damaged") from error

    def read(self, name: str, rows: slice = slice(None)) -> np.ndarray:
        with self._open() as file:
            return file[name][rows]


Store = MemoryStore | FileStore


def parts_of(count: int, step: int = _ROWS_AT_ONCE) -> Iterator[slice]:
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def decode(cells: np.ndarray) -> np.ndarray:
    """Return stored text, or the numbers that a user wrote in its place, as strings."""
    if cells.dtype.kind not in "SO":
        return cells.astype(str)
    return np.array([cell.decode(errors="backslashreplace") for cell in cells.tolist()], str)
