"""Where a table's datasets live: in memory, or in a published HDF5 file."""

import contextlib
import io
import json
import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastex.errors import FastexError
from fastex.storing.layout import FORMAT_VERSION, Attributes, Shapes

_ROWS_AT_ONCE, _BYTES_AT_ONCE = 2**16, 2**20
# An open file outlives its replacement by a later run. On Windows it would forbid that instead.
_HOLDS_FILES = os.name != "nt"
Selection = slice | np.ndarray  # rows in one piece, or their numbers


class MemoryStore:
    path = None

    def allocate(self, shapes: Shapes, attributes: Attributes) -> None:
        self.shapes, self.attributes = shapes, attributes
        self.arrays = {name: np.empty(shape, dtype) for name, (shape, dtype) in shapes.items()}

    def write(self, name: str, start: int, values: np.ndarray) -> None:
        self.arrays[name][start : start + len(values)] = values

    def read(self, name: str, rows: Selection = slice(None)) -> np.ndarray:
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
            self._held = _HeldFile(path) if _HOLDS_FILES else None
            self._written = os.stat(path).st_mtime_ns
        except OSError as error:
            raise FastexError(f"cannot read {path}: {error.strerror}") from error
        with self._reading() as file:
            self.attributes["/"] = dict(file.attrs)
            if not {"format_version", "fastex_version"} <= self.attributes["/"].keys():
                raise FastexError(f"{path} is not a fastex feature file")
            if self.attributes["/"]["format_version"] > FORMAT_VERSION:
                raise FastexError(f"{path} was written in a newer format: upgrade fastex to read it")
            # By link, since a user may have given a dataset a second name.
            file.visit_links(lambda name: self._note(name, file.get(name)))

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return FileStore, (self.path,)

    def _note(self, name: str, node: Any) -> None:
        if hasattr(node, "shape"):
            self.shapes[name], self.attributes[name] = (node.shape, node.dtype), dict(node.attrs)

    @contextlib.contextmanager
    def opened(self) -> Iterator[Any]:
        """Yield the `h5py.File`."""
        import h5py

        if not self._held and os.stat(self.path).st_mtime_ns != self._written:
            raise FastexError(f"{self.path} has changed since it was loaded: load it again")
        with (
            contextlib.nullcontext(self._held) if self._held else open(self.path, "rb") as raw,
            h5py.File(raw, "r") as file,
        ):
            yield file

    @contextlib.contextmanager
    def _reading(self) -> Iterator[Any]:
        try:
            with self.opened() as file:
                yield file
        except (OSError, KeyError) as error:
            raise FastexError(f"{self.path} is not a fastex feature file, or is damaged") from error

    def read(self, name: str, rows: Selection = slice(None)) -> np.ndarray:
        with self._reading() as file:
            return file[name][rows] if isinstance(rows, slice) else _gather(file[name], rows)


def _gather(dataset: Any, rows: np.ndarray) -> np.ndarray:
    """Read rows that lie near each other together: HDF5's own selection of many takes quadratic time."""
    found = np.empty((len(rows), *dataset.shape[1:]), dataset.dtype)
    near = max(1, _BYTES_AT_ONCE // (dataset.dtype.itemsize * math.prod(dataset.shape[1:])))
    order = np.argsort(rows, kind="stable")
    for part in np.split(order, np.flatnonzero(np.diff(rows[order] // near)) + 1) if len(rows) else ():
        first, last = rows[part[[0, -1]]].tolist()
        found[part] = dataset[first : last + 1][rows[part] - first]
    return found


Store = MemoryStore | FileStore


def parts_of(count: int, step: int = _ROWS_AT_ONCE) -> Iterator[slice]:
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def manifest_columns(store: Store) -> list[str]:
    """The names of the columns in `meta` that came from a manifest. Format 1 has none."""
    return json.loads(store.attributes.get("meta/source", {}).get("manifest_columns", "[]"))


def decode(cells: np.ndarray) -> np.ndarray:
    """Return stored text, or the numbers that a user wrote in its place, as strings."""
    if cells.dtype.kind not in "SO":
        return np.where(cells == cells, cells.astype(str), "")  # NaN marks a missing one
    if cells.dtype.kind == "S" and (codes := np.ascontiguousarray(cells).view(np.uint8)).max(initial=0) < 128:
        return codes.astype(np.uint32).view(f"U{cells.itemsize}")
    return np.array([cell.decode(errors="backslashreplace") for cell in cells.tolist()], str)
