"""Carry what a user added to a feature file over to its update."""

import json
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastex.errors import FastexError, warn
from fastex.inputs.sources.source import encode
from fastex.storing.hdf5 import edited
from fastex.storing.layout import RUN_FIELDS
from fastex.storing.stores import FileStore, decode, manifest_columns, parts_of
from fastex.wording import first_few

_GROUPS = ("/", "features", "columns", "meta", "splits", "errors", "cautions", "run")
_DATASETS = (
    *(
        "descriptors",
        "ids",
        "failed",
        "errors/rows",
        "errors/reasons",
        "cautions/numbers",
        "cautions/messages",
    ),
    *("meta/source", "run/incomplete", "run/paged", *RUN_FIELDS.values()),
)
_FORMAT_1_PLACES = '["page", "region", "pixels", "top", "left"]'


def carry_additions(old: FileStore, new: FileStore) -> None:
    """Copy into the draft `new` every dataset, group, link and attribute of `old` that is not fastex's."""
    import h5py

    same_rows = np.array_equal(old.read("ids"), new.read("ids"))
    own, count = _own_datasets(old, new, same_rows), old.shapes["ids"][0]
    followed = _read_by_row(old)
    with old.opened() as source, edited(new.path, "r+") as target:
        added = [name for name in _members(source) if name not in own]
        for name in added:
            link = source.get(name, getlink=True)
            if name in followed:
                _check_ids_hold(name, old, new)
            _make_room(name, name in followed, old.path, target)
            if not isinstance(link, h5py.HardLink):
                target[name] = link
            elif name in followed and old.shapes.get(name, [None])[0] == count and not same_rows:
                target[name] = _realigned(name, old, new)
                _copy_attributes(source[name], target[name])
            else:
                source.copy(name, target, name)
        for name in (*_GROUPS, *own):
            if name in source and (name in target or (name in _GROUPS and source[name].attrs)):
                _copy_attributes(source[name], target[name] if name in target else target.create_group(name))
        _repoint_references(source, target)
    by_row = [
        name
        for name, (shape, _) in old.shapes.items()
        if shape and shape[:1] == count and name not in own and name not in followed
    ]
    if by_row and not same_rows:
        warn(f"the rows of {old.path} have changed, but what you added ({first_few(by_row)}) is as it was")


def _members(file: Any) -> Iterator[str]:
    for group in _GROUPS:
        names = (f"{group}/{key}".lstrip("/") for key in file.get(group, ()))
        yield from (name for name in names if name not in _GROUPS)


def _own_datasets(old: FileStore, new: FileStore, same_rows: bool) -> set[str]:
    specs = decode(old.read("descriptors")).tolist()
    places = json.loads(old.attributes["meta/source"].get("places", _FORMAT_1_PLACES))
    return {
        *_DATASETS,
        *(f"{group}/{spec}" for group in ("features", "columns") for spec in specs),
        *(f"meta/{name}" for name in places),
        *(name for name in _read_by_row(old) if _is_untouched(name, old, new, same_rows)),
    }


def _read_by_row(store: FileStore) -> set[str]:
    """The datasets that come from the source, but that a user may write too."""
    texts = {f"meta/{name}" for name in manifest_columns(store)}
    return {name for name in store.shapes if name == "labels" or name.startswith("splits/") or name in texts}


def _check_ids_hold(name: str, old: FileStore, new: FileStore) -> None:
    """The ids of an image that is listed several times go by line, and may now mean other rows."""
    ids, sources = old.read("ids"), old.read("meta/source")
    after = np.strings.add(sources, b"#")
    is_repeat = np.logical_or.reduce(
        [np.strings.startswith(ids, np.strings.add(after, b"%d" % digit)) for digit in range(1, 10)]
    )
    rows = np.isin(sources, sources[is_repeat])
    changed = rows & ~np.isin(old.read("run/stamps"), new.read("run/stamps"))
    if changed.any() and old.attributes["/"]["format_version"] > 1:
        raise FastexError(
            f"{old.path} holds your own {name}, and the lines that list {sources[changed][0].decode()} "
            "several times have changed, so it cannot follow them: move it to the manifest, "
            "and delete it from the file"
        )


def _is_untouched(name: str, old: FileStore, new: FileStore, same_rows: bool) -> bool:
    """Whether labels, a split or a column are as the source gave them."""
    (shape, dtype), checksum = old.shapes[name], 0
    if shape != old.shapes["ids"][0] or dtype.kind == "O":
        return False
    if old.attributes["/"]["format_version"] > 1:
        for rows in parts_of(shape[0]):
            checksum = zlib.crc32(old.read(name, rows).tobytes(), checksum)
        return checksum == old.attributes[name].get("checksum")
    if name not in new.shapes or dtype.kind != new.shapes[name][1].kind:
        return False
    same_source = old.attributes["run/stamps"]["catalogue"] == new.attributes["run/stamps"]["catalogue"]
    return not (same_source and same_rows) or np.array_equal(old.read(name), new.read(name))


def _make_room(name: str, may_replace: bool, path: str, target: Any) -> None:
    if name not in target:
        return
    if not may_replace:
        raise FastexError(f"{path} holds your own {name}, a name that the update needs: rename it")
    warn(f"{path} keeps the {name} that you wrote to it, in place of the source's")
    del target[name]


def _realigned(name: str, old: FileStore, new: FileStore) -> np.ndarray:
    """Labels and roles follow their ids. A new row has no label and is in no split."""
    import h5py

    cells, ids = old.read(name), new.read("ids")
    if name == "labels":
        cells = encode(decode(cells).tolist())
        cells = cells.astype(h5py.string_dtype("utf-8", cells.itemsize))
    moved = np.zeros(len(ids), cells.dtype)
    _, before, after = np.intersect1d(old.read("ids"), ids, return_indices=True)
    moved[after] = cells[before]
    return moved


def _copy_attributes(source: Any, target: Any) -> None:
    for key in source.attrs.keys() - target.attrs.keys():
        target.attrs.create(key, source.attrs[key], dtype=source.attrs.get_id(key).dtype)


def _repoint_references(source: Any, target: Any) -> None:
    """HDF5's references, as between a dataset and its dimension scales, are addresses in the old file."""
    import h5py

    def repointed(value: Any) -> Any:
        if type(value) is h5py.Reference:
            name = source[value].name if value else None
            return target[name].ref if name and name in target else h5py.Reference()
        if isinstance(value, np.ndarray) and value.dtype.hasobject:
            for place in value.dtype.names or np.ndindex(value.shape):
                value[place] = repointed(value[place])
        return value

    def refers(stored: Any) -> bool:
        return stored.get_type().detect_class(h5py.h5t.REFERENCE)

    def mend(name: str, node: Any) -> None:
        if name not in target:
            return
        for key in node.attrs:
            if refers(stored := node.attrs.get_id(key)):
                target[name].attrs.create(key, repointed(node.attrs[key]), dtype=stored.dtype)
        if isinstance(node, h5py.Dataset) and refers(node.id):
            target[name][()] = repointed(node[()])

    mend("/", source)
    source.visititems(mend)
