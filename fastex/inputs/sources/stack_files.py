"""Stacks in .npy and HDF5 files. They open the file for each slice, so a worker can read its own."""

import mmap
import os
import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fastex.errors import FastexError
from fastex.inputs.formats import reason_of
from fastex.inputs.sources.stamps import file_state, stamp_of

_HDF5 = re.compile(r"(.+\.(?:h5|hdf5|hdf|he5|nxs))(?::(.*))?", re.IGNORECASE | re.DOTALL)


@dataclass
class FileStack:
    path: str
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int | None = None  # where the values lie in one block, which is mapped rather than copied
    order: Literal["C", "F"] = "C"
    dataset: str | None = None
    chunks: tuple[int, ...] | None = None
    stamp: int | None = None  # stands for the content of a file that the user named

    def __getitem__(self, part: slice) -> np.ndarray:
        try:
            if self.offset is not None:
                whole = np.memmap(self.path, self.dtype, "r", self.offset, self.shape, self.order)
                return np.asarray(whole)[part]
            with _open_hdf5(self.path) as file:
                return file[self.dataset][part]
        except (OSError, ValueError) as error:
            raise FastexError(f"cannot read {self.path}: {reason_of(error)}") from error

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self[:]


def open_stack(given: str) -> FileStack | None:
    """Open `stack.npy` or `file.h5:/dataset`; None if the text names neither."""
    named = _HDF5.fullmatch(given)
    if os.path.isdir(given) or not (named or given.lower().endswith(".npy")):
        return None
    path = os.path.abspath(named[1] if named else given)
    try:
        if named:
            return _from_hdf5(path, named[2])
        return _stamped(_from_memmap(np.lib.format.open_memmap(path, "r")))
    except (OSError, ValueError) as error:
        raise FastexError(f"cannot read {given}: {reason_of(error)}") from error


def is_locked(stack: Any) -> bool:
    """Whether this is a dataset that no other process can open, as its file is open for writing."""
    return _is_hdf5(stack) and stack.file.mode != "r"


def _is_hdf5(stack: Any) -> bool:
    return type(stack).__module__.startswith("h5py")


def by_path(stack: Any) -> Any:
    """Return a stand-in that another process can open, if the stack is an HDF5 dataset or a whole map."""
    if _is_hdf5(stack) and os.path.isfile(stack.file.filename):
        return _from_dataset(stack)
    if isinstance(stack, np.memmap) and isinstance(stack.base, mmap.mmap) and stack.mode == "r":
        return _from_memmap(stack)
    return stack


def _stamped(stack: FileStack) -> FileStack:
    stack.stamp = stamp_of(file_state(stack.path), stack.dataset)
    return stack


def _open_hdf5(path: str) -> Any:
    import h5py

    return h5py.File(path, "r")


def _from_memmap(stack: np.memmap) -> FileStack:
    order: Literal["C", "F"] = "C" if stack.flags.c_contiguous else "F"
    return FileStack(str(stack.filename), stack.shape, stack.dtype, stack.offset, order)


def _from_dataset(dataset: Any) -> FileStack:
    import h5py

    # HDF5 converts odd bit widths as it reads, so only the types that NumPy shares can be mapped.
    plain = dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype) and dataset.id.get_storage_size()
    offset = dataset.id.get_offset() if plain else None
    path = os.path.abspath(dataset.file.filename)
    return FileStack(path, dataset.shape, dataset.dtype, offset, "C", dataset.name, dataset.chunks)


def _from_hdf5(path: str, name: str | None) -> FileStack:
    os.stat(path)  # for a plainer message than HDF5's
    with _open_hdf5(path) as file:
        if name and hasattr(dataset := file.get(name), "shape"):
            stack = _from_dataset(dataset)
            # Values that lie in other files can change while this one does not.
            return stack if dataset.is_virtual or dataset.external else _stamped(stack)
        names: list[str] = []
        file.visititems(lambda key, node: names.append(key) if getattr(node, "ndim", 0) >= 2 else None)
    choice = ", ".join(f"/{key}" for key in names[:10]) or "none"
    raise FastexError(f"name a dataset of images, as in {os.path.basename(path)}:/images; it has {choice}")
