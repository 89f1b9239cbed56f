"""What an HDF5 dataset needs besides its own file. HDF5 fills in for a part that is missing, in silence."""

import contextlib
import importlib
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from fastex.errors import FastexError
from fastex.inputs.sources.stamps import file_state


class Part(NamedTuple):
    """A file that holds values of a stack, as it was when the stack was opened."""

    places: tuple[str, ...]  # It is the first of these that exists.
    state: tuple[int, int, int]
    rows: range  # of the stack


def find_part(places: tuple[str, ...], rows: range) -> tuple[str, Part]:
    for path in places:
        if state := file_state(path):
            return path, Part(places, state, rows)
    raise FastexError(f"cannot find {places[-1]}, which holds values of the stack")


def open_hdf5(path: str) -> Any:
    import h5py

    return h5py.File(path, "r")


def require_filters(filters: Iterable[int], path: str) -> None:
    """Load the code for compression that HDF5 lacks, such as Blosc's."""
    from h5py.h5z import filter_avail

    if not all(map(filter_avail, filters)):
        with contextlib.suppress(ImportError):
            importlib.import_module("hdf5plugin")
    for number in filters:
        if not filter_avail(number):
            raise FastexError(f"{path} is compressed with HDF5 filter {number}: pip install hdf5plugin")


def needs_of(dataset: Any) -> tuple[list[Part], set[int]]:
    """Return the other files that hold a dataset's values, and its filters. Refuse if one is missing."""
    parts: list[Part] = []
    filters: set[int] = set()
    _gather(dataset, None, parts, filters, ())
    require_filters(filters, dataset.file.filename)
    return parts, filters


def _gather(dataset: Any, rows: range | None, parts: list[Part], filters: set[int], above: tuple) -> None:
    path, creation = os.path.abspath(dataset.file.filename), dataset.id.get_create_plist()
    if (own := (os.path.realpath(path), dataset.name)) in above:
        raise FastexError(f"the virtual dataset {path}:{dataset.name} is made of itself")
    filters.update(creation.get_filter(number)[0] for number in range(creation.get_nfilters()))
    whole = range(dataset.shape[0] if dataset.shape else 1)
    parts += _external_parts(dataset, rows or whole)
    for number in range(creation.get_virtual_count() if dataset.is_virtual else 0):
        names = creation.get_virtual_filename(number), creation.get_virtual_dsetname(number)
        if any("%b" in name.replace("%%", "") for name in names):
            continue  # a numbered series, which ends where its files do
        file_name, name = (name.replace("%%", "%") for name in names)
        mapped = rows or _rows_of(creation.get_virtual_vspace(number), whole)
        with contextlib.ExitStack() as stack:
            file = dataset.file
            if file_name != ".":
                found, part = find_part(tuple(_virtual_places(dataset, path, file_name)), mapped)
                parts.append(part)
                file = stack.enter_context(_open_source(found))
            if not hasattr(source := file.get(name), "shape"):
                raise FastexError(f"{file.filename} has no dataset {name}, which holds values of the stack")
            _gather(source, mapped, parts, filters, (*above, own))


def _open_source(path: str) -> Any:
    try:
        return open_hdf5(path)
    except OSError as error:
        raise FastexError(f"cannot read {path}, which holds values of the stack: {error}") from error


def _rows_of(selection: Any, whole: range) -> range:
    try:
        first, last = selection.get_select_bounds()
        return range(first[0], min(last[0] + 1, whole.stop))
    except (TypeError, ValueError, RuntimeError, IndexError):  # an empty or unlimited selection has none
        return whole


def _virtual_places(dataset: Any, path: str, name: str) -> Iterator[str]:
    """Where HDF5 looks for a virtual dataset's source, in its order."""
    if os.path.isabs(name):
        yield name
        name = os.path.basename(name)
    prefix = os.fsdecode(dataset.id.get_access_plist().get_virtual_prefix() or b"")
    prefixes = filter(None, (*os.environ.get("HDF5_VDS_PREFIX", "").split(os.pathsep), prefix))
    for folder in (*prefixes, os.path.dirname(path), "", os.path.dirname(os.path.realpath(path))):
        yield os.path.join(folder, name)


def _external_parts(dataset: Any, rows: range) -> Iterator[Part]:
    left = dataset.nbytes
    for name, offset, size in dataset.external or ():
        if needed := min(size, left):
            prefix = os.fsdecode(dataset.id.get_access_plist().get_efile_prefix() or b"")
            path, part = find_part((os.path.join(prefix, name),), rows)
            if part.state[0] < offset + needed:
                raise FastexError(f"{path}, which holds values of the stack, is cut short")
            left -= needed
            yield part
