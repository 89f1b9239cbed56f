"""The datasets and attributes of a table, and how rows in any order are put in place."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from fastex.inputs.sources.source import NO_PAGE, Catalogue, encode
from fastex.storing.rows import Header, Rows
from fastex.version import __version__

FORMAT_VERSION = 1
Shapes = dict[str, tuple[tuple[int, ...], np.dtype]]
Attributes = dict[str, dict[str, Any]]
# Yields a run's rows each time it is called; with False it may leave out their values.
Parts = Callable[[bool], Iterable[Rows]]

_INTEGER, _FLOAT = np.dtype("<i8"), np.dtype("<f8")


class Target(Protocol):
    def allocate(self, shapes: Shapes, attributes: Attributes) -> None: ...

    def write(self, name: str, start: int, values: np.ndarray) -> None: ...


@dataclass
class _Census:
    starts: np.ndarray  # each item's first row, then the number of rows
    largest: dict[str, int]  # of each place that applies: page, top, left, region
    errors: list[tuple[int, str]]


def assemble(target: Target, header: Header, catalogue: Catalogue, count: int, parts: Parts) -> None:
    """Write the table of `count` items, holding one part at a time."""
    census = _take_census(header, count, parts)
    small = {
        "descriptors": encode(block.spec for block in header.columns),
        **{f"columns/{block.spec}": encode(block.names) for block in header.columns},
        "errors/rows": np.array([row for row, _ in census.errors], _INTEGER),
        "errors/reasons": encode(reason for _, reason in census.errors),
        "run/incomplete": np.zeros(len(header.columns), _INTEGER),
    }
    name_type = np.dtype(f"S{len(str(count))}") if catalogue.ids is None else catalogue.ids.dtype
    id_width = name_type.itemsize + sum(len(f"#{key}={most}") for key, most in census.largest.items())
    places = [*census.largest, *(["pixels", "top", "left"] if "region" in census.largest else [])]
    per_item = {f"splits/{name}": roles for name, roles in catalogue.splits.items()}
    if catalogue.labels is not None:
        per_item["labels"] = catalogue.labels
    types = {
        "ids": np.dtype(f"S{id_width}"),
        "failed": np.dtype(bool),
        "meta/source": name_type,
        "run/stamps": _INTEGER,
        **{f"meta/{key}": _INTEGER for key in places},
        **{name: values.dtype for name, values in per_item.items()},
    }
    total = int(census.starts[-1])
    shapes: Shapes = {name: ((total,), dtype) for name, dtype in types.items()}
    shapes |= {f"features/{block.spec}": ((total, len(block.names)), _FLOAT) for block in header.columns}
    shapes |= {name: (values.shape, values.dtype) for name, values in small.items()}
    target.allocate(shapes, _attributes(header, catalogue, count))

    for rows in parts(True):
        index, items = rows.index, rows.index["item"]
        names = items.astype(name_type) if catalogue.ids is None else catalogue.ids[items]
        failed = index["failed"] != 0
        columns = {
            "ids": _ids(names, index, census.largest),
            "failed": failed,
            "meta/source": names if catalogue.origins is None else catalogue.origins[items],
            "run/stamps": index["stamp"],
            **{f"meta/{key}": np.maximum(index[key], 0) for key in places},
            **{name: values[items] for name, values in per_item.items()},
        }
        for number, (block, values) in enumerate(zip(header.columns, rows.values, strict=True)):
            columns[f"features/{block.spec}"] = values
            small["run/incomplete"][number] += (np.isnan(values).any(axis=1) & ~failed).sum()
        for start, part in _runs(census.starts[items] + _ranks(items)):
            for name, values in columns.items():
                target.write(name, start, values[part])
    for name, values in small.items():
        target.write(name, 0, values)


def _take_census(header: Header, count: int, parts: Parts) -> _Census:
    keys = ("page", "top", "left") if header.settings["tile"] else ("page",)
    largest = dict.fromkeys((*keys, "region") if header.settings["regions"] else keys, NO_PAGE)
    starts = np.zeros(count + 1, np.int64)
    errors: list[tuple[int, int, str]] = []
    for rows in parts(False):
        items = rows.index["item"]
        np.add.at(starts, items + 1, 1)
        largest = {key: int(rows.index[key].max(initial=most)) for key, most in largest.items()}
        if rows.reasons:
            failed = rows.index["failed"] != 0
            errors += zip(items[failed].tolist(), _ranks(items)[failed].tolist(), rows.reasons, strict=True)
    if largest["page"] == NO_PAGE:
        del largest["page"]
    np.cumsum(starts, out=starts)
    return _Census(starts, largest, sorted((int(starts[item]) + rank, why) for item, rank, why in errors))


def _attributes(header: Header, catalogue: Catalogue, count: int) -> Attributes:
    root = {
        "format_version": FORMAT_VERSION,
        "fastex_version": __version__,
        "source": header.source.encode(errors="backslashreplace").decode(),
        "settings": json.dumps(header.settings),
    }
    return {
        "/": root,
        "run/stamps": {
            "request": json.dumps(header.request),
            "catalogue": catalogue.digest(),
            "items": count,
        },
        **{f"features/{b.spec}": {"spec": b.full_spec, "definition": b.definition} for b in header.columns},
    }


def _ranks(items: np.ndarray) -> np.ndarray:
    """Number each item's rows from 0."""
    return np.arange(len(items)) - np.searchsorted(items, items)


def _runs(destinations: np.ndarray) -> Iterator[tuple[int, slice]]:
    """Yield the stretches of rows that go to consecutive places, each with its first place."""
    start = 0
    for stop in [*(np.flatnonzero(np.diff(destinations) != 1) + 1).tolist(), len(destinations)]:
        if stop > start:
            yield int(destinations[start]), slice(start, stop)
        start = stop


def _ids(names: np.ndarray, index: np.ndarray, largest: dict[str, int]) -> np.ndarray:
    for key, most in largest.items():
        applies = index["page"] != NO_PAGE if key == "page" else index["failed"] == 0
        suffixes = np.strings.add(f"#{key}=".encode(), index[key].astype(f"S{len(str(most))}"))
        names = np.strings.add(names, np.where(applies, suffixes, b""))
    return names
