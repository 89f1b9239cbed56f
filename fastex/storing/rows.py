"""Finished rows, as they travel from a worker to the journal and on to a table."""

import functools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

# Where a row comes from, and what was seen of it. Every field is int64, so that a plain array views as this.
_FIELDS = (
    "item",
    *("page", "channel", "z", "time"),  # −1 where the item has no such axis
    *("front", "top", "left"),  # the corner of a tile or a region's box; front is −1 unless it is a volume's
    *("region", "pixels"),
    "failed",
    "caution",  # 0, or 1 + the place of its message in `Rows.cautions`
    "type",  # of the stored values, as `type_code` gives it; 0 in a failed row
    *("area", "unseen"),  # in an image's first tile: the image's pixels, and those that lie in no tile
    "stamp",
)
ROW = np.dtype([(name, "<i8") for name in _FIELDS])
AXES = ("channel", "z", "time")
PLACES = (
    "page",
    *AXES,
    "region",
    "pixels",
    "front",
    "top",
    "left",
)  # the fields that a table keeps in `meta`


def type_code(dtype: np.dtype) -> int:
    return ord(dtype.kind) * 256 + dtype.itemsize


@functools.cache
def type_name(code: int) -> str:
    return np.dtype(f"{chr(code // 256)}{code % 256}").name


@dataclass
class Rows:
    """All the rows of some items, in rising order of item."""

    index: np.ndarray
    values: list[np.ndarray]  # (R, F) for each descriptor; empty where only the index was asked for
    reasons: list[str]  # one for each failed row
    item_count: int  # an item may give no row, as a label image without labels does
    cautions: list[str] = field(default_factory=list)  # why an image's values may mislead, without its name

    def take(self, kept: np.ndarray) -> "Rows":
        """Keep the rows of whole items that have not failed."""
        index, values = self.index[kept], [block[kept] for block in self.values]
        return Rows(index, values, [], len(np.unique(index["item"])), self.cautions)


class Columns(NamedTuple):
    """The columns of one descriptor."""

    spec: str
    full_spec: str
    definition: int
    names: tuple[str, ...]


@dataclass
class Header:
    """What a table says of itself."""

    columns: list[Columns]
    settings: dict[str, Any]
    source: str
    request: dict[str, Any]  # equal for two runs that may share rows
