"""What every source offers: a catalogue of items, and parcels of work."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastex.inputs.levels import Frames
from fastex.inputs.sources.stamps import array_state, stamp_of

TRAIN, TEST = 1, 2
ROLES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("test", "testing"), TEST),
    **dict.fromkeys(("", "val", "valid", "validation"), 0),
}
NO_PAGE = -1


def encode(texts: Iterable[str]) -> np.ndarray:
    """Return fixed-width UTF-8. Bytes of a file name that are not UTF-8 are spelled out."""
    return np.array([text.encode(errors="backslashreplace") for text in texts], "S")


@dataclass
class Catalogue:
    """What is known of each item without reading it. Text is UTF-8; items without ids are numbered."""

    ids: np.ndarray | None = None
    origins: np.ndarray | None = None  # differs from the ids where a file is listed more than once
    labels: np.ndarray | None = None
    splits: dict[str, np.ndarray] = field(default_factory=dict)
    meta: dict[str, np.ndarray] = field(default_factory=dict)  # a manifest's other columns

    def digest(self) -> int:
        arrays = {"ids": self.ids, "labels": self.labels, **self.splits}
        arrays |= {f"meta/{name}": texts for name, texts in self.meta.items()}
        return stamp_of([(name, array_state(array)) for name, array in arrays.items()])


class Unit(NamedTuple):
    """Images of one size from consecutive items, starting at `item`."""

    item: int
    page: int
    images: np.ndarray
    inside: np.ndarray | None
    regions: np.ndarray | None


class Failure(NamedTuple):
    item: int
    page: int
    reason: str


class Parcel(Protocol):
    """Some items of a source, in rising order. It can be pickled, and is read where it is computed."""

    items: np.ndarray

    def stamps(self) -> np.ndarray:
        """Return an int64 for each item, which changes with the item's name or content."""

    def units(self, luma: bool) -> Iterator[Unit | Failure]:
        """Read the items. With `luma`, 8-bit colour may come already turned to grey."""


class Source(Protocol):
    count: int | None  # None for an iterator
    catalogue: Catalogue
    description: str
    paths: list[str]  # files that the output must not replace
    pixels: int  # of a typical image
    channel_count: int
    masked: bool
    decodes: bool  # items are image files: slow under the GIL, and a bad one spoils only its own row

    def identity(self) -> Any:
        """Return JSON data that is equal when a run is given the same source again."""

    def sample(self) -> Iterator[Frames]:
        """Yield the fixed sample on which the grey range is judged."""

    def parcels(self, wanted: np.ndarray | None, size: int, remote: bool) -> Iterator[Parcel]:
        """Cut the wanted items (None for all) into parcels of about `size`, for a cluster if `remote`."""
