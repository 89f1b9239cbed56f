"""Stacks in .npy and HDF5 files. They open the file for each slice, so that any process can read its own."""

import math
import mmap
import os
import re
import socket
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.formats import reason_of
from fastex.inputs.sources.hdf5_parts import Part, find_part, needs_of, open_hdf5, require_filters
from fastex.inputs.sources.stamps import file_state, stamp_of
from fastex.inputs.sources.zarr_stores import ZarrStack, anchored, graph_inputs

_HDF5 = re.compile(r"(.+\.(?:h5|hdf5|hdf|he5|nxs))(?::(.*))?", re.IGNORECASE | re.DOTALL)
_BLOCK_BYTES, _WORTH_SKIPPING_BYTES = 2**22, 2**13


@dataclass
class FileStack:
    path: str
    shape: tuple[int, ...]
    dtype: np.dtype
    parts: list[Part]
    offset: int | None = None  # where the values lie in one block, which is read without HDF5
    order: Literal["C", "F"] = "C"
    dataset: str | None = None
    chunks: tuple[int, ...] | None = None
    filters: set[int] = field(default_factory=set)
    stamp: int | None = None  # stands for the content of a file that the user named
    host: str = field(default_factory=socket.gethostname)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: Any) -> np.ndarray:
        first, *others = index if isinstance(index, tuple) and index else (index,)
        if not isinstance(first, slice) or (rows := range(self.shape[0])[first]).step != 1:
            raise IndexError("a stack file is read in slices of consecutive images")
        try:
            if self.offset is not None:
                return self._read_block(self.offset, rows)[:, *others]
            require_filters(self.filters, self.path)
            with open_hdf5(self.path) as file:
                return file[self.dataset][index]
        except (OSError, ValueError, KeyError) as error:
            raise FastexError(f"cannot read {self.path}: {reason_of(error)}") from error
        finally:
            self.check_unchanged(rows)  # afterwards, so that a change during the read is seen

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self[:]

    def check_unchanged(self, rows: range | None = None) -> None:
        """Refuse if a file that holds these images, by default all, is not as it was when first opened."""
        compared = 3 if socket.gethostname() == self.host else 1  # a copy elsewhere has its own times
        for part in self.parts:
            if rows is None or (part.rows.start < rows.stop and rows.start < part.rows.stop):
                path, now = find_part(part.places, part.rows)
                if now.state[:compared] != part.state[:compared]:
                    raise FastexError(
                        f"{path} changed while it was being read: run again once it is complete"
                    )

    def _read_block(self, offset: int, rows: range) -> np.ndarray:
        """Copy the values. A memory map would end the process with a bus error if the file were cut."""
        count, size, itemsize = self.shape[0], math.prod(self.shape[1:]), self.dtype.itemsize
        values = np.empty((len(rows), *self.shape[1:]), self.dtype, self.order)
        flat = values.reshape(-1, order=self.order)
        with open(self.path, "rb") as file:
            if self.order == "C" or not flat.size:
                _fill(flat, file, offset + rows.start * size * itemsize)
                return values
            # Each pixel has a line of its values in all the images. Short lines are read many at once.
            lines, line_bytes = flat.reshape(size, len(rows)), count * itemsize
            if line_bytes > _WORTH_SKIPPING_BYTES:
                for pixel, line in enumerate(lines):
                    _fill(line, file, offset + pixel * line_bytes + rows.start * itemsize)
                return values
            block = np.empty((_BLOCK_BYTES // line_bytes, count), self.dtype)
            for pixel in range(0, size, len(block)):
                _fill(filled := block[: size - pixel], file, offset + pixel * line_bytes)
                lines[pixel : pixel + len(filled)] = filled[:, rows.start : rows.stop]
        return values


def _fill(values: np.ndarray, file: Any, position: int) -> None:
    file.seek(position)
    if file.readinto(values.view(np.uint8)) != values.nbytes:
        raise FastexError("the file is cut short")


def open_stack(given: str) -> FileStack | None:
    """Open `stack.npy` or `file.h5:/dataset`; None if the text names neither."""
    named = _HDF5.fullmatch(given)
    if os.path.isdir(given) or not (named or given.lower().endswith(".npy")):
        return None
    path = os.path.abspath(named[1] if named else given)
    try:
        os.stat(path)  # for a plainer message than HDF5's
        state = file_state(path)
        stack = _from_hdf5(path, named[2]) if named else _from_memmap(np.lib.format.open_memmap(path, "r"))
    except FastexError:
        raise
    except (OSError, ValueError, EOFError) as error:
        raise FastexError(f"cannot read {given}: {reason_of(error)}") from error
    if file_state(path) != state:
        raise FastexError(f"{path} is being written: run again once it is complete")
    return stack if named else _stamped(stack)


def _stamped(stack: FileStack) -> FileStack:
    stack.stamp = stamp_of(file_state(stack.path), stack.dataset)
    return stack


def _whole_file(path: str, shape: tuple[int, ...]) -> Part:
    return find_part((path,), range(shape[0] if shape else 1))[1]


def _from_memmap(stack: np.memmap) -> FileStack:
    order: Literal["C", "F"] = "C" if stack.flags.c_contiguous else "F"
    path = str(stack.filename)
    return FileStack(path, stack.shape, stack.dtype, [_whole_file(path, stack.shape)], stack.offset, order)


def _from_dataset(dataset: Any) -> FileStack:
    import h5py

    # HDF5 converts odd bit widths as it reads, so only the types that NumPy shares can be read without it.
    plain = dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype) and dataset.id.get_storage_size()
    offset = dataset.id.get_offset() if plain and not dataset.dtype.hasobject else None
    path, shape = os.path.abspath(dataset.file.filename), dataset.shape
    parts, filters = needs_of(dataset)
    if dataset.file.mode == "r":  # Its owner may go on writing to a file that is open for that.
        parts.insert(0, _whole_file(path, shape))
    return FileStack(path, shape, dataset.dtype, parts, offset, "C", dataset.name, dataset.chunks, filters)


def _from_hdf5(path: str, name: str | None) -> FileStack:
    with open_hdf5(path) as file:
        if name and hasattr(dataset := file.get(name), "shape"):
            stack = _from_dataset(dataset)
            # Values that lie in other files can change while this one does not.
            return stack if dataset.is_virtual or dataset.external else _stamped(stack)
        if name and (target := getattr(file.get(name, getlink=True), "filename", None)):
            raise FastexError(f"cannot find {target}, to which {path}:{name} links")
        names: list[str] = []
        file.visititems(lambda key, node: names.append(key) if getattr(node, "ndim", 0) >= 2 else None)
    choice = ", ".join(f"/{key}" for key in names[:10]) or "none"
    raise FastexError(f"name a dataset of images, as in {os.path.basename(path)}:/images; it has {choice}")


def is_locked(stack: Any) -> bool:
    """Whether this is a dataset that no other process can open, as its file is open for writing."""
    return _is_hdf5(stack) and stack.file.mode != "r"


def _is_hdf5(stack: Any) -> bool:
    return type(stack).__module__.startswith("h5py")


def by_path(stack: Any) -> Any:
    """Return a stand-in that a process in any folder can read, and that notices if its files are gone."""
    if _is_hdf5(stack) and os.path.isfile(stack.file.filename):
        return _from_dataset(stack)
    is_whole_map = isinstance(stack, np.memmap) and isinstance(stack.base, mmap.mmap) and stack.mode == "r"
    if is_whole_map and os.path.isfile(stack.filename or ""):
        return _from_memmap(stack)
    return anchored(stack)


def stores_of(*stacks: Any) -> list[FileStack | ZarrStack]:
    """Return the stored stacks that these arrays read from. Refuse if values of one are missing."""
    stored = [stack for stack in stacks if stack is not None and type(stack) is not np.ndarray]
    found = (by_path(each) for stack in stored for each in (stack, *graph_inputs(stack).values()))
    return [store for store in found if isinstance(store, FileStack | ZarrStack)]
