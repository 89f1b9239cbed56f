"""What every source offers: a catalogue of items, and parcels of work."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from fastex.inputs.images import Axes, Failure, Images, Scene
from fastex.inputs.sources.stamps import array_state, stamp_of

TRAIN, TEST = 1, 2
ROLES = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("test", "testing"), TEST),
    **dict.fromkeys(("", "val", "valid", "validation"), 0),
}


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


class Parcel(Protocol):
    """Some items of a source, in rising order. It can be pickled, and is read where it is computed."""

    items: np.ndarray

    def stamps(self) -> np.ndarray:
        """Return an int64 for each item, which changes with the item's name or content."""

    def images(self, threads: int, in_windows: bool) -> Iterator[Images | Scene | Failure]:
        """Read the items. With `in_windows`, a large image may come as a scene."""


class Source(Protocol):
    count: int | None  # None for an iterator
    catalogue: Catalogue
    description: str
    paths: list[str]  # files that the output must not replace
    pixels: int  # of a typical item
    planes: int  # in a typical item
    axes: Axes
    channels: tuple[str, ...]  # the names that `channels=` can choose from
    types: tuple[str, ...]  # of the stored values, as far as a glance shows
    masked: bool
    has_regions: bool
    decodes: bool  # items are image files
    fails_rows: bool  # a bad item spoils only its own row, rather than end the run

    def identity(self) -> Any:
        """Return JSON data that is equal when a run is given the same source again."""

    def check_unchanged(self) -> None:
        """Raise if rows read since the source was opened may be of other data."""

    def parcels(self, wanted: np.ndarray | None, size: int, remote: bool) -> Iterator[Parcel]:
        """Cut the wanted items (None for all) into parcels of about `size`, for a cluster if `remote`."""
