"""Finished rows, as they travel from a worker to the journal and on to a table."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# Where a row comes from. Every field is int64, so that plain (R, 8) arrays can be viewed as this.
ROW = np.dtype(
    [(name, "<i8") for name in ("item", "page", "failed", "top", "left", "region", "pixels", "stamp")]
)
PLACES = ("page", "region", "pixels", "top", "left")  # the fields that a table keeps in `meta`


@dataclass
class Rows:
    """All the rows of some items, in rising order of item."""

    index: np.ndarray
    values: list[np.ndarray]  # (R, F) for each descriptor; empty where only the index was asked for
    reasons: list[str]  # one for each failed row
    item_count: int  # an item may give no row, as a label image without labels does

    def take(self, kept: np.ndarray) -> "Rows":
        """Keep the rows of whole items that have not failed."""
        index = self.index[kept]
        return Rows(index, [block[kept] for block in self.values], [], len(np.unique(index["item"])))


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
