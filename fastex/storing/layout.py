"""The datasets and attributes of a table, and how rows in any order are put in place."""

import functools
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import numpy as np

from fastex.inputs.sources.source import Catalogue, encode
from fastex.storing.census import Census, ranks
from fastex.storing.rows import Header, Rows, type_name
from fastex.version import __version__

FORMAT_VERSION = 2
Shapes = dict[str, tuple[tuple[int, ...], np.dtype]]
Attributes = dict[str, dict[str, Any]]
# Yields a run's rows each time it is called; with False it may leave out their values.
Parts = Callable[[bool], Iterable[Rows]]
# The fields of a row that only fastex reads, to keep the row through an update.
RUN_FIELDS = {"stamp": "run/stamps", "type": "run/types", "area": "run/area", "unseen": "run/unseen"}

_ITEMS_AT_ONCE = 256
_INTEGER, _FLOAT = np.dtype("<i8"), np.dtype("<f8")
_encode_names = functools.lru_cache(maxsize=64)(encode)  # else a large part of a call on one small region


class Target(Protocol):
    def allocate(self, shapes: Shapes, attributes: Attributes) -> None: ...

    def write(self, name: str, start: int, values: np.ndarray) -> None: ...


def assemble(target: Target, header: Header, catalogue: Catalogue, count: int, parts: Parts) -> None:
    """Write the table of `count` items, holding one part at a time."""
    census = Census(header, count, parts(False))
    small = {
        "descriptors": encode(block.spec for block in header.columns),
        **{f"columns/{block.spec}": _encode_names(block.names) for block in header.columns},
        "errors/rows": np.array([row for row, _ in census.errors], _INTEGER),
        "errors/reasons": encode(reason for _, reason in census.errors),
        **({"cautions/messages": encode(census.cautions)} if census.cautions else {}),
        "run/incomplete": np.zeros(len(header.columns), _INTEGER),
    }
    per_item = {} if catalogue.labels is None else {"labels": catalogue.labels}
    per_item |= {f"splits/{name}": roles for name, roles in catalogue.splits.items()}
    per_item |= {f"meta/{name}": cells for name, cells in catalogue.meta.items()}
    name_type = np.dtype(f"S{len(str(count))}") if catalogue.ids is None else catalogue.ids.dtype
    id_width = name_type.itemsize + sum(len(f"#{key}=") + most for key, most in census.digits.items())
    types = {
        "ids": np.dtype(f"S{id_width}"),
        "failed": np.dtype(bool),
        "meta/source": name_type if catalogue.origins is None else catalogue.origins.dtype,
        **{f"meta/{key}": _INTEGER for key in census.places},
        **({"cautions/numbers": np.dtype("<u4")} if census.cautions else {}),
        "run/stamps": _INTEGER,
        "run/types": np.dtype("<u2"),
        **({"run/paged": np.dtype(bool)} if "page" in census.places else {}),
        **({"run/area": _INTEGER, "run/unseen": _INTEGER} if census.tiled else {}),
        **{name: values.dtype for name, values in per_item.items()},
    }
    total = int(census.starts[-1])
    shapes: Shapes = {name: ((total,), dtype) for name, dtype in types.items()}
    shapes |= {f"features/{block.spec}": ((total, len(block.names)), _FLOAT) for block in header.columns}
    shapes |= {name: (values.shape, values.dtype) for name, values in small.items()}
    checksums = {name: {"checksum": _checksum(cells, census.starts)} for name, cells in per_item.items()}
    target.allocate(shapes, _attributes(header, catalogue, census, list(catalogue.meta)) | checksums)

    for rows in parts(True):
        items = rows.index["item"]
        names = items.astype(name_type) if catalogue.ids is None else catalogue.ids[items]
        columns = {
            **_index_columns(rows, names, census),
            "meta/source": names if catalogue.origins is None else catalogue.origins[items],
            **{name: values[items] for name, values in per_item.items()},
        }
        for number, (block, values) in enumerate(zip(header.columns, rows.values, strict=True)):
            columns[f"features/{block.spec}"] = values
            if np.count_nonzero(missing := np.isnan(values)):
                small["run/incomplete"][number] += (missing.any(axis=1) & ~columns["failed"]).sum()
        for start, part in _consecutive(census.starts[items] + ranks(items)):
            for name, values in columns.items():
                if name in shapes:
                    target.write(name, start, values[part])
    for name, values in small.items():
        target.write(name, 0, values)


def _index_columns(rows: Rows, names: np.ndarray, census: Census) -> dict[str, np.ndarray]:
    index = rows.index
    for key, applies in census.id_parts(index):
        suffixes = np.strings.add(f"#{key}=".encode(), index[key].astype(f"S{census.digits[key]}"))
        names = np.strings.add(names, np.where(applies, suffixes, b""))
    numbers = np.array([0, *(census.cautions.get(message, 0) for message in rows.cautions)])
    return {
        "ids": names,
        "failed": index["failed"] != 0,
        **{
            f"meta/{key}": np.maximum(index[key], 0) if key == "page" else index[key] for key in census.places
        },
        "cautions/numbers": numbers[index["caution"]],
        "run/paged": index["page"] >= 0,
        **{name: index[key] for key, name in RUN_FIELDS.items()},
    }


def _checksum(per_item: np.ndarray, starts: np.ndarray) -> int:
    """The CRC of a dataset that repeats each item's entry for its rows. It shows a user's edits."""
    checksum, counts = 0, np.diff(starts)
    for start in range(0, len(counts), _ITEMS_AT_ONCE):
        items = slice(start, start + _ITEMS_AT_ONCE)
        checksum = zlib.crc32(np.repeat(per_item[items], counts[items]).tobytes(), checksum)
    return checksum


def _attributes(header: Header, catalogue: Catalogue, census: Census, texts: list[str]) -> Attributes:
    root = {
        "format_version": FORMAT_VERSION,
        "fastex_version": __version__,
        "source": header.source.encode(errors="backslashreplace").decode(),
        "settings": json.dumps(header.settings),
        "types": json.dumps(sorted(map(type_name, census.types))),
        "unseen": census.unseen / max(1, census.area),
    }
    run = {
        "request": json.dumps(header.request),
        "catalogue": catalogue.digest(),
        "items": len(census.starts) - 1,
    }
    return {
        "/": root,
        "run/stamps": run,
        "meta/source": {"places": json.dumps(census.places), "manifest_columns": json.dumps(texts)},
        **({"cautions/numbers": {"rows": census.cautioned}} if census.cautions else {}),
        **{f"features/{b.spec}": {"spec": b.full_spec, "definition": b.definition} for b in header.columns},
    }


def _consecutive(places: np.ndarray) -> Iterator[tuple[int, slice]]:
    """Yield the parts of `places` that rise in steps of one, each with its first place."""
    start = 0
    for stop in [*((places[1:] != places[:-1] + 1).nonzero()[0] + 1).tolist(), len(places)]:
        if stop > start:
            yield int(places[start]), slice(start, stop)
        start = stop
